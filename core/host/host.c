#include "core/host/host.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MPICH_ABI "MPICH's ABI"
#define OPEN_MPI_ABI "Open MPI's ABI"
#define STANDARD_ABI "the MPI standard ABI"

#if defined(MPI_ABI_VERSION)
#define BUILT_ABI STANDARD_ABI
#elif defined(OPEN_MPI)
#define BUILT_ABI OPEN_MPI_ABI
#else
#define BUILT_ABI MPICH_ABI
#endif

struct pgs_host pgs_host;

static void *_Atomic host_handle;

struct search {
    const char *prefix;
    int skip;
    char path[4096];
};

static int match_library(struct dl_phdr_info *library, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    const char *slash = strrchr(library->dlpi_name, '/');
    const char *name = slash ? slash + 1 : library->dlpi_name;
    if (strncmp(name, search->prefix, strlen(search->prefix)) != 0 || search->skip-- > 0)
        return 0;
    snprintf(search->path, sizeof search->path, "%s", library->dlpi_name);
    return 1;
}

static bool is_among(void *symbol, void *const *symbols, size_t count)
{
    while (count > 0 && symbols[count - 1] != symbol)
        count--;
    return count > 0;
}

size_t pgs_loaded_symbols(const char *library_prefix, const char *name, void **symbols, size_t most)
{
    size_t count = 0;
    /* dlopen may not be called while the loader's list is being walked, hence one walk each. */
    for (int skip = 0; count < most; skip++) {
        struct search search = {.prefix = library_prefix, .skip = skip};
        if (!dl_iterate_phdr(match_library, &search))
            break;
        void *library = dlopen(*search.path ? search.path : NULL, RTLD_LAZY | RTLD_NOLOAD);
        void *symbol = library ? dlsym(library, name) : NULL;
        if (symbol && !is_among(symbol, symbols, count))
            symbols[count++] = symbol; /* the library stays open, so the symbol stays valid */
        else if (library)
            dlclose(library);
    }
    return count;
}

void *pgs_loaded_symbol(const char *library_prefix, const char *name)
{
    void *symbol = NULL;
    pgs_loaded_symbols(library_prefix, name, &symbol, 1);
    return symbol;
}

static void *open_host(struct pgs_error *error)
{
    void *init = dlsym(RTLD_DEFAULT, "PMPI_Init");
    if (!init)
        init = pgs_loaded_symbol("libmpi", "PMPI_Init");

    Dl_info where;
    void *handle = NULL;
    if (init && dladdr(init, &where)) {
        pgs_host.library = where.dli_fname;
        handle = dlopen(where.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    } else {
        pgs_host.library = PGS_HOST_LIBRARY;
        pgs_host.opened_here = true;
        /* On another machine than the one that built pgshim, the loader may find it by name. */
        if (access(pgs_host.library, F_OK) != 0 && strchr(pgs_host.library, '/'))
            pgs_host.library = strrchr(pgs_host.library, '/') + 1;
        handle = dlopen(pgs_host.library, RTLD_LAZY | RTLD_GLOBAL);
    }
    if (!handle) {
        const char *why = dlerror();
        pgs_fail(error, PGS_ERR_SYSTEM,
                 "cannot open the MPI library %s (%s); install the MPI that pgshim was built for",
                 pgs_host.library, why ? why : "it is not a shared library");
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

static bool check_abi(void *handle, struct pgs_error *error)
{
    const char *abi = MPICH_ABI;
    if (strstr(pgs_host.library, "libmpi_abi"))
        abi = STANDARD_ABI;
    else if (dlsym(handle, "ompi_mpi_comm_world"))
        abi = OPEN_MPI_ABI;
    return strcmp(abi, BUILT_ABI) == 0 ||
           pgs_fail(error, PGS_ERR_INVALID,
                    "this pgshim was built for " BUILT_ABI ", but the program uses %s (%s), which "
                    "has %s; build pgshim with that MPI's MPICC",
                    pgs_host.version, pgs_host.library, abi);
}

bool pgs_host_load(struct pgs_error *error)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (host_handle)
        return true;
    pthread_mutex_lock(&lock);
    void *handle = host_handle ? NULL : open_host(error);
    if (handle) {
        identify(handle);
        if (check_abi(handle, error))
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
    return symbol ? symbol : dlsym(handle, name);
}

void *pgs_host_next_symbol(const char *name)
{
    void *handle = require_host();
    void *symbol = dlsym(RTLD_NEXT, name);
    if (!symbol)
        symbol = dlsym(handle, name);
    return symbol ? symbol : pgs_loaded_symbol("libmpi", name); /* Fortran's, loaded privately */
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
