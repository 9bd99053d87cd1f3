/* The real shared-memory algorithms with threads for ranks, so that ThreadSanitizer sees both ends
 * of every exchange.
 *
 * Nothing but the board orders the threads once they have started. */
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "algos/select/select.h"
#include "algos/shm/shm.h"
#include "core/settings/settings.h"
#include "core/shm/heap.h"
#include "tests/core/shm/node.h"
#include "tests/core/shm/plan.h"
#include "tests/support/random.h"
#include "tests/support/suite.h"

#define MOST_RANKS 11 /* enough for a tree of two levels, and for two groups */
#define MOST_COUNT 700
#define RING_COUNT 7000 /* too many for a small slot, and not too many for any algorithm */
#define CALLS 300
#define DEADLINE ((int64_t)60 * 1000 * 1000 * 1000)

/* More than the pool has rings. */
#define TEAMS (PGS_POOL_RINGS + 1)

struct rank {
    struct pgs_team *team;
    struct plan_buffers buffers;
    int send_counts[MOST_RANKS], recv_counts[MOST_RANKS];
    int ran;       /* calls that the algorithm under test carried out itself */
    int took_over; /* calls in a ring that another team had used last */
};

static struct rank ranks[MOST_RANKS];
static struct pgs_team *teams[TEAMS];
static const struct pgs_algorithm *under_test;

/* The first six ranks are in one package, and the others in another. */
struct pgs_place __wrap_pgs_place_here(void)
{
    return (struct pgs_place){{node_rank / 6, -1, -1}};
}

static long relaxed_bits;

#ifdef __SANITIZE_THREAD__
/* With --relaxed=32 or 64, stores of that width order nothing, and the sanitizer must object. */
#define RELAXABLE_STORE(bits)                                                                  \
    void __real___tsan_atomic##bits##_store(void *at, uint##bits##_t value, int order);        \
    void __wrap___tsan_atomic##bits##_store(void *at, uint##bits##_t value, int order)         \
    {                                                                                          \
        __real___tsan_atomic##bits##_store(at, value,                                          \
                                           relaxed_bits == (bits) ? __ATOMIC_RELAXED : order); \
    }
RELAXABLE_STORE(32)
RELAXABLE_STORE(64)
#endif

static void run_call(struct rank *me, const struct plan *plan, bool other_algorithm)
{
    struct pgs_op op = plan_op(plan, node_rank, &me->buffers);
    const struct pgs_algorithm *algorithm = under_test;
    if (other_algorithm || !algorithm->can_run(&op, &me->team->facts))
        algorithm = pgs_select(&op, &me->team->facts, PGS_NEED_OWN);
    test_context("rank %d of %d: %s of %d by %s", node_rank, plan->size, pgs_coll_name(plan->coll),
                 plan->count, algorithm->name);
    plan_fill(plan, &op.send, node_rank);

    struct pgs_task task;
    int64_t began = pgs_now();
    pgs_task_init(&task, me->team, &op, algorithm);
    enum pgs_step step = algorithm->start(&task);
    while (!pgs_step_is_final(step)) {
        if (step == PGS_STEP_IDLE)
            sched_yield();
        ck_assert_msg(pgs_now() - began < DEADLINE, "the call does not end");
        step = task.algorithm->step(&task);
    }
    ck_assert_msg(step == PGS_STEP_DONE, "%s", task.error.text);
    plan_verify(plan, &op.recv, node_rank);
    me->ran += strcmp(task.detail, under_test->name) == 0;
}

static void mix_calls(void *unused)
{
    (void)unused;
    struct rank *me = &ranks[node_rank];
    const struct pgs_team *first = &teams[0][node_rank];
    uint32_t first_call = first->shm->call;
    uint64_t seed = first->facts.size;
    struct plan plan = {.size = first->facts.size};
    for (int call = 0; call < CALLS; call++) {
        /* Runs of one collective let the senders get ahead; one run is longer than the ring. */
        bool long_run = call >= CALLS - 2 * PGS_CELLS;
        if (call % 4 == 0 && !long_run)
            plan.root = random_between(&seed, 0, plan.size - 1);
        me->team =
            &teams[long_run || call % 2 ? 0 : random_between(&seed, 1, TEAMS - 1)][node_rank];
        plan.coll = long_run ? PGS_BCAST : call / 3 % PGS_COLLS;
        plan.count = random_between(&seed, 0, long_run || random_one_in(&seed, 2) ? 8 : MOST_COUNT);
        plan.salt = (uint32_t)random_next(&seed);
        plan.in_place = random_one_in(&seed, 3);
        run_call(me, &plan, random_one_in(&seed, 5));
    }
    ck_assert_msg(first->shm->call < first_call, "the call's number has not wrapped around");
}

/* The teams take turns at every collective that the algorithm can run. */
static void pass_rings_on(void *unused)
{
    (void)unused;
    struct rank *me = &ranks[node_rank];
    const struct pgs_team *borrowers[PGS_RINGS] = {0};
    struct plan plan = {.size = teams[0]->facts.size, .count = RING_COUNT};
    for (int call = 0; call < 2 * TEAMS * PGS_COLLS; call++) {
        me->team = &teams[call % TEAMS][node_rank];
        plan.coll = call / (2 * TEAMS);
        plan.root = call % plan.size;
        plan.salt = (uint32_t)call;
        const struct pgs_op op = plan_op(&plan, node_rank, &me->buffers);
        if (!under_test->can_run(&op, &me->team->facts))
            continue;
        run_call(me, &plan, false);
        const unsigned ring = me->team->shm->ring;
        me->took_over +=
            ring >= PGS_FIRST_POOL_RING && borrowers[ring] && borrowers[ring] != me->team;
        borrowers[ring] = me->team;
    }
}

static void run_team(int size, size_t chunk, void (*run_rank)(void *unused))
{
    const size_t bytes = sizeof(uint32_t) * RING_COUNT * MOST_RANKS;
    pgs_settings.chunk = chunk;
    void *(*allocate)(size_t) = under_test != &pgs_shm_single_copy ? pgs_heap_alloc : test_alloc;
    node_open(size);
    for (int i = 0; i < TEAMS; i++)
        teams[i] = node_new_team();
    for (struct rank *me = ranks; me < ranks + size; me++) {
        *me = (struct rank){
            .buffers = {allocate(bytes), allocate(bytes), me->send_counts, me->recv_counts}};
        ck_assert(me->buffers.send && me->buffers.recv);
    }
    node_run(run_rank, NULL);
    for (struct rank *me = ranks; me < ranks + size; me++) {
        ck_assert_msg(me->ran > 0, "%s never ran", under_test->name);
        if (!pgs_heap_free(me->buffers.send))
            free(me->buffers.send);
        if (!pgs_heap_free(me->buffers.recv))
            free(me->buffers.recv);
    }
    for (int i = 0; i < TEAMS; i++)
        node_free_team(teams[i]);
    node_close();
}

START_TEST(ranks_as_threads)
{
    under_test = pgs_algorithms[_i];
    run_team(2, 128, mix_calls);
    run_team(3, 128, mix_calls);
    run_team(MOST_RANKS, 128, mix_calls);
}
END_TEST

START_TEST(rings_change_hands)
{
    under_test = pgs_algorithms[_i];
    run_team(3, 2 * PGS_SMALL_SLOT_BYTES, pass_rings_on);
    ck_assert_msg(ranks[0].took_over + ranks[1].took_over + ranks[2].took_over > 0,
                  "no ring changed hands under %s", under_test->name);
}
END_TEST

START_TEST(a_slot_last_used_a_whole_wrap_ago_is_free)
{
    static struct pgs_region regions[2];
    struct pgs_peer peers[2] = {{.rings = {regions->small_slots}}};
    struct pgs_shm shm = {
        .size = 2, .regions = regions, .mine = regions, .peers = peers, .call = 5};
    shm.last_use[0].progress = pgs_progress(shm.call, 1);
    ck_assert_ptr_nonnull(pgs_board_claim(&shm, 0, PGS_ALL_PEERS));
}
END_TEST

int main(void)
{
    char *environment[] = {"PGSHIM_SHM_LIMIT=1GiB", NULL};
    struct pgs_error error;
    relaxed_bits = test_number("relaxed", 0);
    ck_assert(pgs_settings_read(&pgs_settings, environment, &error));

    Suite *suite = suite_create("threads");
    TCase *all = test_case(suite, "threads");
    for (int i = 0; pgs_algorithms[i]; i++) {
        const struct pgs_algorithm *algorithm = pgs_algorithms[i];
        if (algorithm->inspect != pgs_board_inspect)
            continue;
        tcase_add_loop_test(all, ranks_as_threads, i, i + 1);
        if (algorithm != &pgs_shm_direct && algorithm != &pgs_shm_single_copy)
            tcase_add_loop_test(all, rings_change_hands, i, i + 1);
    }
    tcase_add_test(all, a_slot_last_used_a_whole_wrap_ago_is_free);
    return test_run(suite);
}
