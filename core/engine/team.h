/* A team: pgshim's state for one communicator or process group. Its collectives run one at a
 * time, and whoever steps the running one may use all of it. */
#ifndef PGS_CORE_ENGINE_TEAM_H
#define PGS_CORE_ENGINE_TEAM_H

#include "core/host/host.h"
#include "core/host/hosts.h"
#include "core/machine/memory.h"

/* What all members know and agree on. */
struct pgs_facts {
    int size;
    int nodes;
    int most_per_node, fewest_per_node;
    bool crowded;  /* at least one member in eight shares its CPUs */
    bool grouped;  /* on one node, in several groups: see core/shm/shape.h */
    bool threaded; /* every member has a progress thread */
    bool foreign;  /* some member may lack pgshim, so only the program's calls may travel */
    const char *host_reason; /* why the host must have every call; NULL once the team is ready */
};

/* What each member tells the others at set-up. */
struct pgs_member {
    int world_rank;
    int node; /* from 0, in the order of each node's first member */
    int tag;  /* send to this member on the hidden communicator with this tag */
    bool crowded;
    struct pgs_memory_key memory; /* of the file that this member last made for its node, if any */
};

enum pgs_team_state {
    PGS_TEAM_COLD, /* not set up yet; of the facts, only `size`, `foreign` and `host_reason` are
                      valid */
    PGS_TEAM_READY,
    PGS_TEAM_HOST_ONLY /* for good, and on all members */
};

enum pgs_request_kind {
    PGS_COLLECTIVE,
    PGS_SEND,
    PGS_RECEIVE,
    PGS_REQUEST_KINDS
};

/* Requests take tickets in the order of their calls, and start in that order. Only the request
 * whose turn it is writes `served`, with a release that hands the team to the next. */
struct pgs_queue {
    _Atomic uint64_t issued, served;
    atomic_int overlapping;   /* collectives that have passed the turn on, but not ended */
    atomic_int pending;       /* asynchronous requests that have not ended */
    struct pgs_request *last; /* of those that wait for their turn; under queue.c's lock */
};

/* Bits of a team's condition; none is ever cleared. Pending requests react at their next step. */
enum {
    PGS_TEAM_FAILED = 1,   /* its release publishes the reason, in `control` */
    PGS_TEAM_CLOSING = 2,  /* being destroyed: receives are cancelled */
    PGS_TEAM_DESERTED = 4, /* no member will receive any more: sends are given up */
    PGS_TEAM_LENT = 8 /* a request was given up, but the host or a peer may touch its buffers */
};

/* What an algorithm may need of one that it hands work to. */
enum pgs_need {
    PGS_NEED_ANY,
    PGS_NEED_OWN,     /* not the host */
    PGS_NEED_PIPELINE /* in shared memory, and asking nothing of the buffers */
};

struct pgs_op;
struct pgs_task;

struct pgs_team {
    MPI_Comm comm; /* borrowed */
    int rank;
    atomic_uint condition;
    enum pgs_team_state state;
    struct pgs_facts facts;
    struct pgs_queue queues[PGS_REQUEST_KINDS];
    struct pgs_member *members; /* may be NULL unless READY */

    /* A process group has a control channel, and a failed collective fails it for good. */
    struct pgs_control *control;
    atomic_int references;    /* of its maker and its listed requests; the last one frees it */
    atomic_size_t lent_bytes; /* of the collectives that were given up while the host had them */
    atomic_int callbacks;     /* that are due or running */

    /* Owned by the layers above. */
    struct pgs_shm *shm;     /* among the members on this node, in the team's order */
    struct pgs_nodes *nodes; /* when facts.nodes > 1 */
    struct pgs_gpu_team *_Atomic gpu;
    struct {
        struct pgs_channel **channels;   /* to each member; NULL if the host has the messages */
        uint64_t origin;                 /* what this member's messages carry: see ring.h */
        const char *host_reason;         /* why it has them, or NULL if nobody has asked */
        size_t handles;                  /* the MPI door's, under pgs_lock */
        unsigned collectives[3];         /* the MPI door's count of each form, for their tags */
        struct pgs_neighbors *neighbors; /* from malloc, once a call has needed them */
        bool returned_errors;            /* its communicator had MPI_ERRORS_RETURN when freed */
    } messages;
    struct pgs_receive_cache *receive_cache;
    struct pgs_choices *choices;
    /* The selection rules, for an algorithm that is made of others; set while READY. */
    const struct pgs_algorithm *(*select)(const struct pgs_op *op, const struct pgs_facts *facts,
                                          enum pgs_need need);
    /* Adds the world ranks that have not come to the call on `shm`; set with that. */
    void (*list_missing)(const struct pgs_task *task, struct pgs_rank_list *missing);
    struct {
        size_t calls, credit, next_vote;
        bool members_checked;
        int64_t repaid_at; /* by pgs_now(): when the set-up will have been worth its time */
    } warm_up;
};

static inline unsigned pgs_team_condition(const struct pgs_team *team)
{
    return atomic_load_explicit(&team->condition, memory_order_acquire);
}

/* The ticket of the oldest collective that has not ended, or of the next. */
static inline uint64_t pgs_team_unfinished(const struct pgs_team *team)
{
    const struct pgs_queue *queue = &team->queues[PGS_COLLECTIVE];
    return queue->served - (uint64_t)queue->overlapping + 1;
}

/* Local and cheap. */
void pgs_team_init(struct pgs_team *team, MPI_Comm comm, int rank, int size);

/* Adds PGS_TEAM_FAILED or PGS_TEAM_CLOSING. */
void pgs_team_mark(struct pgs_team *team, unsigned condition);

/* Drops a reference to a team that lies at the start of memory from malloc. */
void pgs_team_release(struct pgs_team *team);

/* Whether all members belong to this job, and so run pgshim. It needs no messages: if one is from
 * elsewhere, every member sees some stranger. Nothing below may be called otherwise. */
bool pgs_team_is_within_job(const struct pgs_team *team);

/* Collective: fills `members` and `facts`. Returns NULL, or on all members the reason why the team
 * must use the host. */
const char *pgs_team_meet(struct pgs_team *team);

/* Collective: sends each member's own entry of `members` to all again. */
void pgs_team_share(struct pgs_team *team);

/* Collective: whether `yes` holds on every member. */
bool pgs_team_all_agree(const struct pgs_team *team, bool yes);

/* Local: undoes pgs_team_meet. */
void pgs_team_leave(struct pgs_team *team);

/* A member's rank in WORLD, or -1 if that is not known. `team` may be NULL. */
int pgs_team_world_rank(const struct pgs_team *team, int rank);

/* Adds the listed members to `named`. */
void pgs_team_locate(const struct pgs_team *team, const struct pgs_rank_list *ranks,
                     struct pgs_whereabouts *named);

/* The communicator's name for messages, as in `MPI_COMM_WORLD` or `an unnamed communicator of 4`.
 */
const char *pgs_comm_name(MPI_Comm comm, char name[MPI_MAX_OBJECT_NAME]);

#endif
