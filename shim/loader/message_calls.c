#include "shim/loader/message_calls.h"

#include <string.h>

#include "core/host/host.h"
#include "shim/loader/interpose.h"

/* After `mpi_`, in any case and with any ending. */
static bool is_about_messages(const char *name)
{
    static const char *const stems[] = {
        "send", "ssend", "bsend", "rsend",  "isend",    "issend",  "ibsend", "irsend",
        "recv", "irecv", "mrecv", "imrecv", "probe",    "iprobe",  "mprobe", "improbe",
        "wait", "test",  "start", "cancel", "request_", "message_"};
    if ((*name != 'M' && *name != 'm') || strncasecmp(name, "mpi_", 4) != 0 ||
        strncasecmp(name, "mpi_test_cancelled", 18) == 0)
        return false;
    for (size_t i = 0; i < PGS_COUNT_OF(stems); i++)
        if (strncasecmp(name + 4, stems[i], strlen(stems[i])) == 0)
            return true;
    return false;
}

/* Open MPI's Fortran bindings go around the C functions, so pgshim has its own, under the usual
 * spelling. MPICH's call the C functions, or else pgshim has no way in. */
#ifdef OPEN_MPI
#define HAS_OWN_BINDINGS true
#else
#define HAS_OWN_BINDINGS false
#endif

/* A tool calls the PMPI_ form of what it wraps. If it is in front, those calls are led to pgshim,
 * and if it is behind, it sees only what pgshim passes on. */
static bool is_tool(const struct pgs_object *object, const char *profiling_name)
{
    return pgs_object_symbol(object, profiling_name + 1) || pgs_object_symbol(object, "MPI_Init") ||
           pgs_object_symbol(object, "MPI_Finalize");
}

/* Unless pgshim has that Fortran name, a tool behind it gets the call first, and may use PMPI_. */
static bool is_taken_from_behind(const char *name)
{
    struct pgs_object owner;
    return pgs_object_defining(name, 0, &owner) && owner.order > pgs_place() &&
           !pgs_is_host_library(&owner) && pgs_object_imports(&owner, "PMPI_Send");
}

static bool goes_around(const struct pgs_object *object, const void *unused)
{
    (void)unused;
    if (pgs_is_host_library(object))
        return !HAS_OWN_BINDINGS && pgs_object_imports(object, "PMPI_Send") &&
               !pgs_object_imports(object, "MPI_Send");
    struct pgs_slot slot;
    for (size_t cursor = 0; pgs_object_next_slot(object, &cursor, &slot);) {
        const bool profiles = *slot.name == 'P' || *slot.name == 'p';
        if (slot.imported && is_about_messages(slot.name + profiles) &&
            (profiles ? !is_tool(object, slot.name)
                      : !pgs_export_named(slot.name) &&
                            (HAS_OWN_BINDINGS || is_taken_from_behind(slot.name))))
            return true;
    }
    return false;
}

bool pgs_message_calls_go_around(void)
{
    struct pgs_object object;
    return pgs_object_search(goes_around, NULL, 0, &object);
}
