#include "gpu/driver.h"

#include <dlfcn.h>

struct pgs_driver pgs_driver;

const char *pgs_driver_bind(void *library)
{
    const char *missing = NULL;
#define BIND(name)                                                  \
    if (!(pgs_driver.name = dlsym(library, PGS_SYMBOL_NAME(name)))) \
        missing = PGS_SYMBOL_NAME(name);
    PGS_DRIVER_FUNCTIONS(BIND)
#undef BIND
    pgs_driver.cuCtxSetFlags = dlsym(library, "cuCtxSetFlags");
    return missing;
}

bool pgs_driver_ok(CUresult result, const char *function, struct pgs_error *error)
{
    if (PGS_LIKELY(result == CUDA_SUCCESS))
        return true;
    if (!error)
        return false;
    const char *name = NULL;
    if (pgs_driver.cuGetErrorName(result, &name) != CUDA_SUCCESS)
        name = "an unknown CUDA error";
    return pgs_fail(error, PGS_ERR_DEVICE, "%s failed with %s (%d)", function, name, (int)result);
}
