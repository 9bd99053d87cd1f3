/* The calls that send, receive, probe and complete, where pgshim carries the messages. Each returns
 * an MPI error code, or PGS_MPI_DECLINED if the host must have the call: the communicator or the
 * requests are the host's, or the arguments are invalid. */
#ifndef PGS_SHIM_MPI_MESSAGES_H
#define PGS_SHIM_MPI_MESSAGES_H

#include "core/host/job.h"
#include "shim/mpi/call.h"
#include "shim/mpi/handles.h"

PGS_INLINE bool pgs_mpi_names_valid_peer(const struct pgs_team *team, enum pgs_request_kind kind,
                                         int peer, int tag)
{
    const bool receives = kind == PGS_RECEIVE;
    return ((unsigned)peer < (unsigned)team->facts.size || peer == MPI_PROC_NULL ||
            (receives && peer == MPI_ANY_SOURCE)) &&
           ((unsigned)tag <= (unsigned)pgs_job.max_tag || (receives && tag == MPI_ANY_TAG));
}

/* A receive without a buffer, which is not pending, to stand for a matched message. NULL for lack
 * of memory. */
struct pgs_mpi_request *pgs_mpi_make_idle_receive(struct pgs_team *team, int source, int tag);

/* The functions below take the parameters of the MPI function, after its entry. A NULL `request`
 * makes the call a blocking one. */
typedef const struct pgs_mpi_entry *pgs_entry;

int pgs_mpi_send(const void *buffer, int64_t count, MPI_Datatype type, int dest, int tag,
                 MPI_Comm comm, MPI_Request *request, pgs_entry entry);
int pgs_mpi_receive(void *buffer, int64_t count, MPI_Datatype type, int source, int tag,
                    MPI_Comm comm, MPI_Request *request, MPI_Status *status, pgs_entry entry);
int pgs_mpi_receive_matched(void *buffer, int64_t count, MPI_Datatype type, MPI_Message *message,
                            MPI_Request *request, MPI_Status *status, pgs_entry entry);

struct pgs_mpi_half {
    const void *buffer;
    int64_t count;
    MPI_Datatype type;
    int peer, tag;
};

int pgs_mpi_exchange(const struct pgs_mpi_half *sent, const struct pgs_mpi_half *received,
                     MPI_Comm comm, MPI_Request *request, MPI_Status *status, pgs_entry entry);

/* `flag` is NULL in a blocking probe, and `message` in one that does not match. */
int pgs_mpi_probe(int source, int tag, MPI_Comm comm, int *flag, MPI_Message *message,
                  MPI_Status *status, pgs_entry entry);

int pgs_mpi_start(int count, MPI_Request *requests, pgs_entry entry);
int pgs_mpi_cancel(MPI_Request *request, pgs_entry entry);
int pgs_mpi_free(MPI_Request *request, pgs_entry entry);

/* The arguments of any wait or test. Those that the call lacks are NULL. */
struct pgs_mpi_completion {
    pgs_entry entry;
    int count;
    MPI_Request *requests;
    int *flag, *which, *outcount, *indices;
    MPI_Status *statuses;
};

/* For requests of which some are pgshim's. The second is quicker for a wait. */
int pgs_mpi_complete(const struct pgs_mpi_completion *call);
int pgs_mpi_wait(const struct pgs_mpi_completion *call);

/* The quick part of a test: whether all that are not null are pgshim's and pending, and no message
 * has moved. False for a long array. */
bool pgs_mpi_all_pending(const MPI_Request *requests, int count);

PGS_COLD int pgs_mpi_refuse_request(pgs_entry entry);

#endif
