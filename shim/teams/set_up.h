/* Setting a team up, which makes its ranks wait for each other. So it happens only where they meet
 * anyway: in MPI_Init, when a communicator or group is made, or in a collective without a root. */
#ifndef PGS_SHIM_TEAMS_SET_UP_H
#define PGS_SHIM_TEAMS_SET_UP_H

#include "core/engine/team.h"
#include "core/types/op.h"

/* Collective and blocking: makes a cold team READY, or on all members HOST_ONLY. */
void pgs_team_set_up(struct pgs_team *team);

/* The same, unless the program has lately freed many teams that it never used. */
void pgs_team_set_up_if_wanted(struct pgs_team *team);

/* Counts a blocking call of a cold team, and sets the team up once that pays. If `urgent`, it does
 * so at the first chance, and until then knows whether the team is foreign. */
void pgs_team_warm_up(struct pgs_team *team, const struct pgs_op *op, bool urgent);

/* Whether a cold team's warm-up has lasted long enough, and only lacks a call in which its ranks
 * meet. All members get the same answer. */
bool pgs_team_is_overdue(const struct pgs_team *team);

/* Local: frees all that the team holds, in any state. */
void pgs_team_tear_down(struct pgs_team *team);

/* Local, after the last team has been torn down. */
void pgs_teams_release_memory(void);

#endif
