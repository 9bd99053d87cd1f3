/* Detaching a buffer waits for its messages, and programs pace themselves by that. The host knows
 * of none of pgshim's, so the wait is here instead: before a copy that the attached buffers could
 * not hold beside the pending ones. */
#include "shim/mpi/buffered.h"

#include "algos/messages/inspect.h"
#include "shim/mpi/await.h"

/* Beyond the attached buffers, so that the pending copies need rarely be counted. */
#define ALLOWANCE (32 * PGS_MIB)

/* More than any machine has, and small enough to add up. */
#define UNLIMITED ((size_t)1 << 56)

/* Detaching is not seen. A process has one buffer at a time, but communicators may have many. */
static atomic_size_t largest_attached, attached_by_others;
static atomic_size_t most_pending; /* bytes; lowered only by counting them */

static bool attaches_to_process(const struct pgs_mpi_call *call)
{
#if MPI_VERSION >= 4
    if (call->session)
        return false;
#endif
    return !call->comm;
}

void pgs_mpi_note_attached(const struct pgs_mpi_call *call)
{
    const int64_t size = call->recvcount;
    size_t bytes = size < 0 ? 0 : pgs_min((size_t)size, UNLIMITED);
#ifdef MPI_BUFFER_AUTOMATIC
    if (call->recvbuf == MPI_BUFFER_AUTOMATIC)
        bytes = UNLIMITED;
#endif
    if (!attaches_to_process(call) && attached_by_others < UNLIMITED)
        attached_by_others += bytes;
    for (size_t largest = largest_attached; bytes > largest;)
        if (atomic_compare_exchange_weak(&largest_attached, &largest, bytes))
            break;
}

static void add_if_buffered(struct pgs_task *task, void *bytes)
{
    if (!task->team->control && !task->is_part &&
        ((const struct pgs_mpi_request *)pgs_request_of(task))->mode == PGS_MPI_BUFFERED)
        *(size_t *)bytes += pgs_message_of(task)->offer.bytes + MPI_BSEND_OVERHEAD;
}

static bool has_room(void *bytes)
{
    size_t pending = *(const size_t *)bytes;
    pgs_lock();
    pgs_messages_visit(add_if_buffered, &pending);
    pgs_unlock();
    most_pending = pending;
    return pending <= largest_attached + attached_by_others + ALLOWANCE / 2;
}

/* Open MPI needs no buffer for a short message. */
bool pgs_mpi_make_room_for_copy(size_t bytes)
{
    if (bytes > pgs_max(PGS_WHOLE_BYTES, largest_attached))
        return false;
    bytes += MPI_BSEND_OVERHEAD;
    most_pending += bytes;
    if (most_pending > largest_attached + attached_by_others + ALLOWANCE)
        pgs_mpi_await(has_room, &bytes, (struct pgs_mpi_awaited){0});
    return true;
}
