/* Copies between device buffers and pageable host memory, through a ring of pinned slots. The CPU
 * copies one slot while the device copies another. The driver's own copy would block the thread. */
#ifndef PGS_GPU_BOUNCE_H
#define PGS_GPU_BOUNCE_H

#include "gpu/copier.h"
#include "gpu/pool.h"

#define PGS_BOUNCE_SLOTS 4

/* A device buffer, and the host memory that stands in for it. */
struct pgs_mirror {
    const struct pgs_buffer *buffer;
    struct pgs_buffer host;
};

/* Zeroed, it is idle. It must not move otherwise. */
struct pgs_bounce {
    struct pgs_lease lease;
    struct pgs_mirror mirror;
    enum pgs_lane lane;
    size_t limit;
    struct pgs_bounce_chunk {
        int block;
        size_t offset, bytes;
        size_t fence;
    } next, chunks[PGS_BOUNCE_SLOTS];
    size_t begun, ended;
};

/* For at most `limit` bytes of each block. False if the pool has no room for the slots. */
bool pgs_bounce_begin(struct pgs_bounce *bounce, const struct pgs_copier *copier,
                      const struct pgs_mirror *mirror, enum pgs_lane lane, size_t limit);

/* DONE, MOVED or IDLE. A failure ends it early, and is the copier's. */
enum pgs_step pgs_bounce_step(struct pgs_bounce *bounce, struct pgs_copier *copier);

#endif
