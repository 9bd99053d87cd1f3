/* A process group: a team on a private communicator, and the account of its pending work. */
#ifndef PGS_SHIM_PG_GROUP_H
#define PGS_SHIM_PG_GROUP_H

#include "core/engine/team.h"
#include "shim/pg/receive.h"
#include "shim/pg/status.h"

/* Work in one queue starts in the order of the calls. */
enum pgs_queue {
    PGS_QUEUE_COLLECTIVES,
    PGS_QUEUE_SENDS,
    PGS_QUEUE_RECEIVES,
    PGS_QUEUES
};

/* Bits of a group's condition; none is ever cleared. Pending work reacts at its next step. */
enum {
    PGS_GROUP_FAILED = 1,   /* see `failure`, which the release of this bit publishes */
    PGS_GROUP_CLOSING = 2,  /* being destroyed: receives are cancelled */
    PGS_GROUP_DESERTED = 4, /* no member will receive any more: sends are given up */
    PGS_GROUP_LENT = 8      /* work was given up, but the host or a peer may touch its buffers */
};

#define PGS_GROUP_NAME 64

struct pg_group {
    struct pgs_team team; /* its communicator is the group's own, and returns errors */
    atomic_uint condition;
    bool threaded; /* every member has a progress thread */
    _Atomic double timeout;
    void *_Atomic stream;

    _Atomic uint64_t collectives; /* begun so far; they are numbered from 1 */
    _Atomic uint64_t doomed; /* the first that some other member will never finish, or UINT64_MAX */
    uint64_t given_up;       /* the first that this member has; set with `failure` */
    /* Whoever ends work lowers its count with release, so that a thread which acquires a zero may
     * use the team. */
    atomic_int pending[PGS_QUEUES];
    atomic_int callbacks;              /* that are due or running */
    pg_work *_Atomic last[PGS_QUEUES]; /* what new work must queue behind; see work.c */

    atomic_int references; /* the program's, and one for each handle of work that had to wait */
    uint64_t id;           /* equal on all members, and unique in the job */
    struct pgs_receive_cache receive_cache;
    int *world_ranks;
    struct pgs_roll *roll;
    pg_group *next;
    char name[PGS_GROUP_NAME];
    char failure[PGS_PG_TEXT];
};

/* NULL except between pg_init and the last pg_finalize. */
extern pg_group *_Atomic pgs_world;

static inline unsigned pgs_group_condition(const pg_group *group)
{
    return atomic_load_explicit(&group->condition, memory_order_acquire);
}

static inline double pgs_group_timeout(const pg_group *group)
{
    return atomic_load_explicit(&group->timeout, memory_order_relaxed);
}

/* Each check includes those above it: the library runs, there is a group, it takes new work. */
pg_status pgs_check_running(const char *call);
pg_status pgs_check_group(struct pgs_caller caller);
PGS_COLD pg_status pgs_group_refuse(struct pgs_caller caller);

PGS_INLINE pg_status pgs_check_usable(struct pgs_caller caller)
{
    if (PGS_LIKELY(caller.group && atomic_load_explicit(&pgs_world, memory_order_acquire) &&
                   !pgs_group_condition(caller.group)))
        return PG_OK;
    pg_status status = pgs_group_refuse(caller);
    if (status == PG_OK)
        __builtin_unreachable();
    return status;
}

/* Checks that the argument `name` is a rank of the caller's group. */
PGS_INLINE pg_status pgs_check_rank(struct pgs_caller caller, const char *name, int rank)
{
    int size = caller.group->team.facts.size;
    if (PGS_UNLIKELY(rank < 0 || rank >= size))
        return PGS_PG_INVALID(caller, "%s is %d, but the group's ranks are 0 to %d", name, rank,
                              size - 1);
    return PG_OK;
}

/* The number of the oldest collective that has not ended, or of the next. */
static inline uint64_t pgs_group_unfinished(const pg_group *group)
{
    return group->collectives - (uint64_t)group->pending[PGS_QUEUE_COLLECTIVES] + 1;
}

/* Fails the group, and tells the other members not to wait for this one in the collective of that
 * number or any later. The first reason is kept. */
PGS_COLD void pgs_group_fail(pg_group *group, uint64_t collective, const char *reason);

void pgs_group_release(pg_group *group);

/* create.c. Collective over the members, which are ranks of WORLD; the caller's group, if any, is
 * the parent. */
pg_status pgs_group_make(struct pgs_caller caller, const int *world_ranks, int count,
                         const pg_group_options *options, pg_group **made);
pg_status pgs_comm_make(struct pgs_caller caller, const int *world_ranks, int count, int tag,
                        MPI_Comm *comm);

/* destroy.c. Makes a new group known; and destroys every group, the world too. */
void pgs_group_register(pg_group *group);
void pgs_groups_destroy(void);

#endif
