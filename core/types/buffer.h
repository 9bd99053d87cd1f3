/* One buffer argument of a call, seen as blocks of bytes: one block, or one for each rank. */
#ifndef PGS_CORE_TYPES_BUFFER_H
#define PGS_CORE_TYPES_BUFFER_H

#include "core/machine/copy.h"
#include "core/types/layout.h"

/* The counts or displacements of a `v` form, as the caller passed them. */
struct pgs_ints {
    const void *values; /* NULL when the call has none */
    bool wide;          /* 64 bits each (MPI_Count, MPI_Aint, size_t); otherwise int */
};

static inline ptrdiff_t pgs_ints_at(struct pgs_ints ints, int index)
{
    return ints.wide ? (ptrdiff_t)((const int64_t *)ints.values)[index]
                     : ((const int *)ints.values)[index];
}

/* Copies in one lane finish in order; different lanes overlap. */
enum pgs_lane {
    PGS_LANE_OUT,   /* from the buffer into host memory */
    PGS_LANE_IN,    /* from host memory into the buffer */
    PGS_LANE_LOCAL, /* from one buffer of the call to the other; either may be host memory */
    PGS_LANES
};

/* Most fences that an algorithm has outstanding in one lane. */
#define PGS_MOVER_DEPTH 16

/* Copies, asynchronously, memory that the CPU cannot touch. One mover serves both buffers of one
 * operation. After a failure it sets `error`, skips all copies and reports every fence passed. */
struct pgs_mover {
    /* Starts a copy between runs of equal width and rows. */
    void (*copy)(struct pgs_mover *mover, enum pgs_lane lane, const struct pgs_run *to,
                 const struct pgs_run *from);
    /* Marks the copies started so far in a lane. */
    void (*fence)(struct pgs_mover *mover, enum pgs_lane lane);
    /* How many of the lane's fences have been passed since the operation began. Never blocks. */
    size_t (*passed)(struct pgs_mover *mover, enum pgs_lane lane);
    struct pgs_error error;
};

/* Reads or writes, from start to end, one block that the CPU cannot touch. The device's copies run
 * ahead of the reads and behind the writes, and a call waits only for the one that it needs. */
struct pgs_pipe {
    bool (*read)(struct pgs_pipe *pipe, void *to, size_t bytes);
    void (*write)(struct pgs_pipe *pipe, const void *from, size_t bytes);
    /* Completes the writes and frees the pipe. Any failure goes to `error`. */
    void (*close)(struct pgs_pipe *pipe, struct pgs_error *error);
};

struct pgs_buffer {
    char *base;
    int blocks;   /* 0 when this rank does not use the buffer */
    size_t count; /* elements in each block, unless `counts` is set */
    struct pgs_type type;
    struct pgs_ints counts;
    struct pgs_ints displs;  /* in extents; without them, the blocks follow one another */
    struct pgs_mover *mover; /* NULL for host memory */
    /* One for each block in a `w` form, and otherwise NULL; unset without `counts`. Its counts and
     * displacements are in bytes, and `type` is a byte with the layout of any block that has one.
     */
    const struct pgs_type *types;
};

static inline bool pgs_buffer_is_typed(const struct pgs_buffer *buffer)
{
    return buffer->counts.values && buffer->types;
}

static inline const struct pgs_type *pgs_block_type(const struct pgs_buffer *buffer, int block)
{
    return pgs_buffer_is_typed(buffer) ? &buffer->types[block] : &buffer->type;
}

/* The block that concerns `rank`, in a buffer with one block or one for each rank. */
static inline int pgs_block_of(const struct pgs_buffer *buffer, int rank)
{
    return buffer->blocks > 1 ? rank : 0;
}

static inline size_t pgs_block_count(const struct pgs_buffer *buffer, int block)
{
    return buffer->counts.values ? (size_t)pgs_ints_at(buffer->counts, block) : buffer->count;
}

static inline size_t pgs_block_bytes(const struct pgs_buffer *buffer, int block)
{
    return pgs_block_count(buffer, block) * buffer->type.size;
}

/* Takes time linear in `block` when there are counts but no displacements. */
static inline char *pgs_block_start(const struct pgs_buffer *buffer, int block)
{
    ptrdiff_t elements = 0;
    if (PGS_LIKELY(!buffer->counts.values))
        elements = (ptrdiff_t)buffer->count * block;
    else if (buffer->displs.values)
        elements = pgs_ints_at(buffer->displs, block);
    else
        for (int before = 0; before < block; before++)
            elements += pgs_ints_at(buffer->counts, before);
    /* Integer arithmetic, because MPI_BOTTOM is a null pointer. */
    return (char *)((uintptr_t)buffer->base + (uintptr_t)(elements * buffer->type.extent));
}

/* In host memory. GCC would fill an initializer in elsewhere and copy it: see pgs_type_copy. */
PGS_INLINE struct pgs_buffer pgs_single_block(char *base, size_t count, const struct pgs_type *type)
{
    struct pgs_buffer buffer;
    buffer.base = base;
    buffer.blocks = 1;
    buffer.count = count;
    buffer.type = pgs_type_copy(type);
    buffer.counts.values = buffer.displs.values = NULL;
    buffer.counts.wide = buffer.displs.wide = false;
    buffer.mover = NULL;
    buffer.types = NULL;
    return buffer;
}

/* One block of a buffer as a buffer of its own. */
PGS_INLINE struct pgs_buffer pgs_block_as_buffer(const struct pgs_buffer *buffer, int block)
{
    const struct pgs_type *type = pgs_block_type(buffer, block);
    size_t count = pgs_block_count(buffer, block);
    if (pgs_buffer_is_typed(buffer) && count > 0)
        count /= type->size;
    struct pgs_buffer single = pgs_single_block(pgs_block_start(buffer, block), count, type);
    single.mover = buffer->mover;
    return single;
}

/* Whether memcpy can reach the blocks. */
static inline bool pgs_buffer_is_plain(const struct pgs_buffer *buffer)
{
    return !buffer->type.layout && !buffer->mover;
}

/* The bytes of all blocks together. */
size_t pgs_buffer_bytes(const struct pgs_buffer *buffer);

/* The three functions below, for buffers that are not plain. */
void pgs_block_gather(const struct pgs_buffer *buffer, int block, size_t offset, void *to,
                      size_t bytes);
void pgs_block_scatter(const struct pgs_buffer *buffer, int block, size_t offset, const void *from,
                       size_t bytes);
void pgs_block_relay(const struct pgs_buffer *to, int to_block, const struct pgs_buffer *from,
                     int from_block, size_t offset, size_t bytes);

/* Move bytes [offset, offset + bytes) of a block's data. With a mover they only start the copy. */
PGS_INLINE void pgs_block_read(const struct pgs_buffer *buffer, int block, size_t offset, void *to,
                               size_t bytes)
{
    if (PGS_UNLIKELY(!pgs_buffer_is_plain(buffer)))
        pgs_block_gather(buffer, block, offset, to, bytes);
    else if (bytes > 0)
        pgs_copy(to, pgs_block_start(buffer, block) + offset, bytes);
}

PGS_INLINE void pgs_block_write(const struct pgs_buffer *buffer, int block, size_t offset,
                                const void *from, size_t bytes)
{
    if (PGS_UNLIKELY(!pgs_buffer_is_plain(buffer)))
        pgs_block_scatter(buffer, block, offset, from, bytes);
    else if (bytes > 0)
        pgs_copy(pgs_block_start(buffer, block) + offset, from, bytes);
}

PGS_INLINE void pgs_block_copy(const struct pgs_buffer *to, int to_block,
                               const struct pgs_buffer *from, int from_block, size_t offset,
                               size_t bytes)
{
    if (PGS_UNLIKELY(!pgs_buffer_is_plain(to) || !pgs_buffer_is_plain(from)))
        pgs_block_relay(to, to_block, from, from_block, offset, bytes);
    else if (bytes > 0)
        pgs_copy(pgs_block_start(to, to_block) + offset, pgs_block_start(from, from_block) + offset,
                 bytes);
}

#endif
