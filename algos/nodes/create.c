/* A team's state for the multi-node path: all the memory that its calls will ever need. */
#include "algos/nodes/nodes.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "algos/nodes/merge.h"
#include "core/settings/settings.h"

/* Long enough to hide a network's latency, and short enough to stay in a cache. */
#define AREA PGS_MIB

/* The widest element of a reduction, and the smallest slot of an alltoallv, fit in this. */
#define SMALLEST_PIECE 32

struct pgs_nodes {
    struct pgs_plan plan;
    int64_t numbers[]; /* behind the plan's arrays */
};

struct pgs_plan *pgs_nodes_plan(const struct pgs_team *team)
{
    return &team->nodes->plan;
}

/* No schedule cuts an area into more pieces than a merged alltoall does. */
static size_t area_for(const struct pgs_map *map)
{
    size_t wanted = pgs_settings.chunk ? pgs_settings.chunk : AREA;
    return pgs_round_up(pgs_max(wanted, pgs_merge_slots(map) * SMALLEST_PIECE), PGS_CACHE_LINE);
}

/* Mapped, so that the pages that small calls never touch cost nothing. */
static bool map_scratch(struct pgs_plan *plan)
{
    plan->area = area_for(&plan->map);
    char *scratch =
        mmap(NULL, 2 * plan->area, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (scratch == MAP_FAILED)
        return false;
    plan->scratch[0] = scratch;
    plan->scratch[1] = scratch + plan->area;
    return true;
}

bool pgs_nodes_create(struct pgs_team *team)
{
    size_t size = (size_t)team->facts.size;
    size_t seats = (size_t)team->facts.most_per_node;
    team->nodes = calloc(1, sizeof(struct pgs_nodes) + (3 * size + 4 * seats) * sizeof(int64_t));
    if (!team->nodes)
        return false;

    struct pgs_plan *plan = &team->nodes->plan;
    int64_t *numbers = team->nodes->numbers;
    for (int side = 0; side < 2; side++) {
        plan->shares[side] = (struct pgs_shares){numbers, numbers + seats};
        plan->displs[side] = numbers + 2 * seats;
        numbers += 2 * seats + size;
    }
    plan->incoming = numbers;
    plan->post.team = team;
    plan->post.letters = calloc(2 * size, sizeof(struct pgs_letter));
    if (plan->post.letters && pgs_map_fill(&plan->map, team) && map_scratch(plan))
        return true;
    pgs_nodes_destroy(team);
    return false;
}

void pgs_nodes_destroy(struct pgs_team *team)
{
    if (!team->nodes)
        return;
    struct pgs_plan *plan = &team->nodes->plan;
    if (plan->scratch[0] && !plan->lent)
        munmap(plan->scratch[0], 2 * plan->area);
    pgs_map_clear(&plan->map);
    free(plan->post.letters);
    free(team->nodes);
    team->nodes = NULL;
}
