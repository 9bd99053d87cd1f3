/* Collectives that are made of messages. Such a collective is a parked request whose algorithm, a
 * *schedule*, goes in rounds. Each step begins the messages of one round, and the transport takes
 * the next step when all of them have ended. So a schedule advances wherever messages do, and must
 * not call MPI. All of this needs pgs_lock, which the steps run under.
 *
 * A step returns PGS_STEP_MOVED, or PGS_STEP_DONE if no round is to follow. An error ends the
 * schedule with its round. Either way `abandon` is then called, to free what it holds. All messages
 * of a collective bear its request's tag, so two ranks must begin what passes between them in the
 * same order. */
#ifndef PGS_ALGOS_MESSAGES_ROUNDS_H
#define PGS_ALGOS_MESSAGES_ROUNDS_H

#include "core/engine/parts.h"

/* How many such collectives have begun and not ended. */
extern size_t pgs_scheduled;

/* For a request that has just been parked. */
void pgs_rounds_start(struct pgs_request *request);

/* Steps those whose rounds have ended, and returns whether there were any. */
bool pgs_rounds_resume(void);

/* Begin a message of one block. A send from a copy leaves its buffer free at once. */
void pgs_round_send(struct pgs_task *task, int peer, const struct pgs_buffer *block);
void pgs_round_send_copy(struct pgs_task *task, int peer, const struct pgs_buffer *block);

/* With a pipe, that gets the data as it comes, and the block only says how much may. */
void pgs_round_receive_through(struct pgs_task *task, int peer, const struct pgs_buffer *block,
                               struct pgs_pipe *pipe);

static inline void pgs_round_receive(struct pgs_task *task, int peer,
                                     const struct pgs_buffer *block)
{
    pgs_round_receive_through(task, peer, block, NULL);
}

#endif
