/* The host: the MPI library that the program loaded. pgshim never links it, so include this file
 * in place of <mpi.h> and reach every function through PMPI() or NEXT(). */
#ifndef PGS_CORE_HOST_H
#define PGS_CORE_HOST_H

#include <mpi.h>
#include <stdatomic.h>

#include "core/base.h"
#include "core/error.h"
#include "core/host/providers.h"

/* Open MPI 5 has persistent collectives and MPI_Isendrecv, though it says that it is MPI 3.1. */
#if MPI_VERSION >= 4 || (defined(OPEN_MPI) && OMPI_MAJOR_VERSION >= 5)
#define PGS_KNOWS_MPI_40
#endif

/* A build for MPICH 4.0 also serves its successors, whose programs may use these calls of MPI 4.1
 * on pgshim's requests and buffered sends. */
#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
#define PGS_KNOWS_MPI_41
#elif MPI_VERSION == 4 && defined(MPICH)
#define PGS_KNOWS_MPI_41
#define MPI_BUFFER_AUTOMATIC ((void *)-2)
int PMPI_Request_get_status_all(int, const MPI_Request *, int *, MPI_Status *);
__typeof__(PMPI_Request_get_status_all) MPI_Request_get_status_all;
int PMPI_Request_get_status_any(int, const MPI_Request *, int *, int *, MPI_Status *);
__typeof__(PMPI_Request_get_status_any) MPI_Request_get_status_any;
int PMPI_Request_get_status_some(int, const MPI_Request *, int *, int *, MPI_Status *);
__typeof__(PMPI_Request_get_status_some) MPI_Request_get_status_some;
int PMPI_Comm_attach_buffer(MPI_Comm, void *, int);
__typeof__(PMPI_Comm_attach_buffer) MPI_Comm_attach_buffer;
int PMPI_Comm_attach_buffer_c(MPI_Comm, void *, MPI_Count);
__typeof__(PMPI_Comm_attach_buffer_c) MPI_Comm_attach_buffer_c;
int PMPI_Session_attach_buffer(MPI_Session, void *, int);
__typeof__(PMPI_Session_attach_buffer) MPI_Session_attach_buffer;
int PMPI_Session_attach_buffer_c(MPI_Session, void *, MPI_Count);
__typeof__(PMPI_Session_attach_buffer_c) MPI_Session_attach_buffer_c;
#endif

enum pgs_host_family {
    PGS_HOST_MPICH,
    PGS_HOST_INTEL,
    PGS_HOST_OPEN_MPI,
    PGS_HOST_OTHER
};

struct pgs_host {
    enum pgs_host_family family;
    int major, minor;
    char version[128];   /* as in "MPICH 4.0.2" */
    const char *library; /* the file that it was loaded from */
};

extern struct pgs_host pgs_host;

/* Finds the host and fills pgs_host; cheap after the first success. If the program has loaded no
 * MPI, it opens the configured one. Fails when the MPI has another ABI than this build. */
bool pgs_host_load(struct pgs_error *error);

/* The host's definition of a function or variable, or NULL. */
void *pgs_host_symbol(const char *name);

/* pgs_next_symbol, once the host is loaded. */
void *pgs_host_next_symbol(const char *name);

/* Up to `most` definitions of a name, even in libraries opened with RTLD_LOCAL; returns how many.
 */
size_t pgs_loaded_symbols(const char *name, void **symbols, size_t most);

/* Fills *cache through `find`; ends the process with a message if the symbol is missing. */
PGS_COLD void *pgs_host_bind(void *_Atomic *cache, const char *name, void *(*find)(const char *));

/* The address of a symbol, looked up when this line first runs. */
#define PGS_HOST_ADDRESS(name, find)                                        \
    __extension__({                                                         \
        static void *_Atomic cache_;                                        \
        void *found_ = atomic_load_explicit(&cache_, memory_order_acquire); \
        PGS_LIKELY(found_) ? found_ : pgs_host_bind(&cache_, name, find);   \
    })

/* PMPI(Send)(...) is pgshim's own traffic; NEXT(Send)(...) passes the program's call on. */
#define PMPI(name) ((__typeof__(&PMPI_##name))PGS_HOST_ADDRESS("PMPI_" #name, pgs_host_symbol))
#define NEXT(name) ((__typeof__(&PMPI_##name))PGS_HOST_ADDRESS("MPI_" #name, pgs_host_next_symbol))

/* Open MPI's predefined handles are addresses inside its library, so they are looked up too, and
 * no handle may stand in a static initializer or a case label. */
#ifdef OMPI_PREDEFINED_GLOBAL
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) ((type)PGS_HOST_ADDRESS(#global, pgs_host_symbol))
#endif

/* MPI_COMM_NULL_COPY_FN, which on some hosts is a function that would have to be linked. */
int pgs_copy_no_attribute(MPI_Comm comm, int keyval, void *extra, void *in, void *out, int *copied);

/* True for MPI_SUCCESS; otherwise records PGS_ERR_HOST with `what` and the host's own text. */
bool pgs_host_ok(int code, const char *what, struct pgs_error *error);

#endif
