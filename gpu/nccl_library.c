#include "gpu/nccl_library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>

#include "core/settings/settings.h"

#define LIBRARY "libnccl.so.2"

struct pgs_nccl pgs_nccl;

static struct pgs_error load_error;

/* The setting names the file, its directory, or a prefix such as site-packages/nvidia/nccl. */
static void *open_library(const char *setting)
{
    char path[PGS_SETTING_TEXT + sizeof "/lib/" LIBRARY];
    struct stat status;
    if (stat(setting, &status) != 0 || !S_ISDIR(status.st_mode))
        return dlopen(*setting ? setting : LIBRARY, RTLD_NOW | RTLD_LOCAL);
    snprintf(path, sizeof path, "%s/lib/" LIBRARY, setting);
    if (stat(path, &status) != 0)
        snprintf(path, sizeof path, "%s/" LIBRARY, setting);
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

static void load(void)
{
    void *library = open_library(pgs_settings.nccl_library);
    if (!library) {
        pgs_fail(&load_error, PGS_ERR_DEVICE, "%s; set PGSHIM_NCCL_LIBRARY to where " LIBRARY " is",
                 dlerror());
        return;
    }
    const char *missing = NULL;
#define BIND(name)                                \
    if (!(pgs_nccl.name = dlsym(library, #name))) \
        missing = #name;
    PGS_NCCL_FUNCTIONS(BIND)
#undef BIND
    if (missing)
        pgs_fail(&load_error, PGS_ERR_DEVICE, LIBRARY " lacks %s: NCCL 2.14 or later is needed",
                 missing);
}

bool pgs_nccl_load(struct pgs_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (load_error.code)
        *error = load_error;
    return !load_error.code;
}

bool pgs_nccl_ok(ncclResult_t result, const char *what, struct pgs_error *error)
{
    if (result == ncclSuccess || result == ncclInProgress)
        return true;
    const char *detail = pgs_nccl.ncclGetLastError(NULL);
    return pgs_fail(error, PGS_ERR_DEVICE, "%s failed: %s (%s)", what,
                    pgs_nccl.ncclGetErrorString(result),
                    detail && *detail ? detail : "NCCL_DEBUG=WARN tells more");
}
