/* Sets up a team's shared memory: the first rank of each node makes one segment, and each rank
 * reserves its own region, which so lands on its own NUMA node. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/machine/process.h"
#include "core/settings/settings.h"
#include "core/shm/board.h"
#include "core/shm/segment.h"

#define TREE_RADIX 8

/* Just short of the wrap-around, so that every run of some length goes through it. */
#define FIRST_CALL (UINT32_MAX - 100)

static atomic_size_t bytes_shared;

static size_t segment_bytes(const struct pgs_shm *shm)
{
    return (size_t)shm->size * sizeof(struct pgs_region);
}

static void release(struct pgs_shm *shm)
{
    if (!shm)
        return;
    free(shm->peers);
    free((void *)shm->inputs);
    free(shm->carry);
    free(shm->places);
    free(shm->branches);
    free(shm->rank_at);
    free(shm);
}

static struct pgs_shm *allocate(const struct pgs_team *team)
{
    int node = team->members[team->rank].node;
    size_t size = 1;
    for (int rank = 0; rank < team->facts.size; rank++)
        size += rank != team->rank && team->members[rank].node == node;

    struct pgs_shm *shm = calloc(1, sizeof *shm);
    if (!shm)
        return NULL;
    shm->peers = calloc(size, sizeof *shm->peers);
    shm->inputs = calloc(size, sizeof *shm->inputs);
    shm->places = calloc(size, sizeof *shm->places);
    shm->branches = calloc(size, sizeof *shm->branches);
    shm->rank_at = calloc(size, sizeof *shm->rank_at);
    if (!shm->peers || !shm->inputs || !shm->places || !shm->branches || !shm->rank_at) {
        release(shm);
        return NULL;
    }
    for (int rank = 0; rank < team->facts.size; rank++) {
        if (rank == team->rank)
            shm->rank = shm->size;
        if (team->members[rank].node == node)
            shm->peers[shm->size++].team_rank = rank;
    }
    shm->facts = (struct pgs_facts){.size = shm->size,
                                    .nodes = 1,
                                    .most_per_node = shm->size,
                                    .fewest_per_node = shm->size,
                                    .crowded = team->facts.crowded};
    return shm;
}

/* Longer rounds copy faster, as long as the ring of slots fits the L2 cache. Ranks that share CPUs
 * always fill whole slots, because each round may cost them a context switch. */
static size_t preferred_chunk(const struct pgs_shm *shm)
{
    size_t chunk = pgs_settings.chunk;
    if (!chunk)
        chunk = shm->facts.crowded ? PGS_SLOT_BYTES : pgs_topology_caches().l2 / PGS_SLOTS;
    return pgs_min(pgs_round_up(chunk, PGS_CACHE_LINE), PGS_SLOT_BYTES);
}

static void introduce_myself(struct pgs_shm *shm)
{
    struct pgs_region *mine = shm->mine;
    mine->pid = getpid();
    mine->bell = pgs_own_bell;
    mine->pid_namespace = pgs_pid_namespace();
    mine->chunk = preferred_chunk(shm);
    mine->place = pgs_place_here();

    shm->call = FIRST_CALL - 1;
    shm->horizon = pgs_progress(FIRST_CALL, 0);
    mine->progress = shm->horizon;
    for (int i = 0; i < PGS_CELLS; i++)
        mine->cells[i].call = shm->call;
    for (int i = 0; i < PGS_SLOTS; i++)
        shm->last_use[i] = shm->horizon;
    for (int rank = 0; rank < shm->size; rank++)
        shm->peers[rank].progress = shm->horizon;
}

static bool attach(struct pgs_shm *shm, const struct pgs_memory_key *key)
{
    const size_t region = sizeof(struct pgs_region);
    int fd = pgs_memory_open(key);
    if (fd < 0)
        return false;
    if (pgs_memory_reserve(fd, (size_t)shm->rank * region, region))
        shm->regions = pgs_memory_map(fd, 0, segment_bytes(shm));
    close(fd);
    if (!shm->regions)
        return false;
    /* A forked child has no use for it, and would keep it alive. */
    madvise(shm->regions, segment_bytes(shm), MADV_DONTFORK);
    shm->mine = &shm->regions[shm->rank];
#ifdef MADV_POPULATE_WRITE
    /* Far cheaper than a fault for each page, and peers then map many pages with one. */
    madvise(shm->mine, region, MADV_POPULATE_WRITE);
#endif
    introduce_myself(shm);
    return true;
}

/* Ranks that are not bound to one cache count as sharing it. A quarter is left for the slots and
 * for whatever else the program touches. */
static size_t cache_share(const struct pgs_shm *shm)
{
    if (pgs_settings.bypass_cache != PGS_SWITCH_AUTO)
        return pgs_settings.bypass_cache == PGS_SWITCH_ON ? 0 : SIZE_MAX;
    const int last = PGS_PLACE_LEVELS - 1;
    size_t sharers = 1;
    for (int rank = 0; rank < shm->size; rank++)
        sharers += rank != shm->rank &&
                   shm->regions[rank].place.domain[last] == shm->mine->place.domain[last];
    return pgs_topology_caches().last / sharers / 4 * 3;
}

/* Once all have introduced themselves. */
static void meet_peers(struct pgs_shm *shm)
{
    shm->chunk = PGS_SLOT_BYTES;
    shm->same_pids = true;
    for (int rank = 0; rank < shm->size; rank++) {
        const struct pgs_region *region = &shm->regions[rank];
        shm->places[rank] = region->place;
        shm->peers[rank].bell = region->bell;
        shm->chunk = pgs_min(shm->chunk, region->chunk);
        shm->same_pids &= region->pid_namespace == shm->mine->pid_namespace;
    }
    shm->cache_share = cache_share(shm);
    shm->single_copy = pgs_settings.single_copy && shm->same_pids;
    pgs_shape_build(shm->places, shm->size, TREE_RADIX, shm->branches, shm->rank_at);
}

bool pgs_shm_book(size_t bytes)
{
    if (atomic_fetch_add(&bytes_shared, bytes) + bytes <= pgs_settings.shm_limit)
        return true;
    pgs_shm_unbook(bytes);
    return false;
}

void pgs_shm_unbook(size_t bytes)
{
    bytes_shared -= bytes;
}

static const char *share_segment(struct pgs_team *team, struct pgs_shm *shm)
{
    struct pgs_memory_key *my_key = &team->members[team->rank].memory;
    bool shares = shm && shm->size > 1;
    bool made = shares && shm->rank == 0 && pgs_memory_create(my_key, segment_bytes(shm));
    pgs_team_share(team);
    bool ready = shares ? attach(shm, &team->members[shm->peers[0].team_rank].memory) : shm != NULL;
    ready = pgs_team_all_agree(team, ready);
    if (made)
        close(my_key->fd);
    if (ready && shares)
        meet_peers(shm);
    return ready ? NULL : "no shared memory";
}

const char *pgs_shm_create(struct pgs_team *team)
{
    if (team->facts.most_per_node > PGS_SHM_MAX_RANKS)
        return "too many ranks on a node";
    struct pgs_shm *shm = allocate(team);
    bool shares = shm && shm->size > 1;
    bool allowed = shares && pgs_shm_book(sizeof(struct pgs_region));
    const char *reason = "over PGSHIM_SHM_LIMIT";
    if (pgs_team_all_agree(team, allowed || !shares))
        reason = share_segment(team, shm);
    if (allowed && !shm->regions)
        pgs_shm_unbook(sizeof(struct pgs_region));
    team->shm = shm;
    if (reason)
        pgs_shm_destroy(team);
    return reason;
}

void pgs_shm_destroy(struct pgs_team *team)
{
    struct pgs_shm *shm = team->shm;
    if (shm && shm->regions) {
        if (shm->mine->presence == PGS_PRESENT)
            shm->mine->presence = PGS_LEFT;
        munmap(shm->regions, segment_bytes(shm));
        pgs_shm_unbook(sizeof(struct pgs_region));
    }
    release(shm);
    team->shm = NULL;
}

const struct pgs_facts *pgs_shm_facts(const struct pgs_shm *shm)
{
    return &shm->facts;
}

void *pgs_shm_segment(const struct pgs_shm *shm, size_t *bytes)
{
    *bytes = shm->regions ? segment_bytes(shm) : 0;
    return shm->regions;
}
