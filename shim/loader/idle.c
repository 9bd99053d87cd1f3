#include "shim/loader/idle.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/host/host.h"
#include "core/settings/settings.h"

static _Atomic pid_t expecting; /* a forked child has nothing to say */

/* MPI cannot be asked, so this goes by the launcher. Slurm's variable is last, since the ranks of
 * an mpiexec inherit it from their job script. */
static bool is_first_rank(void)
{
    static const char *const variables[] = {
        "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMI_ID", "PMIX_RANK", "PALS_RANKID", "SLURM_PROCID"};
    for (size_t i = 0; i < PGS_COUNT_OF(variables); i++) {
        const char *rank = getenv(variables[i]);
        if (rank)
            return strcmp(rank, "0") == 0;
    }
    return true;
}

void pgs_idle_beside_other_mpi(void)
{
    static atomic_bool said;
    struct pgs_error error;
    if (!atomic_exchange(&said, true) && is_first_rank() && !pgs_settings_preview().disable &&
        !pgs_host_load(&error))
        pgs_say("the program runs without pgshim: %s", error.text);
}

/* No error: a rank's child inherits these, and a launcher may start programs that work alone. */
void pgs_idle_if_cut_off(void)
{
    static const char *const variables[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                                            "SLURM_STEP_NUM_TASKS"};
    const char *size = NULL;
    for (size_t i = 0; i < PGS_COUNT_OF(variables) && !size; i++)
        size = getenv(variables[i]);
    const long ranks = size ? strtol(size, NULL, 10) : 1;
    if (ranks > 1 && is_first_rank())
        pgs_say("warning: the launcher started %ld ranks, but %s runs each as a job of its own; "
                "use that MPI's mpiexec, or the --mpi option of srun that it needs",
                ranks, pgs_host.version);
}

void pgs_idle_without_mpi(const char *function)
{
    static atomic_bool said;
    if (!atomic_exchange(&said, true) && !pgs_settings_preview().disable)
        pgs_say("%s fails, because no library that the program has loaded provides it; the name "
                "exists only because pgshim is preloaded",
                function);
}

void pgs_idle_expect_start(void)
{
    pid_t none = 0;
    atomic_compare_exchange_strong(&expecting, &none, getpid());
}

void pgs_idle_end(void)
{
    expecting = -1;
}

static bool was_started(const struct pgs_object *host)
{
    int (*initialized)(int *) = pgs_object_symbol(host, "PMPI_Initialized");
    int started = 0;
    return initialized && initialized(&started) == 0 && started;
}

__attribute__((destructor)) static void explain_at_exit(void)
{
    struct pgs_object host;
    if (expecting <= 0 || expecting != getpid() || !pgs_find_host(&host) || !was_started(&host))
        return;
    const struct pgs_settings settings = pgs_settings_preview();
    if (pgs_abi_of(&host) != pgs_built_abi)
        pgs_idle_beside_other_mpi();
    else if (is_first_rank() && (settings.report || *settings.report_json || *settings.trace))
        pgs_say("there is no report, because MPI was started without pgshim: %s",
                host.order < pgs_place()
                    ? "the MPI library was loaded first; start the program with pgshim-run"
                    : "the call went around it, as PMPI_Init does; call MPI_Init or pg_init, "
                      "and start the program with pgshim-run");
}
