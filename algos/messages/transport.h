/* The start and the end of the transport, and of a team's part in it. */
#ifndef PGS_ALGOS_MESSAGES_TRANSPORT_H
#define PGS_ALGOS_MESSAGES_TRANSPORT_H

#include "core/engine/team.h"

/* Collective over WORLD. `objection`, which is equal on all ranks, is why not to start, or NULL. */
void pgs_messages_start(const char *objection);

/* Why the host has all messages, or NULL. */
const char *pgs_messages_host_reason(void);

/* When MPI ends. The first waits until this rank's sends are on their way or of no use, and tells
 * the peers that no more will come. */
void pgs_messages_flush(void);
void pgs_messages_stop(void);

/* Collective, for a team that has just been made: fills team->messages, alike on all members. */
void pgs_messages_join(struct pgs_team *team);

/* Waits, for at most `limit`, until no message of the team's that was freed needs its buffer. */
void pgs_messages_await_freed(struct pgs_team *team, int64_t limit);

/* Local, in any state, once none of the team's messages is pending. */
void pgs_messages_leave(struct pgs_team *team);

/* The world rank that a wait for this peer is for, or -1 if it could be one of several. */
int pgs_messages_world_rank(const struct pgs_team *team, int peer);

#endif
