/* The roll: what a member knows of how far the others have come. The host cannot say whom its
 * collective waits for, so a member that has waited long asks the others by a note on the hidden
 * communicator, and they answer from inside any wait of pgshim's. A healthy program sends notes
 * only for a monitored barrier and as a farewell. All functions are thread-safe. */
#ifndef PGS_SHIM_PG_ROLL_H
#define PGS_SHIM_PG_ROLL_H

#include "shim/pg/group.h"

/* In a group up to this size, a note to every member is cheap. */
#define PGS_ROLL_SMALL 64

/* Local. pgs_roll_stop is collective over WORLD, and answers until no note is under way. */
void pgs_roll_start(void);
void pgs_roll_stop(void);

/* Local. Joining fails for lack of memory; leaving is harmless then. */
bool pgs_roll_join(pg_group *group);
void pgs_roll_leave(pg_group *group);

/* Takes in and answers the notes that have come; pgs_roll_serve_lazily at most every millisecond.
 */
void pgs_roll_serve(void);
void pgs_roll_serve_lazily(void);

/* Asks the members that are not known to have begun the collective of this number; lists them. */
void pgs_roll_ask(pg_group *group, uint64_t collective);
void pgs_roll_list_absent(pg_group *group, uint64_t collective, struct pgs_rank_list *absent);

/* Asks the other members that are not known to have closed, and lists them. A member has closed
 * once it is destroying the group and its receives have ended. */
void pgs_roll_ask_closed(pg_group *group, struct pgs_rank_list *open);

/* Tells all members that the group has failed here. */
void pgs_roll_tell_failure(pg_group *group);

/* Lists the members that have given this collective up, or closed without it. Their notes lower the
 * group's `doomed`. */
void pgs_roll_list_lost(pg_group *group, uint64_t collective, struct pgs_rank_list *lost);

/* Whether a group that has lately left the roll is known to have failed on some member. */
bool pgs_roll_failed_anywhere(uint64_t group);

/* For a monitored barrier: tells all members that this one has arrived; whether another one has;
 * whether all have taken this one's note. */
pg_status pgs_roll_arrive(struct pgs_caller caller, pg_group *group);
bool pgs_roll_has_arrived(pg_group *group, int rank);
bool pgs_roll_arrival_delivered(pg_group *group);

#endif
