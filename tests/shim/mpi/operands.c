/* Reductions whose operands are more than one number, in every collective that reduces.
 *
 *   --path         the path that each call must take
 *   --most-bytes   leaves out larger blocks; for runs with tiny chunks
 *
 * Built with WITH_DEVICES, two ranks in three have device buffers. */
#include <limits.h>
#include <math.h>
#include <stdalign.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/shim/mpi/call.h"

#ifdef WITH_DEVICES
#include "tests/gpu/memories.h"
#endif

/* The host may have it, unless that would give a wrong result. */
static bool is_long_for_a_user_op(enum pgs_coll coll, size_t bytes)
{
    return (coll == PGS_REDUCE || coll == PGS_ALLREDUCE) && test_size > 4 && bytes > 32 * PGS_KIB &&
           !getenv("PGSHIM_ALGORITHM");
}

static void check_both_ways(struct call call)
{
    const size_t bytes = call.units * pgs_elem_size(call.unit.elem);
    if (bytes > (size_t)test_number("most-bytes", LONG_MAX))
        return;
    call.path = call.op == PGS_USER && is_long_for_a_user_op(call.coll, bytes)
                    ? NULL
                    : test_expected_path(false);
    for (int in_place = 0; in_place <= 1; in_place++, call.seed += UINT32_MAX) {
        call.in_place = in_place;
        call.root = (int)((call.seed + in_place) % test_size);
        call.large = (call.seed + test_rank) % 3 == 0;
#ifdef WITH_DEVICES
        call.send_memory = call.recv_memory = call.large ? NULL : &device_memory;
#else
        call.send_memory = call.recv_memory = call.seed % 4 ? NULL : &mpi_memory;
#endif
        call_check(&call);
    }
}

START_TEST(every_pair)
{
    static const int sizes[] = {0, 1, 2, 3, 37, 700, 21001};
    for (int pair = 0; pair < PAIR_COUNT; pair++)
        for (size_t i = 0; i < PGS_COUNT_OF(sizes); i++) {
            struct call call = call_of(_i, MPI_COMM_WORLD, sizes[i]);
            call.unit = pair_at(pair);
            call.op = (pair + i) % 2 ? PGS_MINLOC : PGS_MAXLOC;
            if (sizes[i] < 1000 || pair < 2 || pair % 3 == _i % 3)
                check_both_ways(call);
        }
}
END_TEST

struct located {
    double value;
    int index;
};

/* Hosts give NaNs no meaning, so this holds only on pgshim's own paths. */
START_TEST(nans_win_and_ties_go_to_the_lowest_index)
{
    const int last = test_size - 1, index = 100 - test_rank;
    const struct located in[] = {{test_rank == last / 2 ? NAN : test_rank, index},
                                 {NAN, index},
                                 {test_rank == last ? -0.0 : 0.0, index}};
    struct located out[3];
    ASSERT_PATH(
        "MPI_Allreduce", "shm", NULL,
        MPI_Allreduce(in, out, 3, MPI_DOUBLE_INT, _i ? MPI_MAXLOC : MPI_MINLOC, MPI_COMM_WORLD));
    ck_assert(isnan(out[0].value) && out[0].index == 100 - last / 2);
    ck_assert(isnan(out[1].value) && out[1].index == 100 - last);
    ck_assert(out[2].value == 0 && signbit(out[2].value) && out[2].index == 100 - last);
}
END_TEST

START_TEST(a_buffer_may_end_with_its_last_index)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert_int_eq(mprotect(pages + page, page, PROT_NONE), 0);
    struct located pair = {test_rank % 2, test_rank};
    const size_t bytes = sizeof pair.value + sizeof pair.index;
    void *buffer = memcpy(pages + page - bytes, &pair, bytes);
    ASSERT_PATH("MPI_Allreduce", "shm", NULL,
                MPI_Allreduce(MPI_IN_PLACE, buffer, 1, MPI_DOUBLE_INT, MPI_MAXLOC, MPI_COMM_WORLD));
    memcpy(&pair, buffer, bytes);
    ck_assert(pair.value == (test_size > 1) && pair.index == (test_size > 1));
    munmap(pages, 2 * page);
}
END_TEST

static void check_user_op(enum pgs_coll coll, int units, enum shape shape)
{
    struct call call = call_of(coll, MPI_COMM_WORLD, units);
    call.unit = unit_of(MPI_UNSIGNED);
    call.op = PGS_USER;
    call.send_shape = shape;
    check_both_ways(call);
}

START_TEST(a_user_op_on_every_shape)
{
    static const int sizes[] = {0, 1, 50, 335, 6701};
    for (enum shape shape = 0; shape < SHAPES; shape++)
        for (size_t i = 0; i < PGS_COUNT_OF(sizes); i++)
            check_user_op(_i, sizes[i] * SHAPE_MULTIPLE, shape);
}
END_TEST

START_TEST(elements_longer_than_a_round)
{
    for (int count = 1; _i != PGS_REDUCE_SCATTER && count <= 3; count += 2) {
        check_user_op(_i, count * SHAPE_LONG_UNITS, SHAPE_LONG);
        check_user_op(_i, count * SHAPE_HUGE_UNITS, SHAPE_HUGE);
    }
}
END_TEST

/* Hosts run this as long as they do not cut the vector. */
START_TEST(elements_that_differ_between_ranks)
{
    for (int turn = 0; turn <= SHAPE_HUGE; turn++) {
        enum shape shape =
            (turn + test_rank) % (_i == PGS_REDUCE_SCATTER ? SHAPES : SHAPE_HUGE + 1);
        check_user_op(_i, 2 * SHAPE_LONG_UNITS, shape);
        check_user_op(_i, SHAPE_HUGE_UNITS, shape);
    }
}
END_TEST

static int whole_count;
static bool was_cut;

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature */
static void add_and_note_cut(void *in, void *inout, int *count, MPI_Datatype *type)
{
    was_cut |= *count != whole_count;
    ck_assert(*type == MPI_INT);
    ck_assert(was_cut || ((uintptr_t)in | (uintptr_t)inout) % alignof(max_align_t) == 0);
    for (int i = 0; i < *count; i++)
        ((int *)inout)[i] += ((int *)in)[i];
}

static void reduce_in_place(enum pgs_coll coll, int *values, int count, MPI_Op op, bool receives)
{
    MPI_Comm world = MPI_COMM_WORLD;
    if (coll == PGS_REDUCE)
        MPI_Reduce(receives ? MPI_IN_PLACE : values, values, count, MPI_INT, op, test_size - 1,
                   world);
    else if (coll == PGS_ALLREDUCE)
        MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, op, world);
    else if (coll == PGS_SCAN)
        MPI_Scan(MPI_IN_PLACE, values, count, MPI_INT, op, world);
    else if (coll == PGS_EXSCAN)
        MPI_Exscan(MPI_IN_PLACE, values, count, MPI_INT, op, world);
    else
        MPI_Reduce_scatter_block(MPI_IN_PLACE, values, count, MPI_INT, op, world);
}

/* Sums ones, and returns whether any rank's function got a part of the vector or block. */
static bool cuts(enum pgs_coll coll, int count, bool commutes, bool by_host)
{
    const bool receives = coll != PGS_REDUCE || test_rank == test_size - 1;
    const int total = pgs_coll_is_personalized(coll) ? count * test_size : count;
    int *values = test_alloc(total * sizeof *values);
    for (int i = 0; i < total; i++)
        values[i] = 1;
    MPI_Op op;
    MPI_Op_create(add_and_note_cut, commutes, &op);
    whole_count = count;
    was_cut = false;
    if (by_host)
        PMPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, op, MPI_COMM_WORLD);
    else
        reduce_in_place(coll, values, count, op, receives);
    const int inputs = receives ? pgs_coll_inputs(coll, test_rank, test_size) : 0;
    for (int i = 0; i < count && inputs > 0; i++)
        ck_assert_int_eq(values[i], inputs);
    MPI_Op_free(&op);
    free(values);
    PMPI_Allreduce(MPI_IN_PLACE, &was_cut, 1, MPI_C_BOOL, MPI_LOR, MPI_COMM_WORLD);
    return was_cut;
}

START_TEST(a_vector_is_cut_only_where_the_host_cuts_it)
{
    static const enum pgs_coll colls[] = {PGS_ALLREDUCE, PGS_REDUCE, PGS_SCAN, PGS_EXSCAN,
                                          PGS_REDUCE_SCATTER_BLOCK};
    static const char *const names[] = {"MPI_Allreduce", "MPI_Reduce", "MPI_Scan", "MPI_Exscan",
                                        "MPI_Reduce_scatter_block"};
    for (int count = 3; count < 300000; count *= 5)
        for (int commutes = 0; commutes <= 1; commutes++) {
            const bool is_long = is_long_for_a_user_op(colls[_i], count * sizeof(int));
            if (is_long && colls[_i] == PGS_REDUCE) /* its path depends on the host's faults */
                return;
            bool cut = false;
            ASSERT_PATH(names[_i], is_long ? "host" : "shm", NULL,
                        cut = cuts(colls[_i], count, commutes, false));
            ck_assert(!cut ||
                      (colls[_i] == PGS_ALLREDUCE && cuts(PGS_ALLREDUCE, count, commutes, true)));
        }
}
END_TEST

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature */
static void add_and_scribble(void *in, void *inout, int *count, MPI_Datatype *type)
{
    ck_assert(*type == MPI_INT);
    for (int i = 0; i < *count; i++) {
        ((int *)inout)[i] += ((int *)in)[i];
        ((int *)in)[i] = -1;
    }
}

START_TEST(a_function_may_write_to_both_operands)
{
    int ones[64], sums[64];
    for (size_t i = 0; i < PGS_COUNT_OF(ones); i++)
        ones[i] = 1;
    MPI_Op op;
    MPI_Op_create(add_and_scribble, false, &op);
    ASSERT_PATH("MPI_Allreduce", "shm", NULL,
                MPI_Allreduce(ones, sums, PGS_COUNT_OF(ones), MPI_INT, op, MPI_COMM_WORLD));
    for (size_t i = 0; i < PGS_COUNT_OF(ones); i++)
        ck_assert(sums[i] == test_size && ones[i] == 1);
    MPI_Op_free(&op);
}
END_TEST

static MPI_Aint addresses[2];

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature */
static void add_at_addresses(void *in, void *inout, int *count, MPI_Datatype *type)
{
    ck_assert(*count == 1 && *type != MPI_INT);
    for (int i = 0; i < 2; i++)
        *(int *)((uintptr_t)inout + addresses[i]) += *(int *)((uintptr_t)in + addresses[i]);
}

START_TEST(a_user_op_from_mpi_bottom)
{
    int values[] = {1, 7, test_rank};
    MPI_Op op;
    MPI_Datatype ends;
    MPI_Get_address(&values[2], &addresses[0]);
    MPI_Get_address(&values[0], &addresses[1]);
    MPI_Type_create_hindexed_block(2, 1, addresses, MPI_INT, &ends);
    MPI_Type_commit(&ends);
    MPI_Op_create(add_at_addresses, true, &op);
    ASSERT_PATH("MPI_Allreduce", "shm", NULL,
                MPI_Allreduce(MPI_IN_PLACE, MPI_BOTTOM, 1, ends, op, MPI_COMM_WORLD));
    ck_assert(values[0] == test_size && values[1] == 7 &&
              2 * values[2] == test_size * (test_size - 1));
    MPI_Op_free(&op);
    MPI_Type_free(&ends);
}
END_TEST

/* `_i` is the collective. */
static void add_for_each(TCase *added, const TTest *test)
{
    for (int coll = 0; coll < PGS_COLLS; coll++)
        if (pgs_coll_reduces(coll))
            tcase_add_loop_test(added, test, coll, coll + 1);
}

static Suite *make_suite(void)
{
    Suite *suite = suite_create("operands");
    TCase *pairs = test_case(suite, "pairs");
    add_for_each(pairs, every_pair);
    TCase *user = test_case(suite, "user");
    add_for_each(user, a_user_op_on_every_shape);
    add_for_each(user, elements_longer_than_a_round);
    if (!test_option("path")) {
        if (!is_long_for_a_user_op(PGS_ALLREDUCE, SIZE_MAX))
            add_for_each(user, elements_that_differ_between_ranks);
        tcase_add_test(user, a_user_op_from_mpi_bottom);
        if (!getenv("PGSHIM_ALGORITHM")) {
            tcase_add_loop_test(user, a_vector_is_cut_only_where_the_host_cuts_it, 0, 5);
            tcase_add_test(user, a_function_may_write_to_both_operands);
        }
        tcase_add_loop_test(pairs, nans_win_and_ties_go_to_the_lowest_index, 0, 2);
        tcase_add_test(pairs, a_buffer_may_end_with_its_last_index);
    }
    return suite;
}

int main(void)
{
#ifdef WITH_DEVICES
    return test_gpu_main(make_suite);
#else
    return test_mpi_main(make_suite, MPI_THREAD_SINGLE);
#endif
}
