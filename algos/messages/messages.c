/* One send or receive, through the channel to its peer.
 *
 * Restrictions: a team whose members share a node; one block, in host memory or on a device, with a
 * pipe. Cost: one hop and two copies that overlap; from PGS_EAGER_BYTES on, two hops and one copy.
 */
#include "algos/messages/messages.h"

#include "algos/messages/rounds.h"

static bool has_finished(const struct pgs_task *task)
{
    return atomic_load_explicit(&task->finished, memory_order_acquire);
}

static enum pgs_step outcome(const struct pgs_task *task)
{
    return task->error.code ? PGS_STEP_FAILED : PGS_STEP_DONE;
}

static enum pgs_step start(struct pgs_task *task)
{
    task->posted = true;
    if (PGS_UNLIKELY(task->cancel))
        pgs_task_cancelled(task);
    pgs_message_start(task, NULL);
    return has_finished(task) ? outcome(task) : PGS_STEP_IDLE;
}

void pgs_schedule_start(struct pgs_request *request)
{
    pgs_asan_check(request->task.op);
    pgs_lock();
    pgs_rounds_start(request);
    if (atomic_load_explicit(&pgs_channels.busy, memory_order_relaxed))
        pgs_messages_push();
    pgs_unlock();
}

void pgs_message_cancel(struct pgs_task *task)
{
    struct pgs_message *message = pgs_message_of(task);
    pgs_lock();
    if (message->posted) {
        pgs_receive_unpost(message);
        pgs_task_cancelled(task);
        pgs_message_end(message);
    } else if (message->kind == PGS_MESSAGE_SEND &&
               (message->in_transfer || message->line != PGS_LINES)) {
        pgs_send_cancel(message);
        pgs_messages_push();
    }
    pgs_unlock();
}

void pgs_message_refuse(struct pgs_task *task, const struct pgs_error *error)
{
    struct pgs_message *receive = pgs_message_of(task);
    pgs_lock();
    if (receive->posted) {
        pgs_receive_unpost(receive);
        task->error = *error;
        pgs_message_end(receive);
    }
    pgs_unlock();
}

static enum pgs_step step(struct pgs_task *task)
{
    bool moved = !has_finished(task) && pgs_messages_poll();
    if (PGS_UNLIKELY(task->cancel))
        pgs_message_cancel(task);
    if (has_finished(task))
        return outcome(task);
    /* It may be another message that moved, which must not put off this one's timeout. */
    pgs_thread_was_busy |= moved;
    pgs_awaited_bells |= pgs_own_bell;
    return PGS_STEP_IDLE;
}

/* Only a send is abandoned; a receive is cancelled. */
static bool abandon(struct pgs_task *task)
{
    pgs_lock();
    bool released = pgs_send_withdraw(pgs_message_of(task));
    pgs_messages_push();
    pgs_unlock();
    return released;
}

const struct pgs_algorithm pgs_shm_message = {.name = "point-to-point",
                                              .path = PGS_PATH_SHM,
                                              .parks = true,
                                              .start = start,
                                              .step = step,
                                              .abandon = abandon};

bool pgs_messages_probe(const struct pgs_team *team, int source, int tag,
                        struct pgs_envelope *envelope, struct pgs_arrival **claimed)
{
    if (!atomic_load_explicit(&pgs_arrivals_count, memory_order_relaxed))
        return false;
    pgs_lock();
    struct pgs_arrival *arrival = pgs_arrival_find(pgs_origin_of(team, source), tag);
    if (arrival)
        *envelope = pgs_arrival_envelope(arrival);
    if (arrival && claimed)
        pgs_arrival_claim(*claimed = arrival);
    pgs_unlock();
    return arrival;
}
