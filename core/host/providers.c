#include "core/host/providers.h"

#include <dlfcn.h>
#include <mpi.h>
#include <string.h>

/* Part of every MPI since version 3. Stubs lack it, and tools that wrap PMPI_Init leave it be. */
#define MARK_OF_A_HOST "PMPI_Get_library_version"

#if defined(MPI_ABI_VERSION)
const enum pgs_abi pgs_built_abi = PGS_ABI_STANDARD;
#elif defined(OPEN_MPI)
const enum pgs_abi pgs_built_abi = PGS_ABI_OPEN_MPI;
#else
const enum pgs_abi pgs_built_abi = PGS_ABI_MPICH;
#endif

bool pgs_find_host(struct pgs_object *host)
{
    return pgs_object_defining(MARK_OF_A_HOST, 0, host);
}

/* The two symbols are ones that the ABI's mpi.h puts into programs, so no vendor can drop them. */
enum pgs_abi pgs_abi_of(const struct pgs_object *host)
{
    if (strstr(basename(host->path), "libmpi_abi"))
        return PGS_ABI_STANDARD;
    if (pgs_object_symbol(host, "ompi_mpi_comm_world"))
        return PGS_ABI_OPEN_MPI;
    return pgs_object_symbol(host, "MPIR_Dup_fn") ? PGS_ABI_MPICH : PGS_ABI_UNKNOWN;
}

static bool is_or_needs_host(const struct pgs_object *object)
{
    struct pgs_object host;
    struct pgs_object its_own;
    return pgs_find_host(&host) && pgs_object_defining_for(object, MARK_OF_A_HOST, &its_own) &&
           its_own.order == host.order;
}

bool pgs_is_host_library(const struct pgs_object *object)
{
    static const char *const marks[] = {MARK_OF_A_HOST, "pmpi_init_", "pmpi_init_f08_",
                                        "pmpir_init_f08_"};
    for (size_t i = 0; i < PGS_COUNT_OF(marks); i++)
        if (pgs_object_symbol(object, marks[i]))
            return is_or_needs_host(object);
    return false;
}

/* A tool has some way to reach the host. If that is only dlsym, it could be a large library with a
 * stub inside, and is taken for one if it even answers what the rank is. */
bool pgs_is_stub(const struct pgs_object *object)
{
    if (pgs_object_symbol(object, MARK_OF_A_HOST))
        return !is_or_needs_host(object);
    if (pgs_object_imports(object, "PMPI_*") || pgs_object_imports(object, "pmpi*") ||
        is_or_needs_host(object))
        return false;
    return !pgs_object_imports(object, "dlsym") || pgs_object_symbol(object, "MPI_Comm_rank") ||
           pgs_object_symbol(object, "mpi_comm_rank_");
}

bool pgs_is_in_stub(const void *function)
{
    struct pgs_object object;
    return function && pgs_object_at(function, &object) && pgs_is_stub(&object);
}

const struct pgs_picker *pgs_picker;

size_t pgs_place(void)
{
    struct pgs_object picker;
    return pgs_picker && pgs_object_at(pgs_picker, &picker) ? picker.order
                                                            : pgs_object_self().order;
}

static bool is_self(const struct pgs_object *object)
{
    return object->order == pgs_object_self().order;
}

bool pgs_other_defining(const char *name, size_t from, struct pgs_object *found)
{
    return pgs_object_defining(name, from, found) &&
           (!is_self(found) || pgs_object_defining(name, found->order + 1, found));
}

void *pgs_next_global_symbol(const char *name)
{
    void *symbol = pgs_picker ? pgs_picker->next_symbol(name) : dlsym(RTLD_NEXT, name);
    if (!symbol)
        dlerror(); /* the program must not take this failure for its own */
    symbol = pgs_object_original(symbol);
    /* A picked build becomes global along with any library that is linked to it. */
    struct pgs_object owner;
    return pgs_picker && pgs_object_at(symbol, &owner) && is_self(&owner) ? NULL : symbol;
}

static bool is_host_library_with(const struct pgs_object *object, const void *name)
{
    return pgs_object_symbol(object, name) && pgs_is_host_library(object);
}

void *pgs_next_symbol(const char *name)
{
    void *symbol = pgs_next_global_symbol(name);
    struct pgs_object owner;
    if (symbol ? !pgs_object_at(symbol, &owner)
               : !pgs_object_search(is_host_library_with, name, 0, &owner) &&
                     !pgs_other_defining(name, pgs_place() + 1, &owner))
        return symbol;
    if (!dlopen(owner.path, RTLD_LAZY | RTLD_NOLOAD))
        dlerror();
    return symbol ? symbol : pgs_object_symbol(&owner, name);
}
