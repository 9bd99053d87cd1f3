/* Detaching a buffer waits for its messages, and programs pace themselves by that. The host knows
 * of none of pgshim's, so the wait is here instead: before a copy that no attached buffer could
 * hold beside the pending ones. */
#include "shim/mpi/buffered.h"

#include "algos/messages/inspect.h"
#include "shim/mpi/await.h"

/* Communicators may have buffers of their own, which together hold more than the largest. */
#define ALLOWANCE (32 * PGS_MIB)

static _Atomic int64_t largest_attached;
static atomic_size_t most_pending; /* bytes; lowered only by counting them */

void pgs_mpi_note_attached(const void *buffer, int64_t bytes)
{
#ifdef MPI_BUFFER_AUTOMATIC
    if (buffer == MPI_BUFFER_AUTOMATIC)
        bytes = INT64_MAX;
#endif
    (void)buffer;
    for (int64_t largest = largest_attached; bytes > largest;)
        if (atomic_compare_exchange_weak(&largest_attached, &largest, bytes))
            break;
}

static void add_if_buffered(struct pgs_task *task, void *bytes)
{
    if (task->on_copies && pgs_request_of(task)->forsaken && !task->team->control)
        *(size_t *)bytes += pgs_message_of(task)->offer.bytes;
}

/* Half of the allowance is left over, so that counting is rare. */
static bool has_room(void *bytes)
{
    size_t pending = *(const size_t *)bytes;
    pgs_lock();
    pgs_messages_visit(add_if_buffered, &pending);
    pgs_unlock();
    most_pending = pending;
    return pending <= (size_t)largest_attached + ALLOWANCE / 2;
}

/* Open MPI needs no buffer for a short message. */
bool pgs_mpi_make_room_for_copy(size_t bytes)
{
    if (bytes > pgs_max(PGS_WHOLE_BYTES, (size_t)largest_attached))
        return false;
    if ((most_pending += bytes) > (size_t)largest_attached + ALLOWANCE)
        pgs_mpi_await(has_room, &bytes, (struct pgs_mpi_awaited){0});
    return true;
}
