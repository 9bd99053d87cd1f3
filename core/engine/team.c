#include "core/engine/team.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/engine/hook.h"
#include "core/engine/transport.h"
#include "core/host/job.h"
#include "core/machine/crowd.h"
#include "core/report/comms.h"
#include "core/report/quote.h"

/* A tag only has to be unique among the live teams of the rank that receives with it. */
static atomic_bool tag_taken[PGS_TAG_END - PGS_TAG_TEAM_FIRST];
static atomic_size_t last_tag;

/* Goes round, so that the stray messages of a failed team are unlikely to meet a new one. */
static int take_tag(void)
{
    for (size_t tries = 0; tries < PGS_COUNT_OF(tag_taken); tries++) {
        size_t index = ++last_tag % PGS_COUNT_OF(tag_taken);
        if (!atomic_exchange(&tag_taken[index], true))
            return PGS_TAG_TEAM_FIRST + (int)index;
    }
    return -1;
}

static void return_tag(int tag)
{
    if (tag >= 0)
        tag_taken[tag - PGS_TAG_TEAM_FIRST] = false;
}

void pgs_team_init(struct pgs_team *team, MPI_Comm comm, int rank, int size)
{
    pgs_report_forget_comms();
    *team = (struct pgs_team){.comm = comm,
                              .rank = rank,
                              .facts = {.size = size, .host_reason = "new communicator"},
                              .references = 1};
}

void pgs_team_mark(struct pgs_team *team, unsigned condition)
{
    const struct pgs_transport *transport = pgs_transport;
    atomic_fetch_or(&team->condition, condition);
    if (transport && team->messages.channels)
        transport->unpark(team);
}

void pgs_team_release(struct pgs_team *team)
{
    if (atomic_fetch_sub(&team->references, 1) == 1)
        free(team);
}

bool pgs_team_is_within_job(const struct pgs_team *team)
{
    MPI_Group group;
    MPI_Group common;
    int size = 0;
    if (team->comm == MPI_COMM_WORLD)
        return true;
    PMPI(Comm_group)(team->comm, &group);
    PMPI(Group_intersection)(group, pgs_job.group, &common);
    PMPI(Group_size)(common, &size);
    PMPI(Group_free)(&common);
    PMPI(Group_free)(&group);
    return size == team->facts.size;
}

/* `scratch` holds a zero for each world rank and each member. */
static void number_nodes(struct pgs_team *team, int *scratch)
{
    int *number_plus_one = scratch;
    int *population = scratch + pgs_job.size;
    struct pgs_facts *facts = &team->facts;
    int crowded = 0;
    for (int rank = 0; rank < facts->size; rank++) {
        struct pgs_member *member = &team->members[rank];
        int *number = &number_plus_one[pgs_job.node_of[member->world_rank]];
        if (!*number)
            *number = ++facts->nodes;
        member->node = *number - 1;
        population[member->node]++;
        crowded += member->crowded;
    }
    facts->crowded = pgs_crowd_prevails(crowded, facts->size);
    facts->most_per_node = facts->fewest_per_node = population[0];
    for (int node = 1; node < facts->nodes; node++) {
        if (population[node] > facts->most_per_node)
            facts->most_per_node = population[node];
        if (population[node] < facts->fewest_per_node)
            facts->fewest_per_node = population[node];
    }
}

const char *pgs_team_meet(struct pgs_team *team)
{
    int tag = take_tag();
    struct pgs_member *members = calloc((size_t)team->facts.size, sizeof *members);
    int *scratch = calloc((size_t)pgs_job.size + (size_t)team->facts.size, sizeof *scratch);
    bool ready = tag >= 0 && members && scratch;
    if (pgs_team_all_agree(team, ready) && ready) {
        members[team->rank].world_rank = pgs_job.rank;
        members[team->rank].tag = tag;
        members[team->rank].crowded = pgs_job.crowded;
        team->members = members;
        pgs_team_share(team);
        number_nodes(team, scratch);
    } else {
        return_tag(tag);
        free(members);
    }
    free(scratch);
    return team->members ? NULL : "no memory";
}

void pgs_team_share(struct pgs_team *team)
{
    (void)PGS_POLITELY(PMPI(Allgather)(MPI_IN_PLACE, 0, MPI_BYTE, team->members,
                                       sizeof *team->members, MPI_BYTE, team->comm));
}

/* No reduction where the votes fit the stack: any of Debian's MPICH 4.0 takes 130 KiB of it, which
 * a thread that only broadcasts may not have. */
bool pgs_team_all_agree(const struct pgs_team *team, bool yes)
{
    unsigned char mine = yes, votes[2048];
    size_t size = (size_t)team->facts.size;
    bool fits = size <= sizeof votes;
    int code =
        PGS_POLITELY(fits ? PMPI(Allgather)(&mine, 1, MPI_BYTE, votes, 1, MPI_BYTE, team->comm)
                          : PMPI(Allreduce)(&mine, votes, 1, MPI_BYTE, MPI_BAND, team->comm));
    return code == MPI_SUCCESS && !memchr(votes, false, fits ? size : 1);
}

void pgs_team_leave(struct pgs_team *team)
{
    if (team->members)
        return_tag(team->members[team->rank].tag);
    free(team->members);
    team->members = NULL;
}

int pgs_team_world_rank(const struct pgs_team *team, int rank)
{
    return team && team->members && rank >= 0 && rank < team->facts.size
               ? team->members[rank].world_rank
               : -1;
}

void pgs_team_locate(const struct pgs_team *team, const struct pgs_rank_list *ranks,
                     struct pgs_whereabouts *named)
{
    for (int i = 0; i < pgs_rank_list_kept(ranks); i++)
        pgs_whereabouts_add(named, ranks->first[i], pgs_team_world_rank(team, ranks->first[i]));
}

const char *pgs_comm_name(MPI_Comm comm, char name[MPI_MAX_OBJECT_NAME])
{
    int length = 0;
    int size = 0;
    name[0] = '\0';
    if (PMPI(Comm_get_name)(comm, name, &length) == MPI_SUCCESS && length == 0 &&
        PMPI(Comm_size)(comm, &size) == MPI_SUCCESS)
        snprintf(name, MPI_MAX_OBJECT_NAME, "an unnamed communicator of %d", size);
    return pgs_make_printable(name);
}
