/* The routed collectives on device buffers, where they must be staged. Run with PGSHIM_NCCL=off or
 * on one GPU. --path and --ragged-path name the path under the staging. */
#include "tests/gpu/memories.h"

/* In the ragged and rooted forms a rank may have no data, so one rank's word is enough. */
static void check_staged(struct call call)
{
    call.path = expected_path(call.coll);
    uint64_t before = test_count(call_name(&call), NULL, "staged");
    call_check(&call);
    int staged = test_count(call_name(&call), NULL, "staged") > before;
    PMPI_Allreduce(MPI_IN_PLACE, &staged, 1, MPI_INT, MPI_SUM, call.comm);
    ck_assert(staged > 0 || pgs_coll_is_ragged(call.coll));
    ck_assert_int_eq(test_count(NULL, "nccl", NULL), 0);
}

static void check_both_ways(struct call call)
{
    for (int in_place = 0; in_place <= 1; in_place++, call.seed += UINT32_MAX) {
        call.in_place = in_place;
        call.root = (int)(call.seed % test_size);
        call.large = (call.seed + test_rank) % 3 == 0;
        check_staged(call);
    }
}

START_TEST(any_size)
{
    static const int sizes[] = {1, 9, 1000, 8193, 150001};
    for (size_t i = 0; i < PGS_COUNT_OF(sizes); i++)
        check_both_ways(device_call(_i, MPI_COMM_WORLD, sizes[i]));
}
END_TEST

START_TEST(holes_stay_untouched)
{
    for (int turn = 0; !pgs_coll_reduces(_i) && turn < SHAPES; turn++) {
        struct call call = device_call(_i, MPI_COMM_WORLD, (turn % 2 ? 2 : 800) * SHAPE_MULTIPLE);
        call.send_shape = (turn + test_rank) % SHAPES;
        call.recv_shape = (turn + 2 * test_rank + 1) % SHAPES;
        check_both_ways(call);
    }
}
END_TEST

START_TEST(each_kind_of_memory)
{
    const struct memory *kinds[] = {&device_memory, &heap_memory,   &managed_memory,
                                    &pool_memory,   &pinned_memory, &mpi_memory};
    const int count = PGS_COUNT_OF(kinds);
    for (int turn = 0; turn < count; turn++) {
        struct call call = device_call(_i, MPI_COMM_WORLD, turn % 2 ? 30 : 40000);
        call.path = expected_path(_i);
        call.send_memory = kinds[(turn + test_rank) % count];
        call.recv_memory = kinds[(turn + (turn < 3 ? 1 : 2) * test_rank + turn / 4) % count];
        call_check(&call);
    }
}
END_TEST

static void *allocate_on_next_device(size_t bytes)
{
    CUcontext own = NULL;
    DRIVER_OK(cuCtxGetCurrent, &own);
    device_use(test_rank + 1);
    void *buffer = device_alloc(ON_DEVICE, bytes);
    DRIVER_OK(cuCtxSetCurrent, own);
    return buffer;
}

START_TEST(two_devices_in_a_process)
{
    struct memory next_device = device_memory;
    next_device.allocate = allocate_on_next_device;
    for (int turn = 0; turn < 2; turn++) {
        struct call call = device_call(_i, MPI_COMM_WORLD, 50000);
        *(turn ? &call.send_memory : &call.recv_memory) = &next_device;
        check_staged(call);
    }
}
END_TEST

START_TEST(alone_in_a_communicator)
{
    struct call call = device_call(_i, MPI_COMM_SELF, 5000);
    call_check(&call);
}
END_TEST

START_TEST(the_current_context_is_left_alone)
{
    int *values = device_ints(100, test_rank);
    CUcontext own = NULL;
    CUcontext after = NULL;
    DRIVER_OK(cuCtxGetCurrent, &own);
    DRIVER_OK(cuCtxSetCurrent, NULL);
    ASSERT_PATH("MPI_Bcast", NULL, "staged", MPI_Bcast(values, 100, MPI_INT, 0, MPI_COMM_WORLD));
    DRIVER_OK(cuCtxGetCurrent, &after);
    ck_assert_ptr_null(after);
    DRIVER_OK(cuCtxSetCurrent, own);
    assert_ints(values, 100, 0);
    free_ints(values);
}
END_TEST

static Suite *make_suite(void)
{
    Suite *suite = suite_create("staged");
    tcase_add_loop_test(test_case(suite, "sizes"), any_size, PGS_BCAST, PGS_COLLS);
    tcase_add_loop_test(test_case(suite, "datatypes"), holes_stay_untouched, PGS_BCAST, PGS_COLLS);
    tcase_add_loop_test(test_case(suite, "memory"), each_kind_of_memory, PGS_BCAST, PGS_COLLS);
    TCase *contexts = test_case(suite, "contexts");
    tcase_add_loop_test(contexts, two_devices_in_a_process, PGS_BCAST, PGS_COLLS);
    tcase_add_loop_test(contexts, alone_in_a_communicator, PGS_BCAST, PGS_COLLS);
    tcase_add_test(contexts, the_current_context_is_left_alone);
    return suite;
}

int main(void)
{
    return test_gpu_main(make_suite);
}
