#include "tools/bench/api.h"

#include <dlfcn.h>
#include <stddef.h>

#define IMPORT(name) .name = MPI_##name,
const struct bench_api bench_pgshim_api = {BENCH_API(IMPORT)};

struct bench_api bench_host_api;

MPI_Status *const volatile bench_no_statuses = MPI_STATUSES_IGNORE;

static void *look_up(const char *name, const char **missing)
{
    void *function = dlsym(RTLD_DEFAULT, name);
    if (!function)
        *missing = name;
    return function;
}

const char *bench_host_api_load(void)
{
    const char *missing = NULL;
#define LOOK_UP(name) .name = (__typeof__(&MPI_##name))look_up("PMPI_" #name, &missing),
    bench_host_api = (struct bench_api){BENCH_API(LOOK_UP)};
    return missing;
}
