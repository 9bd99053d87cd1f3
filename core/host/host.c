#include "core/host/host.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct pgs_host pgs_host;

static void *_Atomic host_handle;

/* The object stays open, so that the symbols found in it stay valid. */
static void *open_object(const struct pgs_object *object)
{
    return dlopen(*object->path ? object->path : NULL, RTLD_LAZY | RTLD_NOLOAD);
}

size_t pgs_loaded_symbols(const char *name, void **symbols, size_t most)
{
    size_t count = 0;
    struct pgs_object owner;
    for (size_t from = 0; count < most && pgs_object_defining(name, from, &owner);
         from = owner.order + 1)
        if (open_object(&owner))
            symbols[count++] = pgs_object_symbol(&owner, name);
    return count;
}

/* After a move to another machine, the loader may know where the configured MPI is. */
static bool open_configured_mpi(void)
{
    return dlopen(PGS_HOST_LIBRARY, RTLD_LAZY | RTLD_GLOBAL) ||
           dlopen(basename(PGS_HOST_LIBRARY), RTLD_LAZY | RTLD_GLOBAL);
}

static void *open_host(struct pgs_object *host, struct pgs_error *error)
{
    pgs_host.library = PGS_HOST_LIBRARY;
    bool found = pgs_find_host(host) || (open_configured_mpi() && pgs_find_host(host));
    if (found)
        pgs_host.library = pgs_object_name(host);
    void *handle = found ? open_object(host) : NULL;
    if (!handle) {
        const char *why = dlerror();
        pgs_fail(error, PGS_ERR_SYSTEM,
                 "cannot open the MPI library %s (%s); install the MPI that pgshim was built for",
                 pgs_host.library, why ? why : "it is not an MPI");
    }
    return handle;
}

static void identify(void *handle)
{
    static const struct {
        const char *mark, *name;
        enum pgs_host_family family;
    } families[] = {
        {"Intel(R) MPI", "Intel MPI", PGS_HOST_INTEL},
        {"Open MPI", "Open MPI", PGS_HOST_OPEN_MPI},
        {"MPICH", "MPICH", PGS_HOST_MPICH},
        {"MVAPICH Version", "MVAPICH", PGS_HOST_MPICH}, /* 3 and 4 are built on MPICH 3 and 4 */
    };
    /* As long as the longest that any ABI allows, since the host's is not yet known. */
    static char text[8192];
    int length = 0;
    int (*get_version)(char *, int *) = dlsym(handle, "PMPI_Get_library_version");
    if (get_version)
        get_version(text, &length);

    pgs_host.family = PGS_HOST_OTHER;
    snprintf(pgs_host.version, sizeof pgs_host.version, "%.*s", (int)strcspn(text, "\n"), text);
    for (size_t i = 0; i < PGS_COUNT_OF(families); i++) {
        if (strncmp(text, families[i].mark, strlen(families[i].mark)) != 0)
            continue;
        char *number = text + strcspn(text, "0123456789");
        pgs_host.family = families[i].family;
        snprintf(pgs_host.version, sizeof pgs_host.version, "%s %.*s", families[i].name,
                 (int)strcspn(number, ", \t\n"), number);
        pgs_host.major = (int)strtol(number, &number, 10);
        pgs_host.minor = *number == '.' ? (int)strtol(number + 1, NULL, 10) : 0;
    }
}

static bool check_abi(enum pgs_abi abi, struct pgs_error *error)
{
    static const char *const titles[] = {
        [PGS_ABI_UNKNOWN] = "an ABI that pgshim does not know",
        [PGS_ABI_MPICH] = "MPICH's ABI",
        [PGS_ABI_OPEN_MPI] = "Open MPI's ABI",
        [PGS_ABI_STANDARD] = "the MPI standard ABI",
    };
    return abi == pgs_built_abi ||
           pgs_fail(error, PGS_ERR_INVALID,
                    "this pgshim was built for %s, but the program uses %s (%s), which has %s%s",
                    titles[pgs_built_abi], pgs_host.version, pgs_host.library, titles[abi],
                    abi == PGS_ABI_UNKNOWN ? "" : "; build pgshim with that MPI's MPICC");
}

bool pgs_host_load(struct pgs_error *error)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (host_handle)
        return true;
    pthread_mutex_lock(&lock);
    struct pgs_object host;
    void *handle = host_handle ? NULL : open_host(&host, error);
    if (handle) {
        identify(handle);
        if (check_abi(pgs_abi_of(&host), error))
            host_handle = handle;
    }
    pthread_mutex_unlock(&lock);
    return host_handle != NULL;
}

/* A call that the program makes cannot go anywhere without a host. */
static void *require_host(void)
{
    struct pgs_error error;
    if (!pgs_host_load(&error)) {
        pgs_say("%s", error.text);
        _exit(EXIT_FAILURE);
    }
    return host_handle;
}

void *pgs_host_symbol(const char *name)
{
    void *handle = require_host();
    /* A program that names one of the host's variables holds the live copy itself. */
    void *symbol = strncmp(name, "ompi_", 5) == 0 ? dlsym(RTLD_DEFAULT, name) : NULL;
    return symbol ? symbol : pgs_object_original(dlsym(handle, name));
}

void *pgs_host_next_symbol(const char *name)
{
    require_host();
    return pgs_next_symbol(name);
}

void *pgs_host_bind(void *_Atomic *cache, const char *name, void *(*find)(const char *))
{
    void *symbol = find(name);
    if (!symbol) {
        pgs_say("%s (%s) has no %s", pgs_host.version, pgs_host.library, name);
        _exit(EXIT_FAILURE);
    }
    atomic_store_explicit(cache, symbol, memory_order_release);
    return symbol;
}

int pgs_copy_no_attribute(MPI_Comm comm, int keyval, void *extra, void *in, void *out, int *copied)
{
    (void)comm;
    (void)keyval;
    (void)extra;
    (void)in;
    (void)out;
    *copied = 0;
    return MPI_SUCCESS;
}

bool pgs_host_ok(int code, const char *what, struct pgs_error *error)
{
    if (code == MPI_SUCCESS)
        return true;
    char text[2048] = ""; /* a newer host may write more than this header's MPI_MAX_ERROR_STRING */
    int length = 0;
    PMPI(Error_string)(code, text, &length);
    pgs_fail(error, PGS_ERR_HOST, "%s: %s", what, text);
    error->host_code = code;
    return false;
}
