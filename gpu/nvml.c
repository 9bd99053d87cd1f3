/* Many toolkits come without nvml.h, so the four functions are declared here. */
#include "gpu/nvml.h"

#include <dlfcn.h>
#include <stdlib.h>

enum {
    NVML_SUCCESS = 0,
    NVML_P2P_STATUS_OK = 0,
    NVML_P2P_CAPS_INDEX_NVLINK = 2
};

struct pgs_nvml {
    int (*init)(void);
    int (*shutdown)(void);
    int (*device_at)(const char *pci_address, void **device);
    int (*peer_status)(void *a, void *b, int capability, int *status);
};

struct pgs_nvml *pgs_nvml_open(void)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
    struct pgs_nvml *nvml = library ? malloc(sizeof *nvml) : NULL;
    if (nvml) {
        nvml->init = dlsym(library, "nvmlInit_v2");
        nvml->shutdown = dlsym(library, "nvmlShutdown");
        nvml->device_at = dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2");
        nvml->peer_status = dlsym(library, "nvmlDeviceGetP2PStatus");
        if (nvml->init && nvml->shutdown && nvml->device_at && nvml->peer_status &&
            nvml->init() == NVML_SUCCESS)
            return nvml;
    }
    dlerror(); /* not an error that the program should find */
    free(nvml);
    return NULL;
}

void pgs_nvml_close(struct pgs_nvml *nvml)
{
    if (nvml)
        nvml->shutdown();
    free(nvml);
}

bool pgs_nvml_joined(const struct pgs_nvml *nvml, const char *a, const char *b)
{
    void *first = NULL;
    void *second = NULL;
    int status = -1;
    return nvml->device_at(a, &first) == NVML_SUCCESS &&
           nvml->device_at(b, &second) == NVML_SUCCESS &&
           nvml->peer_status(first, second, NVML_P2P_CAPS_INDEX_NVLINK, &status) == NVML_SUCCESS &&
           status == NVML_P2P_STATUS_OK;
}
