/* What pgshim costs where it does not help. */
#include "tools/bench/modes.h"
#include "tools/bench/ranks.h"
#include "tools/bench/timing.h"

/* The functions of one contender. */
struct api {
    __typeof__(&MPI_Send) send;
    __typeof__(&MPI_Isend) isend;
    __typeof__(&MPI_Recv) recv;
    __typeof__(&MPI_Wait) wait;
    __typeof__(&MPI_Test) test;
    __typeof__(&MPI_Iprobe) iprobe;
    __typeof__(&MPI_Allreduce) allreduce;
    __typeof__(&MPI_Comm_dup) comm_dup;
    __typeof__(&MPI_Comm_free) comm_free;
};

#define API(MPI)                                                                             \
    {                                                                                        \
        MPI##Send, MPI##Isend, MPI##Recv, MPI##Wait, MPI##Test, MPI##Iprobe, MPI##Allreduce, \
            MPI##Comm_dup, MPI##Comm_free                                                    \
    }

static struct api pgshim = API(MPI_), host = API(PMPI_);
static double init_seconds;

/* The host returns from these at once, so the difference stands out. */
static void send_to_nobody(void *context, long times)
{
    const struct api *mpi = context;
    for (int value = 0; times--;)
        mpi->send(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
}

static void test_nothing(void *context, long times)
{
    const struct api *mpi = context;
    MPI_Request request = MPI_REQUEST_NULL;
    for (int done; times--;)
        mpi->test(&request, &done, MPI_STATUS_IGNORE);
}

static void probe_in_vain(void *context, long times)
{
    const struct api *mpi = context;
    for (int found; times--;)
        mpi->iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

static void send_to_self(void *context, long times)
{
    const struct api *mpi = context;
    for (int sent = 0, received; times--;) {
        MPI_Request request;
        mpi->isend(&sent, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
        mpi->recv(&received, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
        mpi->wait(&request, MPI_STATUS_IGNORE);
    }
}

static void use_communicator_once(void *context, long times)
{
    const struct api *mpi = context;
    for (int one = 1, sum; times--;) {
        MPI_Comm comm;
        mpi->comm_dup(MPI_COMM_WORLD, &comm);
        mpi->allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm);
        mpi->comm_free(&comm);
        if (sum != bench_ranks.size)
            bench_fail("wrong result: %d ranks that each add 1 got %d", bench_ranks.size, sum);
    }
}

static void start(void)
{
    double began = bench_now();
    MPI_Init(NULL, NULL);
    init_seconds = bench_now() - began;
}

static void run(const struct bench_options *options, struct bench_results *results)
{
    static const struct {
        const char *name;
        void (*repeat)(void *context, long times);
    } rows[] = {
        {"send", send_to_nobody},
        {"test", test_nothing},
        {"iprobe", probe_in_vain},
        {"isend+recv+wait", send_to_self},
        {"dup+allreduce+free", use_communicator_once},
    };
    const char *name = options->alone ? options->alone : "pgshim";
    for (size_t i = 0; i < PGS_COUNT_OF(rows); i++) {
        const struct bench_trial trials[] = {{name, &pgshim, rows[i].repeat, NULL},
                                             {"host", &host, rows[i].repeat, NULL}};
        bench_progress(options, i + 1, PGS_COUNT_OF(rows), rows[i].name, 0);
        bench_alternate(options, trials, options->alone ? 1 : 2, rows[i].name, 0, results);
    }
    /* MPI starts once in a process, so the other side of this row takes another job. */
    bench_results_add(results, name, "init", 0,
                      (struct bench_sample){.seconds = bench_max(init_seconds)});
}

const struct bench_mode bench_overheads_mode = {
    .name = "overheads",
    .help = "calls that pgshim passes on, a short-lived communicator, and MPI_Init",
    .figure = BENCH_OVERHEAD,
    .run = run,
    .start = start,
};
