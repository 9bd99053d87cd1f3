/* A team: pgshim's state for one communicator or process group. One thread uses it at a time. */
#ifndef PGS_CORE_ENGINE_TEAM_H
#define PGS_CORE_ENGINE_TEAM_H

#include "core/host/host.h"
#include "core/machine/memory.h"

/* What all members know and agree on. */
struct pgs_facts {
    int size;
    int nodes;
    int most_per_node, fewest_per_node;
    bool crowded; /* some member shares its CPUs */
};

/* What each member tells the others at set-up. */
struct pgs_member {
    int world_rank;
    int node; /* from 0, in the order of each node's first member */
    int tag;  /* send to this member on the hidden communicator with this tag */
    bool crowded;
    struct pgs_memory_key memory; /* of the segment that this member made for its node, if any */
};

enum pgs_team_state {
    PGS_TEAM_COLD, /* not set up yet; only `comm`, `rank` and `facts.size` are valid */
    PGS_TEAM_READY,
    PGS_TEAM_HOST_ONLY /* all members agreed to use the host; see host_reason */
};

struct pgs_team {
    MPI_Comm comm; /* borrowed */
    int rank;
    struct pgs_facts facts;
    enum pgs_team_state state;
    const char *host_reason;
    size_t cold_calls;
    bool warms_up_long;
    int64_t repaid_at; /* by pgs_now(): when its set-up will have been worth the time */
    unsigned calls;
    struct pgs_member *members; /* may be NULL unless READY */

    /* Owned by the layers above. */
    struct pgs_shm *shm;     /* among the members on this node, in the team's order */
    struct pgs_nodes *nodes; /* when facts.nodes > 1 */
    struct pgs_gpu_team *gpu;
    struct pgs_choices *choices;
};

/* Local and cheap. */
void pgs_team_init(struct pgs_team *team, MPI_Comm comm, int rank, int size);

/* Collective: fills `members` and `facts`. Returns NULL, or on all members the reason why the team
 * must use the host. */
const char *pgs_team_meet(struct pgs_team *team);

/* Collective: sends each member's own entry of `members` to all again. */
void pgs_team_share(struct pgs_team *team);

/* Collective: whether `yes` holds on every member. */
bool pgs_team_all_agree(const struct pgs_team *team, bool yes);

/* Local: undoes pgs_team_meet. */
void pgs_team_leave(struct pgs_team *team);

/* The communicator's name for messages, as in `MPI_COMM_WORLD` or `an unnamed communicator of 4`.
 */
const char *pgs_comm_name(MPI_Comm comm, char name[MPI_MAX_OBJECT_NAME]);

#endif
