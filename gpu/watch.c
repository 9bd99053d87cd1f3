/* Notices the CUDA driver, which a program may load at any time, at next to no cost until then.
 *
 * The loader appends each library to a list, so nothing new has come while the last entry's l_next
 * is NULL. pgs_gpu_tripwire points at that word. The entry must then never be freed, so its library
 * is held open for good; where that could change what the program does, the tripwire stays tripped
 * and each call compares the loader's count of loads instead. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "core/settings/settings.h"
#include "gpu/driver.h"
#include "gpu/gpu.h"

static void *const volatile tripped = (void *)&tripped;
static void *const volatile never_tripped = NULL;

void *const volatile *_Atomic pgs_gpu_tripwire = &tripped;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool driver_bound;     /* its release publishes pgs_driver */
static atomic_ullong loads_examined; /* 0 before the first look */

static int read_load_count(struct dl_phdr_info *library, size_t size, void *count)
{
    (void)size;
    *(unsigned long long *)count = library->dlpi_adds;
    return 1;
}

static int read_name(struct dl_phdr_info *library, size_t size, void *name)
{
    (void)size;
    snprintf(name, PATH_MAX, "%s", library->dlpi_name);
    return 0;
}

/* A program may unload a plug-in of its own, rebuild it and expect to load the new code. It does
 * not do that to the system's libraries, its MPI's or Python's. */
static bool may_stay_loaded(const char *path)
{
    static const char *const installed[] = {"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/"};
    for (size_t i = 0; i < PGS_COUNT_OF(installed); i++)
        if (strncmp(path, installed[i], strlen(installed[i])) == 0)
            return true;
    const char *host = pgs_host.library;
    const char *slash = host ? strrchr(host, '/') : NULL;
    return strstr(path, "/lib/python") ||
           (slash && strncmp(path, host, (size_t)(slash - host) + 1) == 0);
}

/* The word that the next load will set, or `tripped`. At the first look the last library came with
 * the program or with MPI_Init. */
static void *const volatile *find_tripwire(bool first_look)
{
    char path[PATH_MAX];
    dl_iterate_phdr(read_name, path);
    if (!first_look && !may_stay_loaded(path))
        return &tripped;
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    struct link_map *entry = NULL;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &entry) != 0)
        return &tripped;
    return (void *const volatile *)&entry->l_next;
}

/* Returns where the tripwire should point from now on. */
static void *const volatile *examine_libraries(bool first_look)
{
    /* In this order, a driver that arrives in between trips the wire. */
    void *const volatile *wire = find_tripwire(first_look);
    void *library = dlopen(PGS_DRIVER_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
    if (!library) {
        dlerror(); /* not an error that the program should find */
        return wire;
    }
    const char *missing = pgs_driver_bind(library);
    if (missing) {
        pgs_say("the CUDA driver lacks %s, so device buffers go to the host MPI as they are; "
                "update to a driver for CUDA 12 or later",
                missing);
        return &never_tripped;
    }
    atomic_store_explicit(&driver_bound, true, memory_order_release);
    return &tripped;
}

bool pgs_gpu_look_for_driver(void)
{
    if (pgs_settings.disable) {
        pgs_gpu_tripwire = &never_tripped;
        return false;
    }
    if (atomic_load_explicit(&driver_bound, memory_order_acquire))
        return true;
    unsigned long long loads = 0;
    dl_iterate_phdr(read_load_count, &loads);
    if (loads != atomic_load(&loads_examined)) {
        pthread_mutex_lock(&lock);
        if (!driver_bound && pgs_gpu_tripwire != &never_tripped) {
            int programs_errno = errno;
            pgs_gpu_tripwire = examine_libraries(loads_examined == 0);
            errno = programs_errno;
            loads_examined = loads;
        }
        pthread_mutex_unlock(&lock);
    }
    return driver_bound;
}
