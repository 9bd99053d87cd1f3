/* The native pg_* API beside the MPI functions, all under MPI_THREAD_MULTIPLE. */
#include <stdlib.h>
#include <time.h>

#include "pg.h"
#include "tools/bench/api.h"
#include "tools/bench/buffers.h"
#include "tools/bench/modes.h"
#include "tools/bench/payload.h"
#include "tools/bench/ranks.h"
#include "tools/bench/timing.h"

#define OVERLAP_BYTES (16 * PGS_MIB)

static void check(pg_status status)
{
    if (status != PG_OK)
        bench_fail("%s", pg_last_error());
}

static void finish(pg_work *work)
{
    check(pg_work_wait(work));
    pg_work_free(work);
}

static void start(void)
{
    int level;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
}

struct vectors {
    pg_group *world;
    float *in, *out;
    size_t count;
};

static void allreduce_blocking(void *context, long times)
{
    const struct vectors *v = context;
    while (times--)
        check(pg_allreduce(v->world, v->in, v->out, v->count, PG_FLOAT32, PG_SUM, NULL));
}

static pg_work *begin_allreduce(const struct vectors *v)
{
    pg_work *work;
    check(pg_allreduce(v->world, v->in, v->out, v->count, PG_FLOAT32, PG_SUM, &work));
    return work;
}

static void allreduce_and_wait(void *context, long times)
{
    while (times--)
        finish(begin_allreduce(context));
}

static void allreduce_through_mpi(void *context, long times)
{
    const struct vectors *v = context;
    while (times--)
        MPI_Allreduce(v->in, v->out, (int)v->count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
}

static struct vectors make_vectors(size_t bytes)
{
    size_t count = pgs_max(bytes / sizeof(float), 1);
    struct vectors v = {pg_world(), calloc(count, sizeof(float)), calloc(count, sizeof(float)),
                        count};
    if (!v.in || !v.out)
        bench_fail("no memory for two buffers of %zu bytes", bytes);
    for (size_t i = 0; i < count; i++)
        v.in[i] = 1;
    return v;
}

static void check_and_clear(const struct vectors *v)
{
    for (size_t i = 0; i < v->count; i++) {
        if (v->out[i] != (float)bench_ranks.size)
            bench_fail("wrong result: %d ranks that each add 1 got %g", bench_ranks.size,
                       v->out[i]);
        v->out[i] = 0;
    }
}

static void free_vectors(const struct vectors *v)
{
    free(v->in);
    free(v->out);
}

static void time_allreduce(const struct bench_options *options, const char *name,
                           void (*repeat)(void *context, long times), size_t bytes,
                           struct bench_results *results)
{
    struct vectors v = make_vectors(bytes);
    const struct bench_trial trials[] = {{"pg", &v, repeat, NULL},
                                         {"mpi", &v, allreduce_through_mpi, NULL}};
    bench_alternate(options, trials, 2, name, bytes, results);
    check_and_clear(&v);
    repeat(&v, 1);
    check_and_clear(&v);
    free_vectors(&v);
}

/* One time is one way: an even rank and its neighbour take turns to send. The receives go round
 * 1 or 8 buffers, because pgshim is quicker to repeat a receive than to post a new one. */
static void ping_pong(long times, const long *buffers, void (*send)(double *ball, int peer),
                      void (*receive)(double *ball, int peer))
{
    double balls[8] = {0};
    int peer = bench_ranks.rank ^ 1;
    for (long turn = 0; turn < times && peer < bench_ranks.size; turn++)
        (turn % 2 == bench_ranks.rank % 2 ? send : receive)(&balls[turn / 2 & (*buffers - 1)],
                                                            peer);
}

static void send_through_pg(double *ball, int peer)
{
    check(pg_send(pg_world(), ball, 1, PG_FLOAT64, peer, 0));
}

static void receive_through_pg(double *ball, int peer)
{
    check(pg_recv(pg_world(), ball, 1, PG_FLOAT64, peer, 0, NULL));
}

static void send_through_host(double *ball, int peer)
{
    bench_host_api.Send(ball, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD);
}

static void receive_through_host(double *ball, int peer)
{
    bench_host_api.Recv(ball, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void ping_pong_through_pg(void *buffers, long times)
{
    ping_pong(times, buffers, send_through_pg, receive_through_pg);
}

static void ping_pong_through_host(void *buffers, long times)
{
    ping_pong(times, buffers, send_through_host, receive_through_host);
}

/* Each rank sends to its right neighbour, and receives from any source. */
struct shift {
    struct bench_payload payload;
    int count; /* floats */
};

static void shift_through_pg(void *context, long times)
{
    struct shift *s = context;
    pg_group *world = pg_world();
    for (int right = bench_neighbour(1); times--; s->payload.round++) {
        pg_work *receive, *send;
        const void *out = bench_payload_write(&s->payload, 0);
        check(pg_irecv(world, s->payload.recv, s->count, PG_FLOAT32, PG_ANY_SOURCE, 0, &receive));
        check(pg_isend(world, out, s->count, PG_FLOAT32, right, 0, &send));
        finish(send);
        check(pg_work_wait(receive));
        bench_payload_read(&s->payload, 0, pg_work_source_rank(receive));
        pg_work_free(receive);
    }
}

static void shift_through_mpi(void *context, long times)
{
    struct shift *s = context;
    for (int right = bench_neighbour(1); times--; s->payload.round++) {
        MPI_Request receive, send;
        MPI_Status status;
        const void *out = bench_payload_write(&s->payload, 0);
        MPI_Irecv(s->payload.recv, s->count, MPI_FLOAT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD,
                  &receive);
        MPI_Isend(out, s->count, MPI_FLOAT, right, 0, MPI_COMM_WORLD, &send);
        MPI_Wait(&send, MPI_STATUS_IGNORE);
        MPI_Wait(&receive, &status);
        bench_payload_read(&s->payload, 0, status.MPI_SOURCE);
    }
}

static void time_shift(const struct bench_options *options, size_t bytes,
                       struct bench_results *results)
{
    struct bench_buffer send = {0}, recv = {0};
    struct shift pg = {.payload = {"pg", "isend+irecv", bench_buffer_reserve(&send, bytes),
                                   bench_buffer_reserve(&recv, bytes), bytes / sizeof(uint64_t),
                                   .step = BENCH_LINE_WORDS},
                       .count = (int)(bytes / sizeof(float))};
    struct shift mpi = pg;
    mpi.payload.contender = "mpi";
    mpi.payload.round = BENCH_RIVAL_ROUND;
    const struct bench_trial trials[] = {{"pg", &pg, shift_through_pg, NULL},
                                         {"mpi", &mpi, shift_through_mpi, NULL}};
    bench_alternate(options, trials, 2, pg.payload.name, bytes, results);
    bench_buffer_release(&send);
    bench_buffer_release(&recv);
}

static void note_time(pg_work *work, pg_status status, void *finished)
{
    (void)work, (void)status;
    *(double *)finished = bench_now();
}

/* Sleeps for twice the length of a blocking call, and calls nothing meanwhile. Gives the time from
 * the submission to the end of the work, which lies within the sleep if all is well. */
static void time_overlap(const struct bench_options *options, struct bench_results *results)
{
    struct vectors v = make_vectors(OVERLAP_BYTES);
    int in_time = 0;
    allreduce_blocking(&v, 2);
    allreduce_through_mpi(&v, 2);
    for (int round = 0; round < options->rounds; round++) {
        PMPI_Barrier(MPI_COMM_WORLD);
        double began = bench_now();
        allreduce_through_mpi(&v, 1);
        double length = bench_max(bench_now() - began);
        bench_results_add(results, "mpi", "overlap", OVERLAP_BYTES,
                          (struct bench_sample){.seconds = length});

        double finished = 0;
        long nanoseconds = (long)(2e9 * length);
        began = bench_now();
        pg_work *work = begin_allreduce(&v);
        check(pg_work_set_callback(work, note_time, &finished));
        nanosleep(&(struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000}, NULL);
        double woke = bench_now();
        finish(work);
        in_time += bench_max(finished > woke) == 0;
        bench_results_add(results, "pg", "overlap", OVERLAP_BYTES,
                          (struct bench_sample){.seconds = bench_max(finished - began)});
    }
    check_and_clear(&v);
    free_vectors(&v);
    if (bench_ranks.rank == 0)
        fprintf(stderr, "overlap: finished on all ranks during the sleep in %d of %d rounds\n",
                in_time, options->rounds);
}

static void run(const struct bench_options *options, struct bench_results *results)
{
    check(pg_init());
    for (size_t i = 0; i < options->size_count; i++) {
        time_allreduce(options, "allreduce", allreduce_blocking, options->sizes[i], results);
        time_allreduce(options, "allreduce+wait", allreduce_and_wait, options->sizes[i], results);
        time_shift(options, options->sizes[i], results);
    }
    for (long buffers = 1; buffers <= 8; buffers *= 8) {
        const struct bench_trial trials[] = {{"pg", &buffers, ping_pong_through_pg, NULL},
                                             {"host", &buffers, ping_pong_through_host, NULL}};
        bench_alternate(options, trials, 2, buffers == 1 ? "ping-pong" : "ping-pong-moving",
                        sizeof(double), results);
    }
    time_overlap(options, results);
    check(pg_finalize());
}

const struct bench_mode bench_native_mode = {
    .name = "native",
    .help = "pg_allreduce, pg messages and an allreduce that runs during a sleep",
    .sizes = "8,1K,32K,1M",
    .figure = BENCH_OVERHEAD,
    .run = run,
    .start = start,
};
