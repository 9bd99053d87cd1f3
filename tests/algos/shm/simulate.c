/* Large nodes in simulation: right results, and counts that stay within their bounds. */
#include <stdio.h>
#include <stdlib.h>

#include "algos/select/select.h"
#include "algos/shm/shm.h"
#include "core/settings/settings.h"
#include "core/shm/segment.h"
#include "tests/algos/shm/simulation.h"
#include "tests/algos/shm/table.h"
#include "tests/support/random.h"
#include "tests/support/suite.h"

#define TWO_CACHES "pack:2 l3:1 numa:2 core:64 pu:1"
#define PACKAGES 0
#define CACHES (PGS_PLACE_LEVELS - 1)
#define KIB (1024 / (int)sizeof(uint32_t)) /* as a count */

static char uneven[4096]; /* the file of a machine whose caches have from 2 to 8 cores */
static long random_calls;
static struct pgs_team *team;

static void start(const char *description, int ranks, enum placement placement)
{
    machine_start(description, ranks, placement);
    team = node_new_team();
}

static void stop(void)
{
    node_free_team(team);
    machine_stop();
}

/* By the rules, which must choose the named algorithm. */
static struct counts count_call(enum pgs_coll coll, int count, const char *algorithm)
{
    const char *ran = NULL;
    struct plan plan = {coll, .root = machine.ranks / 3, .count = count};
    struct counts counts = simulate(team, plan, NULL, NULL, &ran);
    ck_assert_str_eq(ran, algorithm);
    return counts;
}

/* Over enough calls to go round the ring of cells. */
static struct counts worst_of_many(enum pgs_coll coll, int count, const char *algorithm)
{
    struct counts worst = {0};
    for (int call = 0; call < PGS_CELLS + 2; call++) {
        struct counts counts = count_call(coll, count, algorithm);
        ck_assert_uint_gt(counts.chain, 0);
        worst.chain = pgs_max(worst.chain, counts.chain);
        worst.flag_reads = pgs_max(worst.flag_reads, counts.flag_reads);
    }
    return worst;
}

START_TEST(small_calls_take_logarithmic_chains)
{
    for (size_t log = 3; log <= 8; log++) {
        start(TWO_CACHES, 1 << log, _i);
        const char *algorithm = machine.ranks > 16 ? "tree" : "eager";
        ck_assert_uint_le(worst_of_many(PGS_BARRIER, 0, algorithm).chain, 8 * log);
        ck_assert_uint_le(worst_of_many(PGS_ALLREDUCE, 2, algorithm).chain, 8 * log);
        if (machine.ranks == MOST_RANKS) /* which shows that the count can tell */
            ck_assert_uint_ge(
                simulate(team, (struct plan){PGS_BARRIER}, &pgs_shm_eager, NULL, NULL).chain,
                MOST_RANKS - 1);
        stop();
    }
}
END_TEST

static const struct layout {
    const char *machine;
    int ranks;
} in_blocks[] = {{CHIPLETS, 8},    {CHIPLETS, 24},           {CHIPLETS, 128},
                 {TWO_CACHES, 57}, {TWO_CACHES, MOST_RANKS}, {uneven, 27}};

START_TEST(each_byte_crosses_between_packages_about_once)
{
    const int count = 128 * KIB;
    const size_t bytes = count * sizeof(uint32_t);
    start(in_blocks[_i].machine, in_blocks[_i].ranks, IN_BLOCKS);
    const size_t allreduce = count_call(PGS_ALLREDUCE, count, "chain").crossed[PACKAGES];
    ck_assert(allreduce >= 2 * bytes && allreduce <= bytes * 5 / 2);
    ck_assert_uint_le(count_call(PGS_REDUCE, count, "chain").crossed[PACKAGES], bytes * 5 / 2);
    ck_assert_uint_le(count_call(PGS_BCAST, count, "relay").crossed[PACKAGES], bytes * 5 / 4);
    stop();
}
END_TEST

START_TEST(many_ranks_have_long_pieces_and_few_flags)
{
    start(CHIPLETS, 128, IN_BLOCKS);
    struct counts allreduce = count_call(PGS_ALLREDUCE, 512 * KIB, "chain");
    ck_assert_uint_ge(allreduce.piece, 2 * PGS_KIB);
    ck_assert_uint_le(allreduce.flag_reads, 16 * allreduce.rounds);
    /* In and out of each of the 16 caches but one. */
    ck_assert_uint_le(allreduce.crossed[CACHES], 2 * 16 * 512 * PGS_KIB);
    ck_assert_uint_ge(count_call(PGS_REDUCE_SCATTER_BLOCK, 4 * KIB, "chain").piece, 2 * PGS_KIB);
    ck_assert_uint_eq(count_call(PGS_ALLTOALL, 2 * KIB, "stream").piece, 2 * PGS_KIB);
    ck_assert_uint_ge(count_call(PGS_SCATTER, 28 * KIB, "stream").piece, 7 * PGS_KIB);
    stop();
}
END_TEST

START_TEST(a_slot_waits_only_for_its_readers)
{
    start(CHIPLETS, 128, IN_BLOCKS);
    for (int call = 0; call < 3; call++) {
        struct counts bcast = count_call(PGS_BCAST, 128 * KIB, "relay");
        ck_assert_uint_ge(bcast.rounds, PGS_SLOTS);
        ck_assert_uint_lt(bcast.flag_reads, 64);
    }
    /* The root looks at each rank's cell at most twice, and they look only at the root. */
    for (int call = 0; call < 2 * PGS_SLOTS; call++)
        ck_assert_uint_le(count_call(PGS_GATHER, 16, "eager").crossed[PACKAGES],
                          64 * (5 * PGS_CACHE_LINE));
    stop();
}
END_TEST

/* The simulated ranks have no shared buffers, so every vote fails. Each takes a call's number. */
START_TEST(a_failed_vote_is_seldom_repeated)
{
    const int calls = 30;
    start(CHIPLETS, _i ? 24 : 4, IN_BLOCKS);
    const uint32_t first = team->shm->call;
    for (int call = 0; call < calls; call++)
        simulate(team, (struct plan){PGS_ALLGATHER, .count = 100}, &pgs_shm_direct, NULL, NULL);
    ck_assert_uint_eq(team->shm->call - first - calls, _i ? 3 : calls);
    stop();
}
END_TEST

static const struct random_layout {
    struct layout layout;
    enum placement placement;
    size_t chunk;
} random_layouts[] = {{{uneven, 27}, IN_BLOCKS, 192},   {{uneven, 23}, IN_TURN, 0},
                      {{CHIPLETS, 8}, IN_BLOCKS, 64},   {{CHIPLETS, 70}, IN_BLOCKS, 256},
                      {{TWO_CACHES, 33}, UNBOUND, 128}, {{TWO_CACHES, 65}, IN_TURN, 0}};

START_TEST(every_algorithm_gives_right_results_in_any_order)
{
    const struct random_layout *on = &random_layouts[_i];
    uint64_t seed = (uint64_t)_i;
    pgs_settings.chunk = on->chunk;
    start(on->layout.machine, on->layout.ranks, on->placement);
    for (const struct pgs_algorithm *const *each = pgs_algorithms; *each; each++)
        for (int call = 0; (*each)->inspect == pgs_board_inspect && call < random_calls; call++) {
            struct plan plan = {call % PGS_COLLS, random_between(&seed, 0, machine.ranks - 1),
                                .in_place = random_one_in(&seed, 2)};
            bool is_square = pgs_coll_is_personalized(plan.coll) || pgs_coll_collects(plan.coll);
            plan.count = random_between(&seed, 0,
                                        random_one_in(&seed, 4) ? 9
                                        : is_square             ? 200
                                                                : 2000);
            struct pgs_op op = {.coll = plan.coll, .bytes = plan.count * sizeof(uint32_t)};
            if ((*each)->can_run(&op, &team->facts))
                simulate(team, plan, *each, &seed, NULL);
        }
    stop();
    pgs_settings.chunk = 0;
}
END_TEST

/* Mostly numbers of like size, whose sums round differently in each order, and a few of any bits.
 */
static void fill_at_random(unsigned char *bytes, size_t count, size_t unit, uint64_t *seed)
{
    for (size_t at = 0; at < count; at++)
        bytes[at] = (unsigned char)random_next(seed);
    for (size_t top = unit - 1; top < count; top += unit)
        if (!random_one_in(seed, 200))
            bytes[top] = (bytes[top] & 0x80) | 0x3f;
}

static void compare_with_one_kernel(struct pgs_reduction reduction, uint64_t *seed)
{
    static struct side call[MOST_RANKS];
    static const void *inputs[MOST_RANKS];
    static alignas(PGS_CACHE_LINE) char expected[32 * 130];
    const size_t unit = pgs_elem_size(reduction.elem);
    call_prepare(call, team, (struct plan){PGS_ALLREDUCE, .count = sizeof expected / 4},
                 &pgs_shm_chain);
    test_context("%s of %s", pgs_operator_name(reduction.op), pgs_elem_name(reduction.elem));
    for (int rank = 0; rank < machine.ranks; rank++) {
        call[rank].op.reduction = reduction;
        inputs[rank] = call[rank].buffers.send;
        fill_at_random((unsigned char *)call[rank].buffers.send, sizeof expected, unit, seed);
    }
    simulate_sides(call, machine.ranks, NULL);
    pgs_kernel_for(reduction)(expected, inputs, machine.ranks, sizeof expected);
    for (int rank = 0; rank < machine.ranks; rank++)
        ck_assert(memcmp(call[rank].buffers.recv, expected, sizeof expected) == 0);
    call_free(call);
}

START_TEST(a_chain_keeps_the_bits_of_rank_order)
{
    uint64_t seed = 1;
    start(uneven, 27, IN_BLOCKS);
    ck_assert_int_gt(team->shm->shape.group_count, 2);
    for (struct pgs_reduction each = {PGS_I8, 0}; pgs_reduction_is_regular(each); each.elem++) {
        for (each.op = PGS_SUM; each.op < PGS_USER; each.op++)
            if (pgs_kernel_for(each))
                compare_with_one_kernel(each, &seed);
        each.op = PGS_SUM;
    }
    stop();
}
END_TEST

/* Rank 0 starts its calls in order, and so lends its rings to the first teams. */
enum order {
    FIRST_HALF_LAST, /* rank 1 starts those only when the last team's call has ended */
    BACKWARDS,       /* rank 1 runs one call at a time, from the last to the first */
    ROOT_ALONE,      /* the same, after rank 0 has ended all its broadcasts, one at a time */
    ORDERS
};

#define BUSY_TEAMS 40
#define BUSY_RANKS 3

static void arrange(struct side calls[BUSY_TEAMS][BUSY_RANKS], enum order order)
{
    const int last = BUSY_TEAMS - 1;
    for (int i = 0; i < last; i++) {
        if (order != FIRST_HALF_LAST || i < BUSY_TEAMS / 2)
            calls[i][1].after = &calls[order == FIRST_HALF_LAST ? last : i + 1][1];
        if (order == ROOT_ALONE)
            calls[i + 1][0].after = &calls[i][0];
    }
    if (order == ROOT_ALONE)
        calls[last][1].after = &calls[last][0];
}

START_TEST(an_empty_pool_holds_no_call_up_for_good)
{
    static struct side calls[BUSY_TEAMS][BUSY_RANKS];
    struct pgs_team *teams[BUSY_TEAMS];
    uint64_t seed = (uint64_t)_i;
    machine_start(CHIPLETS, BUSY_RANKS, IN_BLOCKS);
    for (int i = 0; i < BUSY_TEAMS; i++) {
        teams[i] = node_new_team();
        struct plan plan = {_i == ROOT_ALONE ? PGS_BCAST : PGS_ALLREDUCE, .count = 5 * KIB,
                            .salt = (uint32_t)i};
        call_prepare(calls[i], teams[i], plan, NULL);
    }
    arrange(calls, _i);
    simulate_sides(&calls[0][0], BUSY_TEAMS * BUSY_RANKS, &seed);
    for (int i = 0; i < BUSY_TEAMS; i++)
        call_verify(calls[i]);
    const struct pgs_slot_pool *pool = teams[0]->shm->pool;
    ck_assert(_i == ROOT_ALONE ? pool->spare_count > 1 : pool->spare_count == 0);
    ck_assert(_i == ROOT_ALONE || pool->has_ordered_ring);

    /* The next team that needs a ring gives the pages of the spare ones back. */
    team = node_new_team();
    count_call(PGS_ALLREDUCE, 5 * KIB, "split");
    ck_assert_int_le(pool->spare_count, 1);
    for (int i = 0; i < BUSY_TEAMS; i++)
        node_free_team(teams[i]);
    stop();
}
END_TEST

START_TEST(a_root_does_not_run_ahead_past_the_limit)
{
    static struct side calls[PGS_POOL_RINGS][2];
    struct pgs_team *teams[PGS_POOL_RINGS];
    start(CHIPLETS, 2, IN_BLOCKS);
    for (int i = 0; i < PGS_POOL_RINGS; i++) {
        teams[i] = node_new_team();
        call_prepare(calls[i], teams[i], (struct plan){PGS_BCAST, .count = 5 * KIB}, NULL);
        if (i < PGS_POOL_RINGS - 1)
            simulate_sides(calls[i], 1, NULL);
    }
    struct side *root = calls[PGS_POOL_RINGS - 1];
    pgs_shm_overbook(pgs_settings.shm_limit);
    for (int second = 0; second < 10; second++, observed_time += PGS_SECOND)
        ck_assert(!simulate_step(root));
    pgs_shm_unbook(pgs_settings.shm_limit);
    simulate_sides(root, 1, NULL);
    ck_assert_int_eq(teams[0]->shm->pool->spare_count, 1);
    for (int i = 0; i < PGS_POOL_RINGS; i++) {
        simulate_sides(calls[i] + 1, 1, NULL);
        call_verify(calls[i]);
        node_free_team(teams[i]);
    }
    stop();
}
END_TEST

START_TEST(a_ring_outlives_its_team_until_it_is_read)
{
    static struct side call[2];
    start(CHIPLETS, 2, IN_BLOCKS);
    struct pgs_team *freed = node_new_team();
    call_prepare(call, freed, (struct plan){PGS_BCAST, .count = 5 * KIB, .salt = 7}, NULL);
    simulate_sides(call, 1, NULL);
    pgs_shm_destroy(freed);
    for (int i = 0; i <= PGS_POOL_RINGS; i++) {
        struct pgs_team *other = node_new_team();
        for (int j = 0; j < PGS_SLOTS; j++)
            simulate(other, (struct plan){PGS_BCAST, .count = 5 * KIB}, NULL, NULL, NULL);
        node_free_team(other);
    }
    simulate_sides(call + 1, 1, NULL);
    call_verify(call);
    const void *segment = freed[1].shm->regions;
    node_free_team(freed);
    ck_assert(node_is_shared(segment));
    count_call(PGS_BCAST, 5 * KIB, "eager");
    ck_assert(!node_is_shared(segment));
    stop();
}
END_TEST

static int run_tests(void)
{
    const char *sources = getenv("TEST_SRCDIR");
    ck_assert_msg(sources, "run this through tests/run");
    snprintf(uneven, sizeof uneven, "%s/tests/algos/shm/uneven.xml", sources);
    random_calls = test_number("calls", 2 * PGS_COLLS);

    Suite *suite = suite_create("simulate");
    TCase *counts = test_case(suite, "counts");
    tcase_add_loop_test(counts, small_calls_take_logarithmic_chains, 0, PLACEMENTS);
    tcase_add_loop_test(counts, each_byte_crosses_between_packages_about_once, 0,
                        PGS_COUNT_OF(in_blocks));
    tcase_add_test(counts, many_ranks_have_long_pieces_and_few_flags);
    tcase_add_test(counts, a_slot_waits_only_for_its_readers);
    tcase_add_loop_test(counts, a_failed_vote_is_seldom_repeated, 0, 2);
    TCase *results = test_case(suite, "results");
    tcase_add_loop_test(results, every_algorithm_gives_right_results_in_any_order, 0,
                        PGS_COUNT_OF(random_layouts));
    tcase_add_test(results, a_chain_keeps_the_bits_of_rank_order);
    TCase *pool = test_case(suite, "pool");
    tcase_add_loop_test(pool, an_empty_pool_holds_no_call_up_for_good, 0, ORDERS);
    tcase_add_test(pool, a_root_does_not_run_ahead_past_the_limit);
    tcase_add_test(pool, a_ring_outlives_its_team_until_it_is_read);
    return test_run(suite);
}

int main(void)
{
    char *environment[] = {"PGSHIM_SINGLE_COPY=0", "PGSHIM_SHM_LIMIT=16GiB", NULL};
    struct pgs_error error;
    ck_assert(pgs_settings_read(&pgs_settings, environment, &error));
    pgs_kernels_select(pgs_settings.isa);
    return test_option("collective") ? print_counts() : run_tests();
}
