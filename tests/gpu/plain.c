/* An ordinary MPI program with device buffers, which knows nothing of pgshim. Its argument picks
 * what it does:
 *
 *   sum      the driver is loaded after MPI_Init, and after many collectives on the host
 *   lopsided the same, but only rank 0 ever loads it
 *   reset    resets the device before MPI_Finalize, as many programs do
 *   own      works in a context of its own making, and destroys that
 *   session  uses only a Session, where the MPI has them
 *   idle     starts the driver but uses host memory, and checks that no context exists
 *   query    prints what MPIX_Query_cuda_support says before MPI_Init */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/gpu/device.h"
#include "tests/support/mpi_suite.h"

#define COUNT 100000

static int values[COUNT];

static void sum(enum device_kind kind, MPI_Comm comm)
{
    int *buffer = device_alloc(kind, sizeof values);
    for (int i = 0; i < COUNT; i++)
        values[i] = i;
    if (kind == ON_HOST)
        memcpy(buffer, values, sizeof values);
    else
        device_copy(buffer, values, sizeof values);
    MPI_Allreduce(MPI_IN_PLACE, buffer, COUNT, MPI_INT, MPI_SUM, comm);
    if (kind == ON_HOST)
        memcpy(values, buffer, sizeof values);
    else
        device_copy(values, buffer, sizeof values);
    for (int i = 0; i < COUNT; i++)
        ck_assert_int_eq(values[i], i * test_size);
    device_free(kind, buffer);
}

static void sum_late(bool lopsided)
{
    for (int call = 0; call < 20; call++)
        sum(ON_HOST, MPI_COMM_WORLD);
    bool on_device = !lopsided || test_rank == 0;
    if (on_device)
        device_use(test_rank);
    for (int call = 0; call < 20; call++)
        sum(on_device ? ON_DEVICE : ON_HOST, MPI_COMM_WORLD);
}

static void sum_in_own_context(void)
{
    CUcontext context = device_new_context(test_rank);
    sum(ON_DEVICE, MPI_COMM_WORLD);
    DRIVER_OK(cuCtxDestroy, context);
}

static void check_that_no_context_exists(void)
{
    for (int device = device_count() - 1; device >= 0; device--) {
        unsigned flags = 0;
        int active = 1;
        DRIVER_OK(cuDevicePrimaryCtxGetState, device, &flags, &active);
        ck_assert(!active);
    }
    CUcontext current = NULL;
    DRIVER_OK(cuCtxGetCurrent, &current);
    ck_assert_ptr_null(current);
}

static int sum_in_session(void)
{
#if MPI_VERSION >= 4
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "plain", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &test_rank);
    MPI_Comm_size(comm, &test_size);
    device_use(test_rank);
    sum(ON_DEVICE, comm);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
#else
    puts("this MPI has no Sessions");
#endif
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    const char *what = argc > 1 ? argv[1] : "sum";
    if (strcmp(what, "query") == 0) {
        int (*query)(void) = dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support");
        return printf("CUDA support: %d\n", query()) < 0;
    }
    if (strcmp(what, "session") == 0)
        return sum_in_session();
    MPI_Init(&argc, &argv);
    test_mpi_join();
    if (strcmp(what, "idle") == 0) {
        sum(ON_HOST, MPI_COMM_WORLD);
        check_that_no_context_exists(); /* this starts the driver */
        sum(ON_HOST, MPI_COMM_WORLD);
        check_that_no_context_exists();
    } else if (strcmp(what, "own") == 0) {
        sum_in_own_context();
    } else {
        sum_late(strcmp(what, "lopsided") == 0);
    }
    if (strcmp(what, "reset") == 0)
        DRIVER_OK(cuDevicePrimaryCtxReset, test_rank % device_count());
    MPI_Finalize();
    return EXIT_SUCCESS;
}
