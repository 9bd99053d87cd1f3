#include "gpu/bounce.h"

#define LARGEST_SLOT (512 * PGS_KIB)

bool pgs_bounce_begin(struct pgs_bounce *bounce, const struct pgs_copier *copier,
                      const struct pgs_mirror *mirror, enum pgs_lane lane, size_t limit)
{
    *bounce = (struct pgs_bounce){.mirror = *mirror, .lane = lane, .limit = limit};
    size_t bytes = pgs_min(PGS_BOUNCE_SLOTS * LARGEST_SLOT, pgs_pool_capacity() / 16);
    struct pgs_error error;
    if (pgs_lease_slots(&bounce->lease, bytes, copier->lanes[lane].context, &error) &&
        !bounce->lease.pooled)
        pgs_lease_end(&bounce->lease);
    return bounce->lease.start != NULL;
}

static size_t slot_bytes(const struct pgs_bounce *bounce)
{
    return bounce->lease.bytes / PGS_BOUNCE_SLOTS;
}

/* Moves `next` on to the first bytes that are left. False if there are none. */
static bool find_next(struct pgs_bounce *bounce)
{
    struct pgs_bounce_chunk *next = &bounce->next;
    const struct pgs_buffer *buffer = bounce->mirror.buffer;
    for (; next->block < buffer->blocks; next->block++, next->offset = 0) {
        size_t bytes = pgs_min(bounce->limit, pgs_block_bytes(buffer, next->block));
        next->bytes = pgs_min(bytes - next->offset, slot_bytes(bounce));
        if (next->bytes > 0)
            return true;
    }
    return false;
}

/* Between a chunk's slot and the device, or without a mover host memory. */
static void copy_chunk(const struct pgs_bounce *bounce, size_t number, struct pgs_mover *mover)
{
    const struct pgs_bounce_chunk *chunk = &bounce->chunks[number % PGS_BOUNCE_SLOTS];
    char *slot = bounce->lease.start + number % PGS_BOUNCE_SLOTS * slot_bytes(bounce);
    struct pgs_buffer buffer = mover ? *bounce->mirror.buffer : bounce->mirror.host;
    buffer.mover = mover;
    if ((bounce->lane == PGS_LANE_OUT) == (mover != NULL))
        pgs_block_read(&buffer, chunk->block, chunk->offset, slot, chunk->bytes);
    else
        pgs_block_write(&buffer, chunk->block, chunk->offset, slot, chunk->bytes);
}

static void begin_chunk(struct pgs_bounce *bounce, struct pgs_copier *copier)
{
    bounce->next.fence = copier->lanes[bounce->lane].fenced;
    bounce->chunks[bounce->begun % PGS_BOUNCE_SLOTS] = bounce->next;
    if (bounce->lane == PGS_LANE_IN)
        copy_chunk(bounce, bounce->begun, NULL);
    copy_chunk(bounce, bounce->begun++, &copier->mover);
    copier->mover.fence(&copier->mover, bounce->lane);
    bounce->next.offset += bounce->next.bytes;
}

enum pgs_step pgs_bounce_step(struct pgs_bounce *bounce, struct pgs_copier *copier)
{
    struct pgs_mover *mover = &copier->mover;
    while (bounce->begun - bounce->ended < PGS_BOUNCE_SLOTS && !mover->error.code &&
           find_next(bounce))
        begin_chunk(bounce, copier);
    if (bounce->ended == bounce->begun) {
        pgs_lease_end(&bounce->lease);
        return PGS_STEP_DONE;
    }
    if (mover->passed(mover, bounce->lane) <=
        bounce->chunks[bounce->ended % PGS_BOUNCE_SLOTS].fence)
        return PGS_STEP_IDLE;
    if (bounce->lane == PGS_LANE_OUT)
        copy_chunk(bounce, bounce->ended, NULL);
    bounce->ended++;
    return PGS_STEP_MOVED;
}
