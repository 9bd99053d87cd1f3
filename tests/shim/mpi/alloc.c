/* Whose memory MPI_Alloc_mem returns. --shared says that PGSHIM_SHARED_ALLOC_MEM is set. */
#include <string.h>

#include "tests/support/mpi_suite.h"

#define BYTES (1 << 20)

static int *allocate(const char *shared, const char *other_key)
{
    MPI_Info hints = MPI_INFO_NULL;
    if (shared || other_key)
        MPI_Info_create(&hints);
    if (shared)
        MPI_Info_set(hints, "pgshim_shared", shared);
    if (other_key)
        MPI_Info_set(hints, other_key, "64");
    int *memory;
    ck_assert_int_eq(MPI_Alloc_mem(BYTES, hints, &memory), MPI_SUCCESS);
    if (hints != MPI_INFO_NULL)
        MPI_Info_free(&hints);
    return memory;
}

/* Only shared memory is reduced in place, and only the host's may go back to the host itself. */
static void expect(bool shared, int *memory)
{
    const int count = BYTES / sizeof *memory;
    for (int i = 0; i < count; i++)
        memory[i] = i;
    uint64_t before = test_count("MPI_Allreduce", "shm", "direct");
    ASSERT_PATH("MPI_Allreduce", "shm", NULL,
                MPI_Allreduce(MPI_IN_PLACE, memory, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
    ck_assert_uint_eq(test_count("MPI_Allreduce", "shm", "direct") - before, shared);
    for (int i = 0; i < count; i++)
        ck_assert_int_eq(memory[i], (long)i * test_size);
    ck_assert_int_eq((shared ? MPI_Free_mem : PMPI_Free_mem)(memory), MPI_SUCCESS);
}

START_TEST(without_the_key_the_setting_decides)
{
    expect(test_option("shared"), allocate(NULL, NULL));
    expect(test_option("shared"), allocate("perhaps", NULL));
}
END_TEST

START_TEST(the_key_overrides_the_setting)
{
    expect(true, allocate("true", NULL));
    expect(true, allocate("Yes", NULL));
    expect(false, allocate("false", NULL));
}
END_TEST

START_TEST(other_hints_are_for_the_host)
{
    expect(false, allocate(NULL, "mpi_minimum_memory_alignment"));
    expect(false, allocate("true", "mpi_minimum_memory_alignment"));
}
END_TEST

static Suite *make_suite(void)
{
    Suite *suite = suite_create("alloc");
    TCase *all = test_case(suite, "alloc");
    tcase_add_test(all, without_the_key_the_setting_decides);
    tcase_add_test(all, the_key_overrides_the_setting);
    tcase_add_test(all, other_hints_are_for_the_host);
    return suite;
}

int main(void)
{
    return test_mpi_main(make_suite, MPI_THREAD_SINGLE);
}
