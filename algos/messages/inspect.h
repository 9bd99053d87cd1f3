/* What a long wait does about its peers: it wakes those that hold it up, and gives up on those that
 * have gone. These take the lock. */
#ifndef PGS_ALGOS_MESSAGES_INSPECT_H
#define PGS_ALGOS_MESSAGES_INSPECT_H

#include "core/engine/task.h"
#include "core/engine/transport.h"

/* For any wait, as often as it likes. */
void pgs_messages_inspect(int64_t now);

/* For a test. If that wakes a peer, this stays while the two move their messages. */
void pgs_messages_inspect_and_follow(void);

/* A rank that has ended MPI is no error while the program may still cancel a message, or send it to
 * itself. So a long wait asks for that: the first is the transport's `insist`, and the second fails
 * if no more messages can come from `source`. */
void pgs_messages_insist(const struct pgs_any_of *any_of);
bool pgs_messages_may_come(const struct pgs_team *team, int source, struct pgs_error *error);

/* Calls `visit` for every message that has a task. Needs the lock. */
void pgs_messages_visit(void (*visit)(struct pgs_task *task, void *context), void *context);

/* Needs pgs_lock. Whether a pending receive has matched, or some source of it may still send. */
bool pgs_receive_may_yet_end(struct pgs_task *task);

#endif
