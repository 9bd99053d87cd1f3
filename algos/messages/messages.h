/* Messages in shared memory, as the doors see them. docs/messages.md gives the design.
 *
 * A message is a request with the algorithm pgs_shm_message. Its task's envelope names the peer and
 * the tag, and afterwards tells what a receive has found. These functions take pgs_lock. */
#ifndef PGS_ALGOS_MESSAGES_MESSAGES_H
#define PGS_ALGOS_MESSAGES_MESSAGES_H

#include "algos/messages/progress.h"
#include "algos/messages/send.h"
#include "core/engine/backoff.h"
#include "core/engine/lock.h"
#include "core/engine/queue.h"
#include "core/host/job.h"
#include "core/types/checkers.h"

struct pgs_arrival;

extern const struct pgs_algorithm pgs_shm_message;

/* Receives the arrival that pgs_message_aim has given to its task. */
extern const struct pgs_algorithm pgs_shm_claimed_message;
void pgs_message_aim(struct pgs_task *task, struct pgs_arrival *arrival);

/* Sends a short message from host memory without a request, or returns false. */
PGS_INLINE bool pgs_send_at_once(const struct pgs_team *team, int peer, int tag,
                                 const struct pgs_buffer *buffer)
{
    struct pgs_channel *channel = team->messages.channels[peer];
    const size_t bytes = buffer->count * buffer->type.size;
    if (bytes > PGS_WHOLE_BYTES || PGS_UNLIKELY(__asan_region_is_poisoned))
        return false;
    pgs_lock();
    bool sent = PGS_LIKELY(!channel->lines[PGS_LINE_ENVELOPES].first) &&
                pgs_send_whole(channel, team->messages.origin, tag, buffer, bytes);
    pgs_unlock();
    return sent;
}

/* Ranks in step get a short message in less time than it takes to begin a wait. */
#define PGS_HOPEFUL_POLLS 256

/* Polls for a moment, and returns whether the request is done. */
PGS_INLINE bool pgs_message_hope(const struct pgs_request *request)
{
    for (int polls = pgs_job.crowded ? 2 : PGS_HOPEFUL_POLLS; polls > 0; polls--) {
        if (atomic_load_explicit(&request->state, memory_order_acquire) == PGS_REQUEST_DONE)
            return true;
        pgs_messages_poll();
    }
    return false;
}

/* Looks for a message that has arrived, without polling. If `claimed` is not NULL, it gets the
 * message, which nothing else can then match. */
bool pgs_messages_probe(const struct pgs_team *team, int source, int tag,
                        struct pgs_envelope *envelope, struct pgs_arrival **claimed);

/* Ends a started message with PGS_ERR_CANCELLED, now or later, unless it has been matched. */
void pgs_message_cancel(struct pgs_task *task);

/* The same for a receive, with another error. */
void pgs_message_refuse(struct pgs_task *task, const struct pgs_error *error);

#endif
