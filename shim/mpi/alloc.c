/* MPI_Alloc_mem hands out memory that the node's other ranks can map, if the program asks for that:
 * by the info key, or else by PGSHIM_SHARED_ALLOC_MEM. */
#include "core/host/host.h"
#include "core/settings/settings.h"
#include "core/settings/values.h"
#include "core/shm/heap.h"
#include "shim/loader/interpose.h"
#include "shim/runtime.h"

#include <string.h>

#define KEY "pgshim_shared"

/* No collective looks for shared buffers below this size, and each would take whole pages. */
#define SMALLEST_SHARED (16 * PGS_KIB)

/* Applies the hints to *shared. The host has raised any error that this returns. */
static int read_hints(MPI_Info info, bool *shared)
{
    static atomic_bool warned;
    char value[PGS_VALUE_TEXT] = "";
    int keys = 0;
    int found = false;
    int code = PMPI(Info_get_nkeys)(info, &keys);
    if (code == MPI_SUCCESS && keys > 0)
        code = PMPI(Info_get)(info, KEY, sizeof value - 1, value, &found);
    if (found && !pgs_parse_flag(value, shared) && !atomic_exchange(&warned, true))
        pgs_say("warning: MPI_Alloc_mem ignores " KEY "=%s; it takes true or false", value);
    /* Other hints may ask for an alignment or a kind of memory that only the host knows. */
    if (keys > (found ? 1 : 0))
        *shared = false;
    return code;
}

PGS_INTERPOSE(MPI_Alloc_mem)(MPI_Aint size, MPI_Info info, void *baseptr)
{
    bool suits =
        pgs_running && !pgs_settings.disable && size >= (MPI_Aint)SMALLEST_SHARED && baseptr;
    bool shared = suits && pgs_settings.shared_alloc_mem;
    int code = suits && info != MPI_INFO_NULL ? read_hints(info, &shared) : MPI_SUCCESS;
    if (code != MPI_SUCCESS)
        return code;
    void *memory = shared ? pgs_heap_alloc((size_t)size) : NULL;
    if (!memory)
        return NEXT(Alloc_mem)(size, info, baseptr);
    memcpy(baseptr, &memory, sizeof memory);
    return MPI_SUCCESS;
}

PGS_INTERPOSE(MPI_Free_mem)(void *base)
{
    return pgs_heap_free(base) ? MPI_SUCCESS : NEXT(Free_mem)(base);
}
