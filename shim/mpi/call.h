/* One interposed MPI call, with its arguments under the names that calls.def gives them. */
#ifndef PGS_SHIM_MPI_CALL_H
#define PGS_SHIM_MPI_CALL_H

#include "core/types/op.h"
#include "gpu/gpu.h"
#include "shim/loader/interpose.h"
#include "shim/mpi/params.h"
#include "shim/runtime.h"

enum pgs_mpi_family {
    PGS_MPI_COLLECTIVE,
    PGS_MPI_ICOLLECTIVE,
    PGS_MPI_COLLECTIVE_INIT,
    PGS_MPI_SEND,
    PGS_MPI_ISEND,
    PGS_MPI_SEND_INIT,
    PGS_MPI_RECV,
    PGS_MPI_IRECV,
    PGS_MPI_RECV_INIT,
    PGS_MPI_MRECV,
    PGS_MPI_IMRECV,
    PGS_MPI_SENDRECV,
    PGS_MPI_ISENDRECV,
    PGS_MPI_PROBE,
    PGS_MPI_IPROBE,
    PGS_MPI_WAIT,
    PGS_MPI_TEST,
    PGS_MPI_GET_STATUS,
    PGS_MPI_REQUEST_FREE,
    PGS_MPI_CANCEL,
    PGS_MPI_START,
    PGS_MPI_RMA,
    PGS_MPI_WIN_TEST,
    PGS_MPI_WINDOW,
    PGS_MPI_FILE_IO,
    PGS_MPI_PARTITIONED,
    PGS_MPI_LOCAL /* works on buffers, but involves no other rank */
};

/* Tells the calls of a family apart. It continues enum pgs_coll, whose values are shapes too. */
enum pgs_mpi_shape {
    PGS_NEIGHBOR_ALLGATHER = PGS_COLLS,
    PGS_NEIGHBOR_ALLGATHERV,
    PGS_NEIGHBOR_ALLTOALL,
    PGS_NEIGHBOR_ALLTOALLV,
    PGS_NEIGHBOR_ALLTOALLW,
    PGS_NONE,
    PGS_SYNCHRONOUS,
    PGS_BUFFERED,
    PGS_REPLACE, /* the receive buffer is sent first */
    PGS_KEPT,    /* the host keeps the buffer, for buffered sends */
    PGS_ONE,     /* `request`; the next three have `incount` and `requests` */
    PGS_ALL,
    PGS_ANY,
    PGS_SOME
};

/* In place of an error code: the host must have the call. */
#define PGS_MPI_DECLINED (-1)

struct pgs_mpi_call;

/* What all calls through one entry point share. */
struct pgs_mpi_entry {
    const char *name; /* without the _c of a large-count form */
    enum pgs_mpi_family family;
    int shape;
    bool large; /* the arrays of counts and displacements hold 64-bit numbers */
    /* Calls the next MPI_* in line with the arguments that `call` holds now. */
    int (*forward)(const struct pgs_mpi_call *call);
};

/* Members that the call has no parameter for are zero. */
struct pgs_mpi_call {
    const struct pgs_mpi_entry *entry;
    const void *sendbuf, *comparebuf;
    void *recvbuf, *baseptr, *position, *packed_position;
    const char *text;
    int64_t count, sendcount, recvcount, target_count, partition_count, packed_size;
    const void *sendcounts, *recvcounts, *sdispls, *rdispls;
    const MPI_Aint *soffsets, *roffsets;
    const MPI_Datatype *sendtypes, *recvtypes;
    MPI_Aint size, disp_unit, target_disp;
    MPI_Offset offset;
    MPI_Request *request, *requests;
    const MPI_Request *handles;
    MPI_Status *status, *statuses;
    MPI_Message *message;
    MPI_Win *newwin;
    int *flag, *which, *outcount, *indices;
    MPI_File file;
    MPI_Datatype datatype, sendtype, recvtype, target_type;
    MPI_Op op;
    MPI_Comm comm;
    MPI_Info info;
    MPI_Win win;
#if MPI_VERSION >= 4
    MPI_Session session;
#endif
    MPI_Request handle;
    int root, dest, source, sendtag, recvtag, incount;
};

static inline int pgs_mpi_forward(const struct pgs_mpi_call *call)
{
    return call->entry->forward(call);
}

/* Whether a rank that receives nothing has its input in `recvbuf`. */
static inline bool pgs_mpi_sends_recvbuf(const struct pgs_mpi_call *call)
{
    return call->entry->shape == PGS_BCAST ||
           (call->entry->shape == PGS_EXSCAN && call->sendbuf == MPI_IN_PLACE);
}

PGS_INLINE bool pgs_mpi_exchanges(enum pgs_mpi_family family)
{
    return family == PGS_MPI_SENDRECV || family == PGS_MPI_ISENDRECV;
}

/* Whether a call has `dest` and `sendtag`, and whether it has `source` and `recvtag`. */
PGS_INLINE bool pgs_mpi_names_dest(enum pgs_mpi_family family)
{
    return pgs_mpi_exchanges(family) || (family >= PGS_MPI_SEND && family <= PGS_MPI_SEND_INIT);
}

PGS_INLINE bool pgs_mpi_names_source(enum pgs_mpi_family family)
{
    return pgs_mpi_exchanges(family) || family == PGS_MPI_PROBE || family == PGS_MPI_IPROBE ||
           (family >= PGS_MPI_RECV && family <= PGS_MPI_RECV_INIT);
}

/* If not, a call that pgshim does not run itself jumps straight to the host. */
PGS_INLINE bool pgs_mpi_needs_care(void)
{
    return PGS_UNLIKELY(pgs_mpi_monitored) || pgs_gpu_possible();
}

/* Lets the host run a call: politely, watched, counted, and staged if it holds device memory.
 * `reason` is for the report; NULL gives the usual one of the call's family. */
int pgs_mpi_pass(struct pgs_mpi_call *call, const char *reason);

/* The reason for a call that only this rank gives to the host, to be refused. */
extern const char pgs_mpi_invalid_arguments[];

/* pgs_mpi_schedule, watched and counted, for a valid blocking collective that has a schedule. */
int pgs_mpi_pass_to_schedule(struct pgs_mpi_call *call);

/* pgs_mpi_pass without the counting. *staged tells whether device data went through host memory. */
int pgs_mpi_run_on_host(struct pgs_mpi_call *call, bool *staged);

/* Forwards a call whose buffers, or whose requests' buffers, may be device memory. */
#ifdef PGS_HAVE_CUDA
int pgs_mpi_staged(struct pgs_mpi_call *call, bool *staged);
#else
static inline int pgs_mpi_staged(struct pgs_mpi_call *call, bool *staged)
{
    *staged = false;
    return pgs_mpi_forward(call);
}
#endif

/* Says what went wrong, and gives it to the communicator's error handler as an MPI error with the
 * same text. Returns the code for the call to return. */
PGS_COLD int pgs_mpi_raise(const char *call, MPI_Comm comm, const struct pgs_error *error);

/* Ends the job, for a rank that cannot take part in a collective which the others have begun. */
PGS_COLD _Noreturn void pgs_mpi_fail_among_peers(const char *call, const struct pgs_error *error);

PGS_COLD int pgs_mpi_lack_memory(MPI_Comm comm, const struct pgs_mpi_entry *entry);

PGS_COLD bool pgs_mpi_errors_are_fatal(MPI_Comm comm);

/* The code that pgs_mpi_raise would return, without the call's name in its text. */
PGS_COLD int pgs_mpi_code_of(const struct pgs_error *error);

/* An error code of that class whose text is `text`, until the next call for the class. */
PGS_COLD int pgs_mpi_error_code(int error_class, const char *text);

/* Stamps out what an entry point needs: its struct pgs_mpi_entry, called entry_Symbol, and
 * PGS_THIS_CALL(), the struct pgs_mpi_call inside the function. */
#define PGS_ARGUMENT(width, name) (PGS_TYPE_##name(width)) call->name
#define PGS_MEMBER(width, name) .name = name
#define PGS_ENTRY(Symbol, Name, width, family, shape, ...)                           \
    static int forward_##Symbol(const struct pgs_mpi_call *call)                     \
    {                                                                                \
        return NEXT(Symbol)(PGS_EACH(PGS_ARGUMENT, width, __VA_ARGS__));             \
    }                                                                                \
    static const struct pgs_mpi_entry entry_##Symbol = {                             \
        "MPI_" #Name, PGS_MPI_##family, PGS_##shape, sizeof(PGS_COUNT_##width) == 8, \
        forward_##Symbol};
#define PGS_THIS_CALL(Symbol, ...) \
    (&(struct pgs_mpi_call){.entry = &entry_##Symbol, PGS_EACH(PGS_MEMBER, INT, __VA_ARGS__)})

#endif
