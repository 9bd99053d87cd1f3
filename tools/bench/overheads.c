/* What pgshim costs in calls that move little or no data. */
#include "tools/bench/api.h"
#include "tools/bench/matching.h"
#include "tools/bench/modes.h"
#include "tools/bench/ranks.h"
#include "tools/bench/timing.h"

static double init_seconds;

/* The host returns from these at once, so the difference stands out. */
static void send_to_nobody(void *context, long times)
{
    const struct bench_api *mpi = context;
    for (int value = 0; times--;)
        mpi->Send(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
}

static void test_nothing(void *context, long times)
{
    const struct bench_api *mpi = context;
    MPI_Request request = MPI_REQUEST_NULL;
    for (int done; times--;)
        mpi->Test(&request, &done, MPI_STATUS_IGNORE);
}

static void cancel(const struct bench_api *mpi, MPI_Request *request)
{
    mpi->Cancel(request);
    mpi->Wait(request, MPI_STATUS_IGNORE);
}

static void test_in_vain(void *context, long times)
{
    const struct bench_api *mpi = context;
    MPI_Request request;
    int value, done;
    mpi->Irecv(&value, 1, MPI_INT, bench_neighbour(1), 0, MPI_COMM_WORLD, &request);
    while (times--)
        mpi->Test(&request, &done, MPI_STATUS_IGNORE);
    cancel(mpi, &request);
}

static void test_any_in_vain(void *context, long times)
{
    enum {
        PENDING = 4
    };
    const struct bench_api *mpi = context;
    MPI_Request requests[PENDING];
    int values[PENDING], index, done;
    for (int i = 0; i < PENDING; i++)
        mpi->Irecv(&values[i], 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &requests[i]);
    while (times--)
        mpi->Testany(PENDING, requests, &index, &done, MPI_STATUS_IGNORE);
    for (int i = 0; i < PENDING; i++)
        cancel(mpi, &requests[i]);
}

static void probe_in_vain(void *context, long times)
{
    const struct bench_api *mpi = context;
    for (int found; times--;)
        mpi->Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

static void send_to_self(void *context, long times)
{
    const struct bench_api *mpi = context;
    for (int sent = 0, received; times--;) {
        MPI_Request request;
        mpi->Isend(&sent, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
        mpi->Recv(&received, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
        mpi->Wait(&request, MPI_STATUS_IGNORE);
    }
}

static void use_communicator_once(void *context, long times)
{
    const struct bench_api *mpi = context;
    for (int one = 1, sum; times--;) {
        MPI_Comm comm;
        mpi->Comm_dup(MPI_COMM_WORLD, &comm);
        mpi->Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm);
        mpi->Comm_free(&comm);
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
        {"test-pending", test_in_vain},
        {"testany-pending", test_any_in_vain},
        {"iprobe", probe_in_vain},
        {"isend+recv+wait", send_to_self},
        {"dup+allreduce+free", use_communicator_once},
    };
    const char *name = options->alone ? options->alone : "pgshim";
    struct bench_api pgshim = bench_pgshim_api, host = bench_host_api;
    for (size_t i = 0; i < PGS_COUNT_OF(rows); i++) {
        const struct bench_trial trials[] = {{name, &pgshim, rows[i].repeat, NULL},
                                             {"host", &host, rows[i].repeat, NULL}};
        bench_progress(options, i + 1, PGS_COUNT_OF(rows), rows[i].name, 0);
        bench_alternate(options, trials, options->alone ? 1 : 2, rows[i].name, 0, results);
    }
    bench_matching(options, name, results);
    /* MPI starts once in a process, so the other side of this row takes another job. */
    bench_results_add(results, name, "init", 0,
                      (struct bench_sample){.seconds = bench_max(init_seconds)});
}

const struct bench_mode bench_overheads_mode = {
    .name = "overheads",
    .help = "empty calls and polls, long queues, a short-lived communicator, and MPI_Init",
    .figure = BENCH_OVERHEAD,
    .run = run,
    .start = start,
};
