/* A process group's control channel: what each member knows of how far the others have come. The
 * host cannot say whom its collective waits for, so a member that has waited long asks the others
 * by a note on the hidden communicator, and they answer from inside any wait of pgshim's. A healthy
 * program sends notes only for a monitored barrier and as a farewell. Collectives are named by
 * their tickets. All functions are thread-safe. */
#ifndef PGS_CORE_ENGINE_CONTROL_H
#define PGS_CORE_ENGINE_CONTROL_H

#include "core/engine/team.h"

struct pgs_control {
    uint64_t id; /* equal on all members, and unique in the job */
    const int *world_ranks;
    char name[64];
    char failure[PGS_ERROR_TEXT]; /* why the team has failed */
    atomic_bool aborted;          /* the program has failed it, and so knows */

    /* control.c's own. */
    struct pgs_team *team;
    struct pgs_control *next;
    struct pgs_member_view *members; /* NULL once the team has left */
    uint64_t given_up;               /* the first collective that this member will not finish */
    _Atomic uint64_t doomed;         /* the first that some other will not, or UINT64_MAX */
    bool failed_elsewhere;
};

/* Local. Notes are served only while the channel is open. */
void pgs_control_set_open(bool open);
bool pgs_control_is_open(void);

/* Local, with team->control set. Joining fails for lack of memory; leaving is harmless then. */
bool pgs_control_join(struct pgs_team *team);
void pgs_control_leave(struct pgs_team *team);

/* Takes in and answers the notes that have come; the second does so at most every millisecond. The
 * first returns whether all of this rank's notes have been taken. */
bool pgs_control_serve(void);
void pgs_control_serve_when_due(int64_t now);

/* Fails the team, and tells the other members not to wait for this one in that collective or any
 * later. The first reason is kept. */
PGS_COLD void pgs_control_fail(struct pgs_team *team, uint64_t collective, const char *reason);

/* Fails if some member has given the collective up, or closed without it. Takes any team. */
bool pgs_control_may_finish(struct pgs_team *team, uint64_t collective, struct pgs_error *error);

/* For a wait with this limit: asks the members that are not known to have begun the collective,
 * where that is worth its cost; takes any team. The second lists them. */
void pgs_control_ask_absent(struct pgs_team *team, uint64_t collective, int64_t limit);
void pgs_control_list_absent(struct pgs_team *team, uint64_t collective,
                             struct pgs_rank_list *absent);

/* Asks the other members that are not known to have closed, and lists them. A member has closed
 * once it is destroying the team and its receives have ended. */
void pgs_control_ask_closed(struct pgs_team *team, struct pgs_rank_list *open);

/* Whether a team that has lately left is known to have failed on some member. */
bool pgs_control_failed_anywhere(uint64_t id);

/* For a monitored barrier: tells all members that this one has arrived; lists those that have not,
 * in `ranks` too unless that is NULL, and returns whether all have taken this one's note. */
bool pgs_control_arrive(struct pgs_team *team);
bool pgs_control_list_late(struct pgs_team *team, struct pgs_rank_list *late, int *ranks);

/* Lists the members that have given that barrier up or will never come; and gives it up, which
 * fails the team. */
void pgs_control_list_lost(struct pgs_team *team, struct pgs_rank_list *lost);
void pgs_control_leave_barrier(struct pgs_team *team, const char *reason);

#endif
