/* cudaMemset and cudaMemcpy between device buffers return early, but a program may call MPI next.
 */
#include <stdlib.h>
#include <string.h>

#include "tests/gpu/memories.h"

#define BYTES (4 * PGS_MIB)

/* Pool memory comes last, since it changes the context for all memory. */
static const enum device_kind kinds[] = {ON_DEVICE, IN_POOL};

static void assert_bytes(const unsigned char *bytes, size_t count, int value)
{
    for (size_t i = 0; i < count; i++)
        ck_assert_msg(bytes[i] == value, "byte %zu is %d, not %d", i, bytes[i], value);
}

static void pass_to_self(const void *from, int count, MPI_Datatype type, void *to, size_t bytes)
{
    ASSERT_PATH("MPI_Sendrecv", NULL, "staged",
                MPI_Sendrecv(from, count, type, 0, 0, to, (int)bytes, MPI_BYTE, 0, 0, MPI_COMM_SELF,
                             MPI_STATUS_IGNORE));
}

START_TEST(every_allocation_of_a_datatype)
{
    unsigned char *seen = test_alloc(3 * BYTES);
    void *pieces[3];
    MPI_Aint places[3];
    for (int i = 0; i < 3; i++)
        MPI_Get_address(pieces[i] = device_alloc(ON_DEVICE, BYTES), &places[i]);
    const void *base = _i ? pieces[0] : MPI_BOTTOM;
    for (int i = 2; i >= 0 && _i; i--)
        places[i] -= places[0];
    MPI_Datatype all;
    MPI_Type_create_hindexed_block(3, BYTES, places, MPI_BYTE, &all);
    MPI_Type_commit(&all);
    for (int i = 0; i < 3; i++) {
        DRIVER_OK(cuMemsetD8, (uintptr_t)pieces[i], 7, BYTES);
        pass_to_self(base, 1, all, seen, 3 * BYTES);
        assert_bytes(seen + i * BYTES, BYTES, 7);
    }
    MPI_Type_free(&all);
    for (int i = 0; i < 3; i++)
        device_free(ON_DEVICE, pieces[i]);
    free(seen);
}
END_TEST

START_TEST(each_kind_of_memory)
{
    unsigned char *seen = test_alloc(BYTES);
    void *buffer = device_alloc(kinds[_i], BYTES);
    void *other = device_alloc(ON_DEVICE, BYTES);
    DRIVER_OK(cuMemsetD8, (uintptr_t)buffer, 1, BYTES); /* before MPI has seen the buffer */
    pass_to_self(buffer, BYTES, MPI_BYTE, seen, BYTES);
    assert_bytes(seen, BYTES, 1);

    device_copy(other, memset(seen, 2, BYTES), BYTES);
    DRIVER_OK(cuMemcpyDtoD, (uintptr_t)buffer, (uintptr_t)other, BYTES);
    MPI_Allreduce(buffer, seen, BYTES, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
    assert_bytes(seen, BYTES, 2);

    /* Nor may it land on top of what is received. */
    DRIVER_OK(cuMemsetD8, (uintptr_t)buffer, 3, BYTES);
    pass_to_self(memset(seen, 4, BYTES), BYTES, MPI_BYTE, buffer, BYTES);
    DRIVER_OK(cuMemcpyDtoH, seen, (uintptr_t)buffer, BYTES);
    assert_bytes(seen, BYTES, 4);
    device_free(kinds[_i], buffer);
    device_free(ON_DEVICE, other);
    free(seen);
}
END_TEST

static Suite *make_suite(void)
{
    Suite *suite = suite_create("memops");
    tcase_add_loop_test(test_case(suite, "datatype"), every_allocation_of_a_datatype, 0, 2);
    tcase_add_loop_test(test_case(suite, "kinds"), each_kind_of_memory, 0, PGS_COUNT_OF(kinds));
    return suite;
}

int main(void)
{
    return test_gpu_main(make_suite);
}
