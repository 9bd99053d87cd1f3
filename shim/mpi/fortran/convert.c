#include "shim/mpi/fortran/convert.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "core/host/job.h"
#include "core/host/neighbors.h"
#include "shim/mpi/fortran/sentinels.h"
#include "shim/mpi/handles.h"

/* Open MPI's own bindings end the job in this case too, under the default error handler. */
static void *require(void *memory)
{
    if (!memory)
        pgs_job_abort("rank %d has no memory for the arguments of a Fortran call", pgs_job.rank);
    return memory;
}

/* Only the arrays of types may have to outlive the call. */
static struct pgs_fortran_copy *make_copy(struct pgs_fortran_call *call, void *fortran, int count,
                                          size_t size, bool outlives)
{
    struct pgs_fortran_copy *copy = &call->copy[call->copies++];
    *copy = (struct pgs_fortran_copy){.fortran = fortran, .count = count > 0 ? (size_t)count : 0};
    size_t bytes = pgs_round_up(copy->count * size + 1, 16);
    copy->outlives = outlives;
    copy->allocated = outlives || bytes > sizeof call->room - call->used;
    copy->c = copy->allocated ? require(malloc(bytes)) : &call->room[call->used];
    call->used += copy->allocated ? 0 : bytes;
    return copy;
}

void *pgs_fortran_buffer(void *buffer)
{
    if (pgs_is_sentinel(buffer, PGS_SENTINEL_IN_PLACE))
        return MPI_IN_PLACE;
    return pgs_is_sentinel(buffer, PGS_SENTINEL_BOTTOM) ? MPI_BOTTOM : buffer;
}

const char *pgs_fortran_text(struct pgs_fortran_call *call, char *text, size_t length)
{
    for (; length > 0 && *text == ' '; length--)
        text++;
    while (length > 0 && text[length - 1] == ' ')
        length--;
    char *trimmed = make_copy(call, text, (int)length, 1, false)->c;
    trimmed[length] = '\0';
    return memcpy(trimmed, text, length);
}

static void give_statuses(const struct pgs_fortran_copy *copy)
{
    memcpy(copy->fortran, copy->c, copy->count * sizeof(MPI_Status));
}

/* A status has the same bytes in both languages, but Fortran aligns it only as an integer. */
MPI_Status *pgs_fortran_statuses(struct pgs_fortran_call *call, void *statuses, int count)
{
    if (pgs_is_sentinel(statuses, PGS_SENTINEL_STATUS_IGNORE) ||
        pgs_is_sentinel(statuses, PGS_SENTINEL_STATUSES_IGNORE))
        return MPI_STATUS_IGNORE;
    if ((uintptr_t)statuses % alignof(MPI_Status) == 0)
        return statuses;
    struct pgs_fortran_copy *copy = make_copy(call, statuses, count, sizeof(MPI_Status), false);
    copy->give_back = give_statuses;
    return memcpy(copy->c, statuses, copy->count * sizeof(MPI_Status));
}

static void give_requests(const struct pgs_fortran_copy *copy)
{
    const MPI_Request *requests = copy->c;
    for (size_t i = 0; i < copy->count; i++)
        if (requests[i]) /* or else it was not valid to begin with */
            ((MPI_Fint *)copy->fortran)[i] = PGS_OWN_C2F(Request, requests[i]);
}

MPI_Request *pgs_fortran_requests(struct pgs_fortran_call *call, MPI_Fint *requests, int count)
{
    bool exist = call->family >= PGS_MPI_WAIT && call->family <= PGS_MPI_START;
    struct pgs_fortran_copy *copy = make_copy(call, requests, count, sizeof(MPI_Request), false);
    MPI_Request *converted = copy->c;
    for (size_t i = 0; i < copy->count; i++)
        converted[i] = exist ? PGS_OWN_F2C(Request, &requests[i]) : MPI_REQUEST_NULL;
    if (call->family != PGS_MPI_CANCEL) /* another thread may be completing that request */
        copy->give_back = give_requests;
    return converted;
}

static void give_message(const struct pgs_fortran_copy *copy)
{
    *(MPI_Fint *)copy->fortran = PGS_OWN_C2F(Message, *(MPI_Message *)copy->c);
}

MPI_Message *pgs_fortran_message(struct pgs_fortran_call *call, MPI_Fint *message)
{
    bool exists = call->family == PGS_MPI_MRECV || call->family == PGS_MPI_IMRECV;
    struct pgs_fortran_copy *copy = make_copy(call, message, 1, sizeof(MPI_Message), false);
    *(MPI_Message *)copy->c = exists ? PGS_OWN_F2C(Message, message) : MPI_MESSAGE_NULL;
    copy->give_back = give_message;
    return copy->c;
}

static void give_window(const struct pgs_fortran_copy *copy)
{
    *(MPI_Fint *)copy->fortran = PGS_C2F(Win, *(MPI_Win *)copy->c);
}

MPI_Win *pgs_fortran_new_window(struct pgs_fortran_call *call, MPI_Fint *window)
{
    struct pgs_fortran_copy *copy = make_copy(call, window, 1, sizeof(MPI_Win), false);
    *(MPI_Win *)copy->c = MPI_WIN_NULL;
    copy->give_back = give_window;
    return copy->c;
}

/* A call that fails may have been given a constant. */
static void give_comm(const struct pgs_fortran_copy *copy)
{
    const MPI_Fint handle = PGS_C2F(Comm, *(MPI_Comm *)copy->c);
    if (*(MPI_Fint *)copy->fortran != handle)
        *(MPI_Fint *)copy->fortran = handle;
}

MPI_Comm *pgs_fortran_old_comm(struct pgs_fortran_call *call, MPI_Fint *comm)
{
    struct pgs_fortran_copy *copy = make_copy(call, comm, 1, sizeof(MPI_Comm), false);
    *(MPI_Comm *)copy->c = PGS_F2C(Comm, comm);
    copy->give_back = give_comm;
    return copy->c;
}

/* Fortran counts from 1. An entry that the call did not set stays as it was. */
#define UNSET INT_MIN

static void give_indices(const struct pgs_fortran_copy *copy)
{
    const int *indices = copy->c;
    for (size_t i = 0; i < copy->count && indices[i] != UNSET; i++)
        ((MPI_Fint *)copy->fortran)[i] = indices[i] + (indices[i] != MPI_UNDEFINED);
}

int *pgs_fortran_indices(struct pgs_fortran_call *call, MPI_Fint *indices, int count)
{
    struct pgs_fortran_copy *copy = make_copy(call, indices, count, sizeof(int), false);
    for (size_t i = 0; i < copy->count; i++)
        ((int *)copy->c)[i] = UNSET;
    copy->give_back = give_indices;
    return copy->c;
}

static int count_neighbors(MPI_Comm comm, bool outgoing)
{
    const struct pgs_degrees degrees = pgs_degrees_of(comm);
    return outgoing ? degrees.destinations : degrees.sources;
}

static int count_peers(MPI_Comm comm)
{
    int inter = 0;
    int peers = 0;
    PMPI(Comm_test_inter)(comm, &inter);
    (inter ? PMPI(Comm_remote_size) : PMPI(Comm_size))(comm, &peers);
    return peers;
}

const MPI_Datatype *pgs_fortran_types(struct pgs_fortran_call *call, MPI_Fint *types,
                                      const void *buffer, MPI_Comm comm, bool sent)
{
    int count = 0;
    if (buffer != MPI_IN_PLACE && comm && comm != MPI_COMM_NULL)
        count = call->shape == PGS_ALLTOALLW ? count_peers(comm) : count_neighbors(comm, sent);
    struct pgs_fortran_copy *copy =
        make_copy(call, types, count, sizeof(MPI_Datatype), call->family != PGS_MPI_COLLECTIVE);
    for (size_t i = 0; i < copy->count; i++)
        ((MPI_Datatype *)copy->c)[i] = PGS_F2C(Type, &types[i]);
    return copy->c;
}

/* The host reads a nonblocking collective's arrays of types until it completes. They are kept under
 * the request's Fortran handle, a small number that comes up again only once the request is gone.
 */
static void keep_until_reused(MPI_Fint request, void *const arrays[2])
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static void *(*kept)[2];
    static size_t capacity;
    size_t slot = (size_t)request;
    pthread_mutex_lock(&lock);
    if (!kept || slot >= capacity) {
        kept = require(realloc((void *)kept, (2 * slot + 1) * sizeof *kept));
        for (; capacity <= 2 * slot; capacity++)
            kept[capacity][0] = kept[capacity][1] = NULL;
    }
    for (size_t i = 0; i < 2; i++) {
        free(kept[slot][i]);
        kept[slot][i] = arrays[i];
    }
    pthread_mutex_unlock(&lock);
}

void pgs_fortran_end(struct pgs_fortran_call *call)
{
    void *types[2] = {NULL, NULL};
    MPI_Fint request = 0;
    for (size_t i = 0; i < call->copies; i++) {
        struct pgs_fortran_copy *copy = &call->copy[i];
        if (copy->give_back)
            copy->give_back(copy);
        if (copy->give_back == give_requests && copy->count > 0)
            request = *(MPI_Fint *)copy->fortran;
        if (copy->outlives)
            types[types[0] != NULL] = copy->c;
        else if (copy->allocated)
            free(copy->c);
    }
    if (pgs_mpi_is_own((uintptr_t)request)) { /* pgshim has read them already */
        free(types[0]);
        free(types[1]);
    } else if (types[0]) {
        keep_until_reused(request, types);
    }
}
