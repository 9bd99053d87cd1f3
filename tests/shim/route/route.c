/* The router, which needs no MPI. */
#include "shim/route/route.h"

#include "algos/schedules/schedules.h"
#include "algos/select/select.h"
#include "core/settings/settings.h"
#include "tests/support/suite.h"

static const struct pgs_facts one_node = {4, 1, 4, 4, .threaded = true};
static const struct pgs_facts shared_nodes = {7, 3, 4, 1, .threaded = true};
static const struct pgs_facts one_each = {3, 3, 1, 1, .threaded = true};
static const struct pgs_facts *const teams[] = {&one_node, &shared_nodes, &one_each};

static const struct pgs_rule all_to_host = {.colls = PGS_COLL_BIT(PGS_COLLS) - 1,
                                            .max_ranks = 8,
                                            .max_bytes = SIZE_MAX,
                                            .algorithm = &pgs_host_collective};

static const struct pgs_op sum = {PGS_ALLREDUCE, PGS_NO_ROOT, {PGS_F32, PGS_SUM}, .bytes = 8};

/* Calls that MPICH 4 gets wrong. */
static const struct pgs_op risky[] = {
    {PGS_ALLREDUCE, PGS_NO_ROOT, {PGS_U32, PGS_MAX}, .bytes = 8},
    {PGS_REDUCE, 1, {PGS_F32, PGS_SUM}, .bytes = 4096},
    {PGS_REDUCE_SCATTER, PGS_NO_ROOT, {PGS_F32, PGS_SUM}, .bytes = 65536},
    {PGS_ALLGATHERV, PGS_NO_ROOT, .bytes = 8192},
};

static const struct pgs_algorithm *way(const struct pgs_op *op, struct pgs_facts facts)
{
    return pgs_route(op, &facts, PGS_FORM_MPI).algorithm;
}

static void reset(const struct pgs_rule *site)
{
    pgs_host = (struct pgs_host){.family = PGS_HOST_MPICH, .major = 4};
    pgs_settings.reproducible = false;
    pgs_select_configure(&(struct pgs_policy){.site = {site, site != NULL}});
}

START_TEST(the_host_gets_a_user_op_that_it_applies_better)
{
    const struct pgs_facts five = {5, 1, 5, 5, .threaded = true};
    struct pgs_op op = {PGS_REDUCE, 0, {PGS_ELEM_NONE, PGS_USER}, .bytes = 64 * PGS_MIB};
    reset(NULL);
    ck_assert(way(&op, one_node) != &pgs_host_original);
    ck_assert(way(&op, five) == &pgs_host_original);
    ck_assert(pgs_route(&op, &five, PGS_FORM_BLOCKING).algorithm->path == PGS_PATH_SHM);
    op.bytes++;
    ck_assert(way(&op, one_node) == &pgs_host_original);
    op.bytes = 64 * PGS_KIB;
    ck_assert(way(&op, five) == &pgs_host_original);
    op.root = 1; /* where this host crashes in place */
    ck_assert(way(&op, five)->path == PGS_PATH_SHM);
}
END_TEST

START_TEST(both_doors_take_the_same_path)
{
    reset(NULL);
    for (struct pgs_op op = sum; op.bytes < PGS_MIB; op.bytes *= 4) {
        struct pgs_route mpi = pgs_route(&op, teams[_i], PGS_FORM_MPI);
        ck_assert_str_eq(pgs_route(&op, teams[_i], PGS_FORM_BLOCKING).detail, mpi.detail);
        ck_assert_str_eq(pgs_route(&op, teams[_i], PGS_FORM_ASYNCHRONOUS).detail, mpi.detail);
    }
}
END_TEST

START_TEST(a_call_that_the_host_gets_wrong_is_never_passed_on)
{
    struct pgs_facts cold = {.size = teams[_i]->size, .host_reason = "new communicator"};
    reset(&all_to_host);
    ck_assert(way(&sum, *teams[_i]) == &pgs_host_original && way(&sum, cold) == &pgs_host_original);
    for (const struct pgs_op *op = risky; op < risky + PGS_COUNT_OF(risky); op++) {
        ck_assert_int_ne(way(op, *teams[_i])->path, PGS_PATH_HOST);
        ck_assert(way(op, cold) == &pgs_host_collective);
    }
}
END_TEST

START_TEST(reproducible_reductions_never_reach_the_host)
{
    reset(&all_to_host);
    pgs_settings.reproducible = true;
    for (struct pgs_op op = sum; op.bytes < SIZE_MAX / 64; op.bytes *= 16)
        for (op.coll = 0; op.coll < PGS_COLLS; op.coll++)
            if (pgs_coll_scans(op.coll))
                ck_assert(way(&op, *teams[_i]) != &pgs_host_original);
            else if (pgs_coll_reduces(op.coll) || op.coll == PGS_BCAST)
                ck_assert((way(&op, *teams[_i])->path == PGS_PATH_HOST) == (op.coll == PGS_BCAST));
}
END_TEST

START_TEST(strangers_see_only_the_programs_own_calls)
{
    struct pgs_facts foreign = {.size = 2, .foreign = true, .host_reason = "reaches outside WORLD"};
    reset(NULL);
    ck_assert(way(&risky[_i], foreign) == &pgs_host_original);
}
END_TEST

START_TEST(without_a_thread_the_host_runs_asynchronous_calls)
{
    struct pgs_facts facts = one_node;
    facts.threaded = false;
    reset(NULL);
    ck_assert(pgs_route(&sum, &facts, PGS_FORM_ASYNCHRONOUS).algorithm == &pgs_host_collective);
    ck_assert_str_eq(pgs_route(&sum, &facts, PGS_FORM_BLOCKING).detail, "eager");
}
END_TEST

START_TEST(on_many_ranks_the_host_keeps_nonblocking_calls_of_middle_size)
{
    const struct pgs_facts few = {.size = 16}, many = {.size = 17};
    struct pgs_op op = sum;
    reset(NULL);
    op.bytes = 8;
    ck_assert(pgs_route_schedule(&op, &few) == &pgs_schedule_reduce);
    ck_assert(pgs_route_schedule(&op, &many) == &pgs_schedule_funnel);
    op.bytes = 8 * PGS_KIB;
    ck_assert(!pgs_route_schedule(&op, &many));
    op.bytes = PGS_MIB;
    ck_assert(pgs_route_schedule(&op, &many) == &pgs_schedule_reduce);

    /* A root may name more than is sent, so the size must not decide. */
    for (op.bytes = 8; op.bytes <= PGS_MIB; op.bytes *= 2) {
        op.coll = PGS_GATHER;
        ck_assert(pgs_route_schedule(&op, &many) == &pgs_schedule_blocks);
        op.coll = PGS_BCAST;
        ck_assert(pgs_route_schedule(&op, &many) == &pgs_schedule_bcast);
    }
    memcpy(pgs_settings.algorithm, "host", sizeof "host");
    ck_assert(!pgs_route_schedule(&op, &few));
    pgs_settings.algorithm[0] = '\0';
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("route");
    TCase *routes = test_case(suite, "routes");
    tcase_add_loop_test(routes, both_doors_take_the_same_path, 0, PGS_COUNT_OF(teams));
    tcase_add_test(routes, the_host_gets_a_user_op_that_it_applies_better);
    tcase_add_loop_test(routes, a_call_that_the_host_gets_wrong_is_never_passed_on, 0,
                        PGS_COUNT_OF(teams));
    tcase_add_loop_test(routes, reproducible_reductions_never_reach_the_host, 0,
                        PGS_COUNT_OF(teams));
    tcase_add_loop_test(routes, strangers_see_only_the_programs_own_calls, 0, PGS_COUNT_OF(risky));
    tcase_add_test(routes, without_a_thread_the_host_runs_asynchronous_calls);
    tcase_add_test(routes, on_many_ranks_the_host_keeps_nonblocking_calls_of_middle_size);
    return test_run(suite);
}
