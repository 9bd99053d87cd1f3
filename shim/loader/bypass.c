#include "shim/loader/bypass.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "core/engine/hook.h"
#include "core/host/job.h"
#include "core/settings/settings.h"
#include "shim/loader/interpose.h"

bool pgs_bypass_init_arrived;

static struct pgs_error obstacle;

static bool is_opaque(const struct pgs_object *tool, const char *name)
{
    char profiling_name[64];
    snprintf(profiling_name, sizeof profiling_name, "P%s", name);
    return pgs_object_symbol(tool, name) && !pgs_object_imports(tool, profiling_name);
}

bool pgs_bypass_wraps_opaquely(const char *name, struct pgs_object *tool)
{
    return pgs_object_defining(name, 0, tool) && tool->order < pgs_place() && is_opaque(tool, name);
}

/* Calls on files, windows and communicators are the host's in any case. */
static bool matters(const char *name)
{
    static const char *const harmless[] = {"MPI_Init", "MPI_Finalize", "MPI_File_",
                                           "MPI_Win_", "MPI_Comm_",    "MPIX_"};
    for (size_t i = 0; i < PGS_COUNT_OF(harmless); i++)
        if (strncasecmp(name, harmless[i], strlen(harmless[i])) == 0)
            return false;
    return true;
}

void pgs_bypass_note(const struct pgs_object *object, const char *name)
{
    if (!matters(name))
        return;
    pgs_fail(&obstacle, PGS_ERR_SYSTEM,
             "%s calls the host's %s directly, and this system does not let pgshim change that; "
             "load it after pgshim, and without RTLD_DEEPBIND",
             pgs_object_name(object), name);
    if (pgs_job.started) /* too late to agree */
        pgs_say("warning: the job may hang: %s", obstacle.text);
}

/* A tool that has passed MPI_Init on to pgshim does the same with the other calls. A second
 * MPI behind the host may have calls that the host lacks, which take nothing from it. */
static bool find_obstacle(const struct pgs_object *host, const char *name)
{
    struct pgs_object tool;
    if (pgs_bypass_wraps_opaquely(name, &tool) &&
        !(pgs_bypass_init_arrived &&
          (is_opaque(&tool, "MPI_Init") || is_opaque(&tool, "MPI_Init_thread"))))
        return !pgs_fail(&obstacle, PGS_ERR_INVALID,
                         "%s takes %s before pgshim, and may hand it straight to the host; put "
                         "pgshim first in LD_PRELOAD, as pgshim-run does, or have it call P%s",
                         pgs_object_name(&tool), name, name);
    void *next = pgs_next_global_symbol(name);
    if (next && pgs_object_at(next, &tool) && pgs_is_stub(&tool) && pgs_object_symbol(host, name))
        return !pgs_fail(&obstacle, PGS_ERR_INVALID,
                         "%s has an %s of its own that does not seem to call the host; link the "
                         "program to the MPI before that library",
                         pgs_object_name(&tool), name);
    return false;
}

static bool has_obstacle(const struct pgs_object *host)
{
    const bool *tolerates_faults = pgs_host_symbol("ompi_ftmpi_enabled");
    if (tolerates_faults && *tolerates_faults)
        return !pgs_fail(&obstacle, PGS_ERR_INVALID,
                         "the host tolerates faults (ULFM), and pgshim would not notice a revoked "
                         "communicator");
    for (const struct pgs_export *exported = pgs_exports; exported < pgs_exports_end; exported++)
        if (*exported->name == 'M' && matters(exported->name) &&
            find_obstacle(host, exported->name))
            break;
    return obstacle.code != PGS_OK;
}

bool pgs_bypass_ruled_out(void)
{
    struct pgs_object host;
    const bool in_front =
        pgs_exports_are_global() && pgs_find_host(&host) && host.order > pgs_place();
    enum {
        IN_FRONT,
        BEHIND,
        OBSTRUCTED
    };
    int first[] = {INT_MAX, INT_MAX, INT_MAX}; /* the lowest rank of each kind */
    first[!in_front ? BEHIND : has_obstacle(&host) ? OBSTRUCTED : IN_FRONT] = pgs_job.rank;
    PGS_POLITELY(PMPI(Allreduce)(MPI_IN_PLACE, first, 3, MPI_INT, MPI_MIN, pgs_job.comm));

    /* A program that only uses the native API has pgshim behind the host on every rank. */
    int speaker = first[OBSTRUCTED];
    if (speaker == INT_MAX && first[IN_FRONT] != INT_MAX)
        speaker = first[BEHIND];
    if (speaker == pgs_job.rank && !pgs_settings.disable)
        pgs_say("all ranks leave the program's MPI calls to the host: on rank %d, %s", speaker,
                in_front ? obstacle.text
                         : "pgshim is not in front of the MPI library; start every program of the "
                           "job with pgshim-run");
    return speaker == INT_MAX;
}
