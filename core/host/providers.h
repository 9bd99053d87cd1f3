/* Tells apart the objects that define MPI's names: the host and its Fortran bindings, the tools
 * that wrap it, and the stubs that serial programs bring in its place. */
#ifndef PGS_CORE_HOST_PROVIDERS_H
#define PGS_CORE_HOST_PROVIDERS_H

#include "core/host/objects.h"

enum pgs_abi {
    PGS_ABI_UNKNOWN,
    PGS_ABI_MPICH,
    PGS_ABI_OPEN_MPI,
    PGS_ABI_STANDARD
};

extern const enum pgs_abi pgs_built_abi;

/* The first real MPI that the program has loaded, whatever its ABI. */
bool pgs_find_host(struct pgs_object *host);

enum pgs_abi pgs_abi_of(const struct pgs_object *host);

/* Whether it is the host or one of the libraries that hold the host's Fortran bindings. */
bool pgs_is_host_library(const struct pgs_object *object);

/* Whether the calls that it takes stay clear of the host, so that its handles are its own. */
bool pgs_is_stub(const struct pgs_object *object);
bool pgs_is_in_stub(const void *function);

/* A build that libpgshim-auto.so has opened is behind the host, where the loader never looks. It
 * acts as if it stood in that library's place. */
struct pgs_picker {
    void *(*next_symbol)(const char *name); /* dlsym(RTLD_NEXT), called from there */
};

/* NULL in a build that was preloaded or linked. */
extern const struct pgs_picker *pgs_picker;

/* Where pgshim stands in the order of loading. */
size_t pgs_place(void);

/* The first object from number `from` on, other than pgshim, that defines the name. */
bool pgs_other_defining(const char *name, size_t from, struct pgs_object *found);

/* The first global definition after pgshim's, or NULL. */
void *pgs_next_global_symbol(const char *name);

/* The definition that the program would reach without pgshim (a profiler's, say), even in a library
 * opened with RTLD_LOCAL, which then stays loaded; or NULL. */
void *pgs_next_symbol(const char *name);

#endif
