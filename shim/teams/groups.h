/* Process groups: teams on private communicators, each with a control channel. */
#ifndef PGS_SHIM_TEAMS_GROUPS_H
#define PGS_SHIM_TEAMS_GROUPS_H

#include "algos/host/receive.h"
#include "core/engine/control.h"

struct pg_group {
    struct pgs_team team; /* first, so that its last reference frees the group */
    struct pgs_control control;
    struct pgs_receive_cache receive_cache;
    _Atomic double timeout; /* in seconds, as the program gave it */
    _Atomic int64_t limit;  /* the same for the engine */
    void *_Atomic stream;
    atomic_bool stream_order;
    struct pg_group *next;
    int world_ranks[];
};

/* The group of all ranks; NULL except between pg_init and the end of the groups. */
extern struct pg_group *_Atomic pgs_world;

/* What the members of a new group or communicator agree on. */
struct pgs_membership {
    const int *world_ranks; /* with this rank among them */
    int count;
    const struct pg_group *parent; /* or NULL */
    int tag;                       /* tells apart those that threads make at once */
};

/* Both are collective over the members. `name` may be NULL. */
bool pgs_comm_make(const struct pgs_membership *members, MPI_Comm *comm, struct pgs_error *error);
struct pg_group *pgs_group_make(const struct pgs_membership *members, const char *name,
                                struct pgs_error *error);

/* An idle group goes at once. Pending requests are waited for, unless the other members turn out to
 * have left without them. After a failure the group is as it was, but closing. */
bool pgs_group_destroy(struct pg_group *group, struct pgs_error *error);

/* Local: destroys every group, the world too. */
void pgs_groups_destroy(void);

/* Collective over WORLD, when MPI ends: lets go of what destroyed groups have left. */
void pgs_groups_stop(void);

#endif
