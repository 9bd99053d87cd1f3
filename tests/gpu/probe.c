/* Prints how many GPUs the machine's own driver has: 0 if there is no driver. */
#include <dlfcn.h>
#include <stdio.h>

#include "gpu/driver.h"

int main(void)
{
    int count = 0;
    void *driver = dlopen(PGS_DRIVER_LIBRARY, RTLD_NOW);
    if (driver && !dlsym(driver, "standin_read_log")) {
        __typeof__(&cuInit) init = dlsym(driver, "cuInit");
        __typeof__(&cuDeviceGetCount) get_count = dlsym(driver, "cuDeviceGetCount");
        if (init(0) != CUDA_SUCCESS || get_count(&count) != CUDA_SUCCESS)
            count = 0;
    }
    printf("%d\n", count);
    return 0;
}
