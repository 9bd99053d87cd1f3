#include "tests/algos/messages/round.h"

#include <pthread.h>
#include <stdlib.h>

#include "tests/algos/messages/lane.h"
#include "tests/support/random.h"

#define MOST_LANES 3

struct round {
    bool threaded;
    int count;
    struct lane lanes[MOST_LANES];
    pthread_t threads[MOST_LANES];
};

static void *run_lane(void *lane)
{
    lane_start(lane);
    lane_finish(lane);
    return NULL;
}

/* Leaves out a communicator of one rank, whose messages stay with the host. */
static void add_lane(struct round *round, MPI_Comm comm, int number, bool alone, uint64_t shared,
                     uint64_t own)
{
    int ranks;
    MPI_Comm_size(comm, &ranks);
    if (ranks == 1)
        return;
    struct lane *lane = &round->lanes[round->count++];
    *lane = (struct lane){.comm = comm, .own = own, .any_tag = alone};
    MPI_Comm_rank(comm, &lane->rank);
    lane->lockstep = random_one_in(&shared, 3);
    plan_draw(&lane->plan, shared, ranks, 1 + number * PLAN_TAGS);
}

static int room_for_buffered(const struct round *round)
{
    int bytes = MPI_BSEND_OVERHEAD;
    for (const struct lane *lane = round->lanes; lane < round->lanes + round->count; lane++)
        for (int i = 0; i < lane->plan.count; i++) {
            const struct planned *message = &lane->plan.messages[i];
            if (message->mode == BUFFERED && message->from == lane->rank)
                bytes += message->bytes + 2 * MPI_BSEND_OVERHEAD;
        }
    return 2 * bytes;
}

struct round *round_start(const MPI_Comm *comms, int count, bool threads, uint64_t shared,
                          uint64_t own)
{
    struct round *round = test_alloc(sizeof *round);
    int lanes = threads ? random_between(&shared, 1, (int)pgs_min(MOST_LANES, count)) : 1;
    int first = random_between(&shared, 0, count - 1);
    bool apart = lanes == 1 || random_one_in(&shared, 2);
    round->threaded = threads;
    for (int i = 0; i < lanes; i++)
        add_lane(round, comms[(first + (apart ? i : 0)) % count], i, apart, random_next(&shared),
                 random_next(&own));
    buffer_attach(room_for_buffered(round));
    for (int i = 0; i < round->count; i++)
        if (threads)
            ck_assert(pthread_create(&round->threads[i], NULL, run_lane, &round->lanes[i]) == 0);
        else
            lane_start(&round->lanes[i]);
    return round;
}

int round_finish(struct round *round)
{
    int received = 0;
    for (int i = 0; i < round->count; i++) {
        struct lane *lane = &round->lanes[i];
        if (round->threaded)
            pthread_join(round->threads[i], NULL);
        else
            lane_finish(lane);
        for (int message = 0; message < lane->plan.count; message++)
            received += lane->plan.messages[message].taken;
    }
    buffer_detach();
    /* No wildcard may see a later message. */
    for (int i = 0; i < round->count; i++)
        MPI_Barrier(round->lanes[i].comm);
    free(round);
    return received;
}
