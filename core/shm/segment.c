/* Sets up a team's shared memory: a segment on each node, with a region for each rank. */
#include "core/shm/segment.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/machine/process.h"
#include "core/settings/settings.h"
#include "core/shm/pool.h"

/* Just short of the wrap-around, so that every run of some length goes through it. */
#define FIRST_CALL (UINT32_MAX - 100)

/* Under a limit on the address space, this many segments may take more than an eighth of it. */
#define FEW_SEGMENTS 64

static atomic_size_t segment_count;

static void release(struct pgs_shm *shm)
{
    if (!shm)
        return;
    free(shm->peers);
    free((void *)shm->inputs);
    free(shm->carry);
    pgs_shape_free(&shm->shape);
    free(shm);
}

static struct pgs_shm *allocate(const struct pgs_team *team, struct pgs_seat seat,
                                struct pgs_slot_pool *pool)
{
    struct pgs_shm *shm = calloc(1, sizeof *shm);
    if (!shm)
        return NULL;
    shm->peers = calloc((size_t)seat.count, sizeof *shm->peers);
    shm->inputs = calloc((size_t)seat.count, sizeof *shm->inputs);
    if (!shm->peers || !shm->inputs || !pgs_shape_allocate(&shm->shape, seat.count)) {
        release(shm);
        return NULL;
    }
    shm->rank = seat.index;
    shm->pool = pool;
    for (int rank = 0; rank < team->facts.size; rank++)
        if (team->members[rank].node == team->members[team->rank].node)
            shm->peers[shm->size++].team_rank = rank;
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
    mine->seat = shm->pool->seat.index;
    mine->bell = pgs_own_bell;
    mine->pid_namespace = pgs_pid_namespace();
    mine->chunk = preferred_chunk(shm);
    mine->place = pgs_place_here();

    shm->call = FIRST_CALL - 1;
    shm->horizon = pgs_progress(FIRST_CALL, 0);
    mine->progress = shm->horizon;
    mine->starved_call = shm->call;
    for (int i = 0; i < PGS_CELLS; i++)
        mine->cells[i].call = shm->call;
    for (int i = 0; i < PGS_SLOTS; i++)
        shm->last_use[i].progress = shm->horizon;
    for (int rank = 0; rank < shm->size; rank++)
        shm->peers[rank].progress = shm->horizon;
}

static bool leaves_address_space(const struct pgs_shm *shm)
{
    struct rlimit space;
    return segment_count < FEW_SEGMENTS || getrlimit(RLIMIT_AS, &space) != 0 ||
           segment_count * pgs_segment_bytes(shm->size) <= space.rlim_cur / 8;
}

static bool attach(void *context, char *memory)
{
    struct pgs_shm *shm = context;
    if (!shm || !memory)
        return shm != NULL;
    shm->regions = (struct pgs_region *)memory;
    shm->mine = &shm->regions[shm->rank];
    introduce_myself(shm);
    return leaves_address_space(shm);
}

/* Ranks that are not bound to one cache count as sharing it. Buffers that just fill it still mostly
 * hit, so they may exceed it by a quarter. */
static size_t cache_share(const struct pgs_shm *shm)
{
    const int last = PGS_PLACE_LEVELS - 1;
    size_t sharers = 1;
    for (int rank = 0; rank < shm->size; rank++)
        sharers += rank != shm->rank &&
                   shm->regions[rank].place.domain[last] == shm->mine->place.domain[last];
    return pgs_bypass_threshold(pgs_topology_caches().last / sharers / 4 * 5);
}

static void meet_peer(struct pgs_shm *shm, int rank)
{
    struct pgs_region *region = &shm->regions[rank];
    struct pgs_peer *peer = &shm->peers[rank];
    char *segment_end = (char *)shm->regions + pgs_segment_bytes(shm->size);
    peer->bell = region->bell;
    peer->alone[0] = rank;
    peer->alone[1] = PGS_NO_MORE_RANKS;
    peer->rings[PGS_SMALL_RING] = region->small_slots;
    peer->rings[PGS_SPARE_RING] = segment_end - (size_t)(rank + 1) * PGS_RING_BYTES;
    for (int ring = 0; ring < PGS_POOL_RINGS; ring++)
        peer->rings[PGS_FIRST_POOL_RING + ring] = pgs_slot_pool_ring(shm->pool, region->seat, ring);
    shm->shape.places[rank] = region->place;
    shm->chunk = pgs_min(shm->chunk, region->chunk);
    shm->same_pids &= region->pid_namespace == shm->mine->pid_namespace;
}

/* Once all have introduced themselves. */
static void meet_peers(struct pgs_shm *shm)
{
    shm->chunk = PGS_SLOT_BYTES;
    shm->same_pids = true;
    for (int rank = 0; rank < shm->size; rank++)
        meet_peer(shm, rank);
    shm->cache_share = cache_share(shm);
    shm->result_filler.for_results = shm->own_filler.for_results = true;
    shm->single_copy = pgs_settings.single_copy && shm->same_pids;
    pgs_shape_build(&shm->shape, shm->rank);
    shm->facts.grouped = shm->shape.group_count > 1;
}

const char *pgs_shm_create(struct pgs_team *team, struct pgs_slot_pool *pool)
{
    if (team->facts.most_per_node > PGS_SHM_MAX_RANKS)
        return "too many ranks on a node";
    if (team->facts.most_per_node > 1 && pool->failure)
        return pool->failure;
    const struct pgs_seat seat = pgs_seat_in(team);
    const size_t region = sizeof(struct pgs_region);
    struct pgs_shm *shm = allocate(team, seat, pool);
    const char *reason = pgs_shm_share(team, &(struct pgs_sharing){pgs_segment_bytes(seat.count),
                                                                   (size_t)seat.index * region,
                                                                   region, attach, shm});
    if (reason || !shm) {
        release(shm);
        return reason;
    }
    if (shm->regions) {
        segment_count++;
        meet_peers(shm);
    }
    team->shm = shm;
    team->list_missing = pgs_shm_list_missing;
    team->facts.grouped = team->facts.nodes == 1 && shm->facts.grouped;
    return NULL;
}

void pgs_shm_destroy(struct pgs_team *team)
{
    struct pgs_shm *shm = team->shm;
    if (shm && shm->regions) {
        shm->mine->absence |= PGS_LEFT;
        pgs_slot_pool_leave(shm);
        pgs_shm_unbook(sizeof(struct pgs_region));
        segment_count--;
    }
    release(shm);
    team->shm = NULL;
}

const struct pgs_facts *pgs_shm_facts(const struct pgs_shm *shm)
{
    return &shm->facts;
}

struct pgs_shared_range pgs_shm_team_slots(const struct pgs_shm *shm)
{
    const size_t share = shm->regions ? sizeof(struct pgs_region) : 0;
    return (struct pgs_shared_range){shm->regions, share * (size_t)shm->size, share};
}

struct pgs_shared_range pgs_shm_pool_slots(const struct pgs_shm *shm)
{
    const size_t share = shm->regions ? PGS_POOL_RINGS * PGS_RING_BYTES : 0;
    return (struct pgs_shared_range){shm->pool->memory, share * (size_t)shm->pool->seat.count,
                                     share};
}
