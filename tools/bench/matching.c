/* In each pair the even rank sends and the odd one receives. Every message has a tag of its own,
 * which is also its value, and the last in the queue is matched first.
 *
 * That takes quadratic time in an MPI that searches a list. So the timing ends at a deadline, and
 * what is left is then matched from the front. */
#include "tools/bench/matching.h"

#include <stdio.h>
#include <stdlib.h>

#include "tools/bench/api.h"
#include "tools/bench/ranks.h"

enum {
    SHORT_QUEUE = 10000,
    LONG_QUEUE = 100000,
    SAMPLES_TO_DEADLINE = 10,
    FIRST_BATCH = 8,
    LARGEST_BATCH = 1024
};

struct queue {
    const char *contender;
    const struct bench_api *mpi;
    int length, partner;
    bool sends, receives;
    int *values;
    MPI_Request *requests;
};

struct kind {
    const char *name;
    void (*fill)(const struct queue *queue);
    void (*match)(const struct queue *queue, int tag);
    /* Optional: completes the matches of `count` tags, from `first` up. */
    void (*complete)(const struct queue *queue, int first, int count);
};

static void post_receives(const struct queue *q)
{
    for (int tag = 0; q->receives && tag < q->length; tag++)
        q->mpi->Irecv(&q->values[tag], 1, MPI_INT, q->partner, tag, MPI_COMM_WORLD,
                      &q->requests[tag]);
}

static void send_one(const struct queue *q, int tag)
{
    if (q->sends)
        q->mpi->Send(&q->values[tag], 1, MPI_INT, q->partner, tag, MPI_COMM_WORLD);
}

static void complete_receives(const struct queue *q, int first, int count)
{
    if (q->receives)
        q->mpi->Waitall(count, &q->requests[first], bench_no_statuses);
}

/* Counts on the MPI to buffer them all. An empty message follows, and tells the receiver that it
 * holds the others. */
static void send_all(const struct queue *q)
{
    for (int tag = 0; tag < q->length; tag++)
        send_one(q, tag);
    if (q->sends)
        q->mpi->Send(NULL, 0, MPI_INT, q->partner, q->length, MPI_COMM_WORLD);
    if (q->receives)
        q->mpi->Recv(NULL, 0, MPI_INT, q->partner, q->length, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void receive_one(const struct queue *q, int tag)
{
    if (q->receives)
        q->mpi->Recv(&q->values[tag], 1, MPI_INT, q->partner, tag, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
}

static void receive_from_any(const struct queue *q, int tag)
{
    if (q->receives)
        q->mpi->Recv(&q->values[tag], 1, MPI_INT, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
}

/* Returns how many are left. */
static int match_backwards(const struct kind *kind, const struct queue *q, double seconds)
{
    double began = bench_now();
    int left = q->length, batch = FIRST_BATCH;
    do {
        int count = batch < left ? batch : left;
        for (int i = 0; i < count; i++)
            kind->match(q, --left);
        if (kind->complete)
            kind->complete(q, left, count);
        if (batch < LARGEST_BATCH)
            batch *= 2;
    } while (bench_max(bench_now() - began) < seconds && left > 0);
    return left;
}

/* Seconds for one message: to join the queue, and to be matched. */
static double time_queue(const struct kind *kind, const struct queue *q, double seconds)
{
    for (int tag = 0; tag < q->length; tag++)
        q->values[tag] = q->receives ? -1 : tag;
    bench_sync();
    double began = bench_now();
    kind->fill(q);
    double filling = bench_span(began, bench_now());

    began = bench_now();
    int left = match_backwards(kind, q, seconds);
    double matching = bench_span(began, bench_now());

    for (int tag = 0; tag < left; tag++)
        kind->match(q, tag);
    if (kind->complete)
        kind->complete(q, 0, left);
    for (int tag = 0; tag < q->length; tag++)
        if (q->values[tag] != tag)
            bench_fail("wrong result from %s: with %d %s, tag %d gave rank %d the value %d",
                       q->contender, q->length, kind->name, tag, bench_ranks.rank, q->values[tag]);
    return filling / q->length + matching / (q->length - left);
}

static void time_row(const struct bench_options *options, const char *subject,
                     const struct kind *kind, int length, struct bench_results *results)
{
    char name[BENCH_TEXT];
    snprintf(name, sizeof name, "%s/%d", kind->name, length);
    int partner = bench_partner();
    bool paired = partner != MPI_PROC_NULL;
    struct queue queue = {.length = length,
                          .partner = partner,
                          .sends = paired && bench_ranks.rank < partner,
                          .receives = paired && bench_ranks.rank > partner,
                          .values = bench_resize(NULL, length * sizeof(int)),
                          .requests = bench_resize(NULL, length * sizeof(MPI_Request))};
    /* Round 0 lets the contenders' pools grow, and is thrown away. */
    for (int round = 0; round <= options->rounds; round++)
        for (int i = 0; i < (options->alone ? 1 : 2); i++) {
            queue.contender = i == 0 ? subject : "host";
            queue.mpi = i == 0 ? &bench_pgshim_api : &bench_host_api;
            double seconds = time_queue(kind, &queue, SAMPLES_TO_DEADLINE * options->seconds);
            if (round > 0)
                bench_results_add(results, queue.contender, name, 0,
                                  (struct bench_sample){.seconds = seconds});
        }
    free(queue.values);
    free(queue.requests);
}

void bench_matching(const struct bench_options *options, const char *subject,
                    struct bench_results *results)
{
    static const struct kind kinds[] = {{"posted", post_receives, send_one, complete_receives},
                                        {"unexpected", send_all, receive_one, NULL},
                                        {"any-source", send_all, receive_from_any, NULL}};
    if (bench_ranks.size == 1)
        return;
    int *most_tag, known;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &most_tag, &known);
    for (size_t i = 0; i < PGS_COUNT_OF(kinds); i++) {
        time_row(options, subject, &kinds[i], SHORT_QUEUE, results);
        if (known && *most_tag >= LONG_QUEUE)
            time_row(options, subject, &kinds[i], LONG_QUEUE, results);
    }
}
