/* The kinds of device.h as memories for tests/shim/mpi/call.h, and the main of a GPU suite. */
#ifndef PGS_TESTS_GPU_MEMORIES_H
#define PGS_TESTS_GPU_MEMORIES_H

#include "tests/gpu/device.h"
#include "tests/shim/mpi/call.h"

extern const struct memory device_memory, managed_memory, pool_memory, pinned_memory;

/* call_of, on device buffers and with any path. */
struct call device_call(enum pgs_coll coll, MPI_Comm comm, int units);

/* Starts MPI and only then loads the driver. Rank r uses device r, or --device. */
int test_gpu_main(Suite *(*make)(void));

/* A copy of WORLD that returns errors, and knows nothing yet of its members' GPUs. */
MPI_Comm fresh_comm(void);

/* A device buffer of `count` ints, of which element i is first + i. */
int *device_ints(int count, int first);
void assert_ints(const int *buffer, int count, int first);
void free_ints(int *buffer);

#endif
