/* Device memory for tests, through whichever libcuda.so.1 the loader finds: a real driver or the
 * stand-in. It is opened by the first of these calls, so usually after MPI_Init. A failure of the
 * driver fails the test. */
#ifndef PGS_TESTS_GPU_DEVICE_H
#define PGS_TESTS_GPU_DEVICE_H

#include <cuda.h>

#include "gpu/driver.h"
#include "tests/gpu/standin/standin.h"

/* Any function of the driver, by its versioned symbol: DRIVER(cuInit)(0). */
void *device_symbol(const char *name);
#define DRIVER(function) ((__typeof__(&function))device_symbol(PGS_SYMBOL_NAME(function)))

/* Calls one, which must succeed. */
void device_check(CUresult result, const char *function);
#define DRIVER_OK(function, ...) device_check(DRIVER(function)(__VA_ARGS__), #function)

int device_count(void);

/* Makes the primary context of device `ordinal` modulo the count current on this thread. */
void device_use(int ordinal);

/* Likewise, with a context of the program's own making. */
CUcontext device_new_context(int ordinal);

enum device_kind {
    ON_HOST,
    ON_DEVICE,
    IN_MANAGED,
    IN_POOL, /* belongs to no context */
    IN_PINNED
};

void *device_alloc(enum device_kind kind, size_t bytes);
void device_free(enum device_kind kind, void *memory);

/* Between any two kinds, on a stream of its own that waits for no other. Finished on return. */
void device_copy(void *to, const void *from, size_t bytes);

/* Whether the driver is the stand-in; only then do the functions below work. See standin.h. */
bool device_is_standin(void);
struct standin_log device_log(void);
void device_fail(const char *function, size_t nth);
const char *device_failed(void);

#endif
