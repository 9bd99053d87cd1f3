#include "tests/gpu/memories.h"

#include <stdlib.h>

#define MEMORY(name, kind)                                                                    \
    static void *allocate_##name(size_t bytes)                                                \
    {                                                                                         \
        return device_alloc(kind, bytes);                                                     \
    }                                                                                         \
    static void release_##name(void *buffer)                                                  \
    {                                                                                         \
        device_free(kind, buffer);                                                            \
    }                                                                                         \
    const struct memory name##_memory = {#name, allocate_##name, release_##name, device_copy, \
                                         device_copy};

MEMORY(device, ON_DEVICE)
MEMORY(managed, IN_MANAGED)
MEMORY(pool, IN_POOL)
MEMORY(pinned, IN_PINNED)

struct call device_call(enum pgs_coll coll, MPI_Comm comm, int units)
{
    struct call call = call_of(coll, comm, units);
    call.send_memory = call.recv_memory = &device_memory;
    call.path = NULL;
    return call;
}

int test_gpu_main(Suite *(*make)(void))
{
    int provided = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    test_mpi_join();
    device_use((int)test_number("device", test_rank));
    int status = test_run(make());
    MPI_Finalize();
    if (device_is_standin()) {
        struct standin_log log = device_log();
        ck_assert_msg(log.streams + log.events + log.pinned + log.nccl_comms == 0,
                      "left behind: %zu streams, %zu events, %zu pinned bytes, %zu communicators",
                      log.streams, log.events, log.pinned, log.nccl_comms);
    }
    return status;
}

MPI_Comm fresh_comm(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    return comm;
}

int *device_ints(int count, int first)
{
    size_t bytes = count * sizeof(int);
    int *values = test_alloc(bytes);
    for (int i = 0; i < count; i++)
        values[i] = first + i;
    int *buffer = device_alloc(ON_DEVICE, bytes);
    device_copy(buffer, values, bytes);
    free(values);
    return buffer;
}

void assert_ints(const int *buffer, int count, int first)
{
    int *values = test_alloc(count * sizeof(int));
    device_copy(values, buffer, count * sizeof(int));
    for (int i = 0; i < count; i++)
        ck_assert_msg(values[i] == first + i, "element %d of %d is %d, not %d", i, count, values[i],
                      first + i);
    free(values);
}

void free_ints(int *buffer)
{
    device_free(ON_DEVICE, buffer);
}
