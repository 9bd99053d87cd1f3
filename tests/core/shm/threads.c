/* The real shared-memory algorithms with threads for ranks, so that ThreadSanitizer sees both ends
 * of every exchange. It needs no MPI: the linker wraps the few functions that would call it.
 *
 * Nothing but the board orders the threads once they have started. */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "algos/select/select.h"
#include "algos/shm/shm.h"
#include "core/settings/settings.h"
#include "core/shm/board.h"
#include "core/shm/heap.h"
#include "core/shm/segment.h"
#include "tests/support/random.h"
#include "tests/support/suite.h"

#define MOST_RANKS 11 /* enough for a tree of two levels */
#define MOST_COUNT 700
#define CALLS 300
#define DEADLINE ((int64_t)60 * 1000 * 1000 * 1000)

struct rank {
    struct pgs_team team;
    struct pgs_member members[MOST_RANKS];
    uint32_t *send, *recv;
    int send_counts[MOST_RANKS], recv_counts[MOST_RANKS];
    int ran; /* calls that the algorithm under test carried out itself */
    pthread_t thread;
};

static struct rank ranks[MOST_RANKS];
static pthread_barrier_t barrier;
static const struct pgs_algorithm *under_test;

void __wrap_pgs_team_share(struct pgs_team *team)
{
    pthread_barrier_wait(&barrier);
    for (int rank = 0; rank < team->facts.size; rank++)
        if (rank != team->rank)
            team->members[rank] = ranks[rank].members[rank];
    pthread_barrier_wait(&barrier);
}

bool __wrap_pgs_team_all_agree(const struct pgs_team *team, bool yes)
{
    (void)team;
    ck_assert(yes);
    pthread_barrier_wait(&barrier);
    return true;
}

/* One address for each part of a file, since the sanitizer cannot tell that two addresses are one
 * memory. */
void *__real_pgs_memory_map(int fd, size_t offset, size_t bytes);
void *__wrap_pgs_memory_map(int fd, size_t offset, size_t bytes)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct part {
        ino_t file;
        size_t offset;
        void *memory;
    } parts[100];
    struct stat status;
    ck_assert_int_eq(fstat(fd, &status), 0);
    pthread_mutex_lock(&lock);
    struct part *part = parts;
    while (part->memory && (part->file != status.st_ino || part->offset != offset))
        ck_assert(++part < parts + PGS_COUNT_OF(parts));
    if (!part->memory)
        *part = (struct part){status.st_ino, offset, __real_pgs_memory_map(fd, offset, bytes)};
    void *memory = part->memory;
    pthread_mutex_unlock(&lock);
    return memory;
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

/* One call, which every rank draws alike. */
struct plan {
    enum pgs_coll coll;
    int root, count, size;
    uint32_t salt;
    bool in_place;
};

static int count_of(const struct plan *plan, int from, int to)
{
    if (!pgs_coll_is_ragged(plan->coll))
        return plan->count;
    from = plan->coll == PGS_REDUCE_SCATTER ? 0 : from;
    to = pgs_coll_is_personalized(plan->coll) ? to : 0;
    return plan->count * (3 - (from + to) % 4) / 3;
}

static uint32_t value_of(const struct plan *plan, int from, int to, int index)
{
    return plan->salt * (from + 1) + (pgs_coll_is_personalized(plan->coll) ? to * 1000003 : 0) +
           index;
}

static struct pgs_buffer buffer_of(const struct plan *plan, uint32_t *base, int blocks, int *counts)
{
    bool ragged = pgs_coll_is_ragged(plan->coll) && blocks > 1;
    return (struct pgs_buffer){.base = (char *)base,
                               .blocks = blocks,
                               .count = counts[0],
                               .type = {sizeof *base, sizeof *base, NULL},
                               .counts.values = ragged ? counts : NULL};
}

static struct pgs_op op_of(const struct plan *plan, struct rank *me)
{
    enum pgs_coll coll = plan->coll;
    int rank = me->team.rank;
    bool out = pgs_coll_fans_out(coll), in = pgs_coll_fans_in(coll), is_root = rank == plan->root;
    struct pgs_op op = {.coll = coll, .root = out || in ? plan->root : PGS_NO_ROOT};
    if (coll == PGS_BARRIER)
        return op;
    for (int peer = 0; peer < plan->size; peer++) {
        me->send_counts[peer] = count_of(plan, rank, peer);
        me->recv_counts[peer] = count_of(plan, out ? plan->root : peer, rank);
    }
    if (!pgs_coll_is_ragged(coll) || coll == PGS_REDUCE_SCATTER || coll == PGS_ALLGATHERV)
        op.bytes = plan->count * sizeof(uint32_t);
    if (pgs_coll_reduces(coll))
        op.reduction = (struct pgs_reduction){PGS_U32, PGS_SUM};
    op.in_place = plan->in_place && (coll == PGS_ALLTOALL || (pgs_coll_reduces(coll) && !in));
    if (!out || is_root)
        op.send = buffer_of(plan, op.in_place ? me->recv : me->send,
                            pgs_coll_is_personalized(coll) ? plan->size : 1, me->send_counts);
    if ((!in || is_root) && !(coll == PGS_BCAST && is_root) && !(coll == PGS_EXSCAN && rank == 0))
        op.recv = buffer_of(plan, me->recv, out || pgs_coll_reduces(coll) ? 1 : plan->size,
                            me->recv_counts);
    return op;
}

static void fill(const struct plan *plan, const struct pgs_buffer *send, int rank)
{
    uint32_t *next = (uint32_t *)send->base;
    for (int to = 0; to < send->blocks; to++)
        for (int i = 0; i < count_of(plan, rank, to); i++)
            *next++ = value_of(plan, rank, to, i);
}

static void verify(const struct plan *plan, const struct pgs_buffer *recv, int rank)
{
    const uint32_t *next = (uint32_t *)recv->base;
    for (int block = 0; block < recv->blocks; block++) {
        int first = pgs_coll_fans_out(plan->coll) ? plan->root : block;
        int end = pgs_coll_reduces(plan->coll) ? plan->size : first + 1;
        if (pgs_coll_scans(plan->coll))
            end = plan->coll == PGS_SCAN ? rank + 1 : rank;
        for (int i = 0; i < count_of(plan, first, rank); i++) {
            uint32_t expected = 0;
            for (int from = first; from < end; from++)
                expected += value_of(plan, from, rank, i);
            ck_assert_uint_eq(*next++, expected);
        }
    }
}

static void run_call(struct rank *me, const struct plan *plan, bool other_algorithm)
{
    struct pgs_op op = op_of(plan, me);
    const struct pgs_algorithm *algorithm = under_test;
    if (other_algorithm || !algorithm->can_run(&op, &me->team.facts))
        algorithm = pgs_select(&op, &me->team.facts, PGS_NEED_OWN);
    test_context("rank %d of %d: %s of %d by %s", me->team.rank, plan->size,
                 pgs_coll_name(plan->coll), plan->count, algorithm->name);
    fill(plan, &op.send, me->team.rank);

    struct pgs_task task;
    int64_t began = pgs_now();
    pgs_task_init(&task, &me->team, &op, algorithm);
    enum pgs_step step = algorithm->start(&task);
    while (!pgs_step_is_final(step)) {
        if (step == PGS_STEP_IDLE)
            sched_yield();
        ck_assert_msg(pgs_now() - began < DEADLINE, "the call does not end");
        step = task.algorithm->step(&task);
    }
    ck_assert_msg(step == PGS_STEP_DONE, "%s", task.error.text);
    verify(plan, &op.recv, me->team.rank);
    me->ran += strcmp(task.detail, under_test->name) == 0;
}

static void *run_rank(void *argument)
{
    struct rank *me = argument;
    ck_assert_ptr_null(pgs_shm_create(&me->team));
    uint32_t first_call = me->team.shm->call;
    uint64_t seed = me->team.facts.size;
    struct plan plan = {.size = me->team.facts.size};
    for (int call = 0; call < CALLS; call++) {
        /* Runs of one collective let the senders get ahead; one run is longer than the ring. */
        bool long_run = call >= CALLS - 2 * PGS_CELLS;
        if (call % 4 == 0 && !long_run)
            plan.root = random_between(&seed, 0, plan.size - 1);
        plan.coll = long_run ? PGS_BCAST : call / 3 % PGS_COLLS;
        plan.count = random_between(&seed, 0, long_run || random_one_in(&seed, 2) ? 8 : MOST_COUNT);
        plan.salt = (uint32_t)random_next(&seed);
        plan.in_place = random_one_in(&seed, 3);
        run_call(me, &plan, random_one_in(&seed, 5));
    }
    ck_assert_msg(me->team.shm->call < first_call, "the call's number has not wrapped around");
    return NULL;
}

static void run_team(int size)
{
    const size_t bytes = sizeof(uint32_t) * MOST_COUNT * MOST_RANKS;
    bool mapped = under_test != &pgs_shm_single_copy;
    pthread_barrier_init(&barrier, NULL, size);
    for (int rank = 0; rank < size; rank++) {
        struct rank *me = &ranks[rank];
        *me = (struct rank){.team = {.rank = rank, .facts = {size, 1, size, size, false}}};
        me->team.members = me->members;
        me->team.select = pgs_select;
        me->send = mapped ? pgs_heap_alloc(bytes) : test_alloc(bytes);
        me->recv = mapped ? pgs_heap_alloc(bytes) : test_alloc(bytes);
        ck_assert(me->send && me->recv);
    }
    for (int rank = 0; rank < size; rank++)
        ck_assert_int_eq(pthread_create(&ranks[rank].thread, NULL, run_rank, &ranks[rank]), 0);
    for (int rank = 0; rank < size; rank++)
        pthread_join(ranks[rank].thread, NULL);
    for (struct rank *me = ranks; me < ranks + size; me++) {
        ck_assert_msg(me->ran > 0, "%s never ran", under_test->name);
        if (me > ranks)
            me->team.shm->regions = NULL; /* there is only one mapping */
        pgs_shm_destroy(&me->team);
        if (!pgs_heap_free(me->send))
            free(me->send);
        if (!pgs_heap_free(me->recv))
            free(me->recv);
    }
    pthread_barrier_destroy(&barrier);
}

START_TEST(ranks_as_threads)
{
    under_test = pgs_algorithms[_i];
    run_team(2);
    run_team(3);
    run_team(MOST_RANKS);
}
END_TEST

START_TEST(a_slot_last_used_a_whole_wrap_ago_is_free)
{
    static struct pgs_region regions[2];
    struct pgs_peer peers[2] = {0};
    struct pgs_shm shm = {
        .size = 2, .regions = regions, .mine = regions, .peers = peers, .call = 5};
    shm.last_use[0] = pgs_progress(shm.call, 1);
    ck_assert_ptr_nonnull(pgs_board_claim(&shm, 0));
}
END_TEST

int main(void)
{
    char *environment[] = {"PGSHIM_CHUNK=128", "PGSHIM_SHM_LIMIT=1GiB", NULL};
    struct pgs_error error;
    relaxed_bits = test_number("relaxed", 0);
    ck_assert(pgs_settings_read(&pgs_settings, environment, &error));

    Suite *suite = suite_create("threads");
    TCase *all = test_case(suite, "threads");
    for (int i = 0; pgs_algorithms[i]; i++)
        if (pgs_algorithms[i]->inspect == pgs_board_inspect)
            tcase_add_loop_test(all, ranks_as_threads, i, i + 1);
    tcase_add_test(all, a_slot_last_used_a_whole_wrap_ago_is_free);
    return test_run(suite);
}
