/* Device memory in the calls that cannot take it. Rank 0 has the device buffer; --file names a
 * file to write. */
#include <stdlib.h>

#include "tests/gpu/memories.h"

static void assert_refused(int code, const char *name)
{
    int error_class = MPI_SUCCESS;
    ck_assert_msg(code != MPI_SUCCESS, "%s took device memory", name);
    MPI_Error_class(code, &error_class);
    ck_assert_int_eq(error_class, MPI_ERR_BUFFER);
}

#define REFUSED(name, ...) assert_refused(name(__VA_ARGS__), #name)

START_TEST(one_sided_access)
{
    int *on_device = device_ints(4, 0);
    int *managed = device_alloc(IN_MANAGED, sizeof *managed);
    int *window_memory = NULL;
    int word = 0;
    MPI_Win win;
    MPI_Request request;
    MPI_Win_allocate(4 * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window_memory,
                     &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Win_fence(0, win);
    REFUSED(MPI_Put, on_device, 4, MPI_INT, 0, 0, 4, MPI_INT, win);
    REFUSED(MPI_Get, on_device, 4, MPI_INT, 0, 0, 4, MPI_INT, win);
    REFUSED(MPI_Accumulate, on_device, 4, MPI_INT, 0, 0, 4, MPI_INT, MPI_SUM, win);
    REFUSED(MPI_Rget, on_device, 4, MPI_INT, 0, 0, 4, MPI_INT, win, &request);
    REFUSED(MPI_Fetch_and_op, &word, on_device, MPI_INT, 0, 0, MPI_SUM, win);
    REFUSED(MPI_Compare_and_swap, &word, on_device, &word, MPI_INT, 0, 0, win);
    *managed = 42;
    ck_assert_int_eq(MPI_Put(managed, 1, MPI_INT, test_rank, 0, 1, MPI_INT, win), MPI_SUCCESS);
    MPI_Win_fence(0, win);
    ck_assert_int_eq(*window_memory, 42);
    MPI_Win_free(&win);
    device_free(IN_MANAGED, managed);
    free_ints(on_device);
}
END_TEST

START_TEST(a_window_on_the_device)
{
    MPI_Comm comm = fresh_comm();
    int *on_device = device_ints(4, 0);
    int on_host[4];
    MPI_Win win;
    int code = MPI_Win_create(test_rank ? on_host : on_device, sizeof on_host, 1, MPI_INFO_NULL,
                              comm, &win);
    if (test_rank == 0)
        assert_refused(code, "MPI_Win_create");
    MPI_Win_free(&win);
    MPI_Comm_free(&comm);
    free_ints(on_device);
}
END_TEST

START_TEST(files)
{
    int *on_device = device_ints(4, 0);
    int on_host[4] = {0};
    MPI_File file;
    MPI_Request request;
    MPI_Status status;
    ck_assert_int_eq(MPI_File_open(MPI_COMM_WORLD, test_option("file"),
                                   MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file),
                     MPI_SUCCESS);
    REFUSED(MPI_File_write, file, on_device, 4, MPI_INT, &status);
    REFUSED(MPI_File_read_at, file, 0, on_device, 4, MPI_INT, &status);
    REFUSED(MPI_File_iwrite, file, on_device, 4, MPI_INT, &request);
    if (test_rank == 0)
        REFUSED(MPI_File_write_all, file, on_device, 4, MPI_INT, &status);
    else
        ck_assert_int_eq(MPI_File_write_all(file, on_host, 4, MPI_INT, &status), MPI_SUCCESS);
    REFUSED(MPI_File_write_all_begin, file, on_device, 4, MPI_INT);
    ck_assert_int_eq(MPI_File_write_all_end(file, on_device, &status), MPI_SUCCESS);
    MPI_File_close(&file);
    free_ints(on_device);
}
END_TEST

START_TEST(space_for_buffered_sends)
{
    int *on_device = device_ints(1000, 0);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    REFUSED(MPI_Buffer_attach, on_device, 4000);
#if MPI_VERSION >= 4
    REFUSED(MPI_Buffer_attach_c, on_device, 4000);
#endif
#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    REFUSED(MPI_Session_attach_buffer, session, on_device, 4000);
    MPI_Session_finalize(&session);
    REFUSED(MPI_Comm_attach_buffer, MPI_COMM_WORLD, on_device, 4000);
#endif
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    free_ints(on_device);
}
END_TEST

#if MPI_VERSION >= 4
START_TEST(partitioned_messages)
{
    MPI_Comm comm = fresh_comm();
    int *on_device = device_ints(4, 0);
    MPI_Request request;
    REFUSED(MPI_Psend_init, on_device, 2, 2, MPI_INT, 0, 0, comm, MPI_INFO_NULL, &request);
    REFUSED(MPI_Precv_init, on_device, 2, 2, MPI_INT, 0, 0, comm, MPI_INFO_NULL, &request);
    MPI_Comm_free(&comm);
    free_ints(on_device);
}
END_TEST
#endif

static Suite *make_suite(void)
{
    Suite *suite = suite_create("refused");
    TCase *tests = test_case(suite, "refused");
    tcase_add_test(tests, one_sided_access);
    tcase_add_test(tests, a_window_on_the_device);
    tcase_add_test(tests, files);
    tcase_add_test(tests, space_for_buffered_sends);
#if MPI_VERSION >= 4
    tcase_add_test(tests, partitioned_messages);
#endif
    return suite;
}

int main(void)
{
    return test_gpu_main(make_suite);
}
