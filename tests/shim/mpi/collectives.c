/* Every collective, on any number of ranks, against results worked out without MPI.
 *
 *   --path, --ragged-path   the path that each call must take
 *   --nonblocking           makes most calls in their nonblocking or persistent form
 *   --most-bytes            leaves out larger blocks; for runs with tiny chunks
 *   PGSHIM_ALGORITHM              leaves out the collectives that it does not run
 */
#include <limits.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/shim/mpi/call.h"

static unsigned chosen; /* PGS_COLL_BIT of each collective under test */

static bool has_root(enum pgs_coll coll)
{
    return pgs_coll_fans_in(coll) || pgs_coll_fans_out(coll);
}

static bool is_too_large(const struct call *call)
{
    size_t most = (size_t)test_number("most-bytes", LONG_MAX);
    return call->units * pgs_elem_size(call->unit.elem) > most;
}

/* Checks a call out of place and in place, at a root and in forms that change from call to call. */
static void check_both_ways(struct call call)
{
    if (is_too_large(&call))
        return;
    for (int in_place = 0; in_place <= 1; in_place++) {
        call.in_place = in_place;
        call.root = (int)((call.seed + in_place) % test_size);
        call.large = (call.seed + test_rank + in_place) % 3 == 0;
        call.later = test_option("nonblocking") ? &(MPI_Request){MPI_REQUEST_NULL} : NULL;
        call.persistent = HAS_MPI_40 && call.seed % 3 == 0;
        call_check(&call);
        call.seed += UINT32_MAX;
    }
}

/* On both sides of a cache line, and of the usual sizes of a slot and a chunk. */
START_TEST(any_size)
{
    static const int sizes[] = {0,   1,   2,    5,    8,    9,    13,   16,    17,    63,
                                256, 257, 1000, 2048, 4097, 8192, 8193, 33001, 150001};
    for (size_t i = 0; i < PGS_COUNT_OF(sizes); i++)
        check_both_ways(call_of(_i, MPI_COMM_WORLD, sizes[i]));
}
END_TEST

START_TEST(odd_numbers_of_bytes)
{
    static const int sizes[] = {1, 3, 31, 33, 47, 49, 57, 65, 1021, 40003};
    for (size_t i = 0; i < PGS_COUNT_OF(sizes); i++) {
        struct call call = call_of(_i, MPI_COMM_WORLD, sizes[i]);
        call.unit = unit_of(MPI_BYTE);
        call.op = PGS_BXOR;
        check_both_ways(call);
    }
}
END_TEST

START_TEST(any_root)
{
    static const int sizes[] = {2, 700, 10000};
    for (int root = 0; has_root(_i) && root < test_size; root++)
        for (size_t i = 0; i < 2 * PGS_COUNT_OF(sizes); i++) {
            struct call call = call_of(_i, MPI_COMM_WORLD, sizes[i / 2]);
            call.root = root;
            call.in_place = i % 2;
            if (!is_too_large(&call))
                call_check(&call);
        }
}
END_TEST

START_TEST(datatypes_that_differ_between_ranks)
{
    static const int sizes[] = {1, 50, 2000};
    for (int turn = 0; !pgs_coll_reduces(_i) && turn < SHAPES; turn++)
        for (size_t i = 0; i < PGS_COUNT_OF(sizes); i++) {
            struct call call = call_of(_i, MPI_COMM_WORLD, sizes[i] * SHAPE_MULTIPLE);
            call.send_shape = (turn + test_rank) % SHAPES;
            call.recv_shape = (turn + 2 * test_rank + i) % SHAPES;
            check_both_ways(call);
        }
}
END_TEST

/* All buffers from MPI_Alloc_mem; those of some ranks; only one side; and with holes on one rank.
 */
START_TEST(memory_from_mpi)
{
    static const int sizes[] = {1, 150, 7001};
    for (int mix = 0; mix < 4; mix++)
        for (size_t i = 0; i < PGS_COUNT_OF(sizes); i++) {
            struct call call = call_of(_i, MPI_COMM_WORLD, sizes[i] * SHAPE_MULTIPLE);
            if (mix != 1 || test_rank % 2 == 0)
                call.send_memory = call.recv_memory = &mpi_memory;
            if (mix == 2)
                *(i % 2 ? &call.send_memory : &call.recv_memory) = &heap_memory;
            if (mix == 3 && test_rank == test_size - 1)
                call.send_shape = call.recv_shape = SHAPE_VECTOR;
            check_both_ways(call);
        }
}
END_TEST

START_TEST(every_type_and_op)
{
    static const enum pgs_coll colls[] = {PGS_ALLREDUCE, PGS_REDUCE, PGS_REDUCE_SCATTER_BLOCK,
                                          PGS_SCAN, PGS_EXSCAN};
    struct unit unit = unit_at(_i);
    for (enum pgs_operator op = 0; op < PGS_OPERATORS; op++) {
        enum pgs_coll coll = colls[(_i + op) % PGS_COUNT_OF(colls)];
        if (!(unit.ops & 1U << op) || !(chosen & PGS_COLL_BIT(coll)))
            continue;
        struct call call = call_of(coll, MPI_COMM_WORLD, op % 2 ? 3 : 301);
        call.unit = unit;
        call.op = op;
        call.root = op % test_size;
        call_check(&call);
    }
}
END_TEST

/* A sender may run ahead of a slow receiver, but must not overwrite what that has yet to read. */
START_TEST(one_rank_is_late)
{
    for (int round = 0; round < 24; round++) {
        struct call call = call_of(_i, MPI_COMM_WORLD, round % 5 == 4 ? 900 : 3);
        if (round % 12 == 0 && test_rank == (round ? test_size - 1 : 0))
            usleep(1000);
        call_check(&call);
    }
}
END_TEST

START_TEST(no_rank_leaves_a_barrier_early)
{
    for (int late = 0; late < test_size; late++) {
        struct call call = call_of(PGS_BARRIER, MPI_COMM_WORLD, 0);
        if (test_rank == late)
            usleep(2000);
        int64_t entered = pgs_now();
        call_check(&call);
        int64_t left = pgs_now();
        MPI_Bcast(&entered, 1, MPI_INT64_T, late, MPI_COMM_WORLD);
        ck_assert_int_ge(left, entered);
    }
}
END_TEST

START_TEST(ranks_in_another_order)
{
    MPI_Comm reversed;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -test_rank, &reversed);
    for (enum pgs_coll coll = 0; coll < PGS_COLLS; coll++)
        check_both_ways(call_of(coll, reversed, 500));
    MPI_Comm_free(&reversed);
}
END_TEST

/* Tries a small call, and one whose buffers the peers can map. */
static bool algorithm_suits(const char *algorithm, enum pgs_coll coll)
{
    uint64_t before = test_count(NULL, NULL, algorithm);
    struct call call = call_of(coll, MPI_COMM_WORLD, 2);
    call_check(&call);
    call.units = 5000;
    call.send_memory = call.recv_memory = &mpi_memory;
    call_check(&call);
    return test_count(NULL, NULL, algorithm) > before;
}

static void choose_collectives(void)
{
    const char *algorithm = getenv("PGSHIM_ALGORITHM");
    for (enum pgs_coll coll = 0; coll < PGS_COLLS; coll++)
        if (!algorithm || algorithm_suits(algorithm, coll))
            chosen |= PGS_COLL_BIT(coll);
    if (algorithm && test_rank == 0)
        printf("%s runs %d collectives\n", algorithm, __builtin_popcount(chosen));
}

/* `_i` is the collective. */
static void add_for_each(Suite *suite, const char *name, const TTest *test)
{
    TCase *added = test_case(suite, name);
    for (int coll = 0; coll < PGS_COLLS; coll++)
        if (chosen & PGS_COLL_BIT(coll))
            tcase_add_loop_test(added, test, coll, coll + 1);
}

static Suite *make_suite(void)
{
    /* Most of the time would go into faulting in fresh pages. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
    choose_collectives();

    Suite *suite = suite_create("collectives");
    add_for_each(suite, "sizes", any_size);
    add_for_each(suite, "bytes", odd_numbers_of_bytes);
    add_for_each(suite, "roots", any_root);
    add_for_each(suite, "datatypes", datatypes_that_differ_between_ranks);
    add_for_each(suite, "memory", memory_from_mpi);
    add_for_each(suite, "late", one_rank_is_late);
    tcase_add_loop_test(test_case(suite, "ops"), every_type_and_op, 0, UNIT_COUNT);
    tcase_add_test(test_case(suite, "barrier"), no_rank_leaves_a_barrier_early);
    tcase_add_test(test_case(suite, "order"), ranks_in_another_order);
    return suite;
}

int main(void)
{
    return test_mpi_main(make_suite, MPI_THREAD_SINGLE);
}
