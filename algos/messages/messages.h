/* Messages in shared memory, as the doors see them. docs/messages.md gives the design.
 *
 * A message is a request with the algorithm pgs_shm_message. Its task's envelope names the peer and
 * the tag, and afterwards tells what a receive has found. These functions take pgs_lock. */
#ifndef PGS_ALGOS_MESSAGES_MESSAGES_H
#define PGS_ALGOS_MESSAGES_MESSAGES_H

#include "algos/messages/inspect.h"
#include "algos/messages/shortcuts.h"
#include "core/engine/backoff.h"
#include "core/engine/queue.h"

extern const struct pgs_algorithm pgs_shm_message;

/* What its `start` does, for a request that is parked. A receive may be given the message that a
 * probe has claimed. */
PGS_INLINE void pgs_message_start(struct pgs_task *task, struct pgs_arrival *claimed)
{
    if (PGS_UNLIKELY(__asan_region_is_poisoned) && !task->pipe)
        pgs_asan_check(task->op);
    pgs_lock();
    if (task->op->recv.blocks > 0)
        pgs_receive_start(task, claimed);
    else
        pgs_send_start(task);
    if (atomic_load_explicit(&pgs_channels.busy, memory_order_relaxed))
        pgs_messages_push();
    pgs_unlock();
}

/* The same for a collective that is made of messages: see rounds.h. */
void pgs_schedule_start(struct pgs_request *request);

/* Polls for a moment, and returns whether the request is done. */
PGS_INLINE bool pgs_message_hope(const struct pgs_request *request)
{
    for (int polls = pgs_hopeful_polls();
         atomic_load_explicit(&request->state, memory_order_acquire) != PGS_REQUEST_DONE; polls--) {
        if (polls == 0)
            return false;
        if (!pgs_messages_poll())
            pgs_end_poll();
    }
    return true;
}

/* For a test or a probe that has found nothing. The program may compute for long before the next,
 * so this goes by the clock, but reads it only if a peer may be holding this rank up. */
PGS_INLINE void pgs_messages_note_miss(void)
{
    if (PGS_UNLIKELY(atomic_load_explicit(&pgs_messages_midway, memory_order_relaxed) ||
                     atomic_load_explicit(&pgs_channels.busy, memory_order_relaxed) ||
                     atomic_load_explicit(&pgs_channels.own->has_schedules, memory_order_relaxed)))
        pgs_messages_inspect_and_follow();
}

/* The receiver, if the request has nothing to do but one long send; or a negative number. */
PGS_INLINE int pgs_sole_receiver(const struct pgs_request *request)
{
    const struct pgs_buffer *sent = &request->op.send;
    if (request->kind == PGS_COLLECTIVE)
        return request->sole_receiver;
    return request->kind == PGS_SEND && sent->count * sent->type.size > PGS_EAGER_BYTES
               ? request->peer
               : -1;
}

/* Tells that receiver whether this rank does nothing but wait for it. That is only a hint, and
 * needs no lock. The caller must hold the team. */
PGS_INLINE void pgs_message_show_wait(const struct pgs_request *request, bool waits)
{
    struct pgs_channel **channels = request->task.team->messages.channels;
    const int receiver = pgs_sole_receiver(request);
    if (receiver >= 0 && channels)
        atomic_store_explicit(&channels[receiver]->out->awaited, waits, memory_order_relaxed);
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
