/* One rank makes another call than the rest, for every pair of calls. Some rank must get an MPI
 * error, none may hang, and none may write beyond its buffers. */
#include <stdlib.h>
#include <string.h>

#include "tests/shim/mpi/call.h"

/* One size for each way of moving data. */
static const int sizes[] = {2, 500, 20000, 70000};

static struct side open_side(const struct call *call, int blocks)
{
    struct side side = {.unit = call->unit, .memory = &heap_memory, .blocks = blocks};
    uint64_t seed = 0;
    for (int block = 0; block < blocks; block++)
        side.units[block] = call->units;
    side_open(&side, &seed);
    return side;
}

static int make_call(const struct call *call)
{
    bool collects = !pgs_coll_reduces(call->coll) && !pgs_coll_fans_out(call->coll);
    struct side send = open_side(call, pgs_coll_is_personalized(call->coll) ? test_size : 1);
    struct side recv = open_side(call, collects ? test_size : 1);
    size_t unit = pgs_elem_size(call->unit.elem);
    memset(send.image, 1 + test_rank, send.bytes);
    side_upload(&send);
    side_upload(&recv);
    int code = call_invoke(call, &send, &recv);
    side_verify(&send, "send", false, 0, call->coll == PGS_BCAST ? call->units * unit : 0);
    side_verify(&recv, "receive", false, 0, recv.blocks * call->units * unit);
    side_close(&send);
    side_close(&recv);
    return code;
}

static void check_pair(struct call usual, struct call odd)
{
    static int turn;
    int odd_rank = turn++ % test_size;
    struct call mine = test_rank == odd_rank ? odd : usual;
    test_context("%s of %d %s (%s, root %d) against %s of %d %s (%s, root %d) on rank %d",
                 call_name(&usual), usual.units, usual.unit.name, pgs_operator_name(usual.op),
                 usual.root, call_name(&odd), odd.units, odd.unit.name, pgs_operator_name(odd.op),
                 odd.root, odd_rank);
    MPI_Comm_dup(MPI_COMM_WORLD, &mine.comm);
    MPI_Comm_set_errhandler(mine.comm, MPI_ERRORS_RETURN);
    ASSERT_PATH("MPI_Barrier", "shm", NULL, MPI_Barrier(mine.comm));

    int code = make_call(&mine), class, length;
    char text[MPI_MAX_ERROR_STRING];
    MPI_Error_string(code, text, &length);
    MPI_Error_class(code, &class);
    int explained = class == MPI_ERR_NOT_SAME || class == MPI_ERR_TRUNCATE;
    ck_assert_msg(explained || code == MPI_SUCCESS, "%s", text);
    ck_assert_msg(code == class || strstr(text, ", but rank "), "the text is wrong: %s", text);
    /* The communicator lives on meanwhile, so no rank is released by its end. */
    MPI_Allreduce(MPI_IN_PLACE, &explained, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    ck_assert_msg(explained, "no rank noticed");
    MPI_Comm_free(&mine.comm);
}

static struct call sized_call(enum pgs_coll coll, size_t size)
{
    return call_of(coll, MPI_COMM_NULL, sizes[size % PGS_COUNT_OF(sizes)]);
}

START_TEST(different_collectives)
{
    for (int other = 0; other < PGS_COLLS; other++)
        if (other != _i)
            check_pair(sized_call(_i, _i + other), sized_call(other, _i * other / 2));
}
END_TEST

START_TEST(different_sizes)
{
    for (size_t usual = 0; usual < PGS_COUNT_OF(sizes); usual++)
        for (size_t step = 1; step < PGS_COUNT_OF(sizes); step++)
            check_pair(sized_call(_i, usual), sized_call(_i, usual + step));
}
END_TEST

START_TEST(different_roots_ops_and_types)
{
    for (size_t i = 0; i < PGS_COUNT_OF(sizes) * test_size; i++) {
        struct call usual = sized_call(_i, i / test_size), odd = usual;
        odd.root = 1;
        if (pgs_coll_fans_in(_i) || pgs_coll_fans_out(_i))
            check_pair(usual, odd);
        odd.root = usual.root;
        odd.op = i % 2 ? PGS_MAX : usual.op;
        odd.unit = i % 2 ? usual.unit : unit_of(MPI_FLOAT);
        if (pgs_coll_reduces(_i))
            check_pair(usual, odd);
    }
}
END_TEST

/* In the `v` forms a receiver may offer more room than is needed, but not less. */
START_TEST(a_block_that_does_not_fit)
{
    for (size_t size = 0; size < PGS_COUNT_OF(sizes); size++)
        for (int turn = 0; turn < test_size; turn++) {
            struct call usual = sized_call(PGS_ALLTOALLV, size), odd = usual;
            odd.units += turn % 2 ? 1 : -1;
            check_pair(usual, odd);
        }
}
END_TEST

static Suite *make_suite(void)
{
    Suite *suite = suite_create("mismatch");
    TCase *all = test_case(suite, "mismatch");
    tcase_add_loop_test(all, different_collectives, 0, PGS_COLLS);
    tcase_add_loop_test(all, different_sizes, PGS_BCAST, PGS_GATHERV);
    tcase_add_loop_test(all, different_sizes, PGS_SCAN, PGS_COLLS);
    tcase_add_loop_test(all, different_roots_ops_and_types, PGS_BCAST, PGS_COLLS);
    tcase_add_test(all, a_block_that_does_not_fit);
    return suite;
}

int main(void)
{
    return test_mpi_main(make_suite, MPI_THREAD_SINGLE);
}
