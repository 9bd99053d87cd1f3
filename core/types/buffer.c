#include "core/types/buffer.h"

size_t pgs_buffer_bytes(const struct pgs_buffer *buffer)
{
    size_t bytes = 0;
    for (int block = 0; block < buffer->blocks; block++)
        bytes += pgs_block_bytes(buffer, block);
    return bytes;
}

/* A copy between the runs of a block and memory without gaps. */
struct transfer {
    char *dense; /* advances */
    bool into_block;
    struct pgs_mover *mover;
    enum pgs_lane lane;
};

static void move_run(const struct pgs_run *run, void *context)
{
    struct transfer *transfer = context;
    struct pgs_run dense = {transfer->dense, run->width, run->rows, (ptrdiff_t)run->width};
    transfer->mover->copy(transfer->mover, transfer->lane, transfer->into_block ? run : &dense,
                          transfer->into_block ? &dense : run);
    transfer->dense += run->width * run->rows;
}

PGS_INLINE void transfer_block(struct transfer transfer, const struct pgs_buffer *buffer, int block,
                               size_t offset, size_t bytes)
{
    if (bytes == 0)
        return;
    const struct pgs_type *type = pgs_block_type(buffer, block);
    char *start = pgs_block_start(buffer, block);
    if (transfer.mover)
        pgs_type_walk(type, start, offset, bytes, move_run, &transfer);
    else if (transfer.into_block)
        pgs_type_unpack(type, start, offset, bytes, transfer.dense);
    else
        pgs_type_pack(type, start, offset, bytes, transfer.dense);
}

void pgs_block_gather(const struct pgs_buffer *buffer, int block, size_t offset, void *to,
                      size_t bytes)
{
    transfer_block((struct transfer){to, false, buffer->mover, PGS_LANE_OUT}, buffer, block, offset,
                   bytes);
}

void pgs_block_scatter(const struct pgs_buffer *buffer, int block, size_t offset, const void *from,
                       size_t bytes)
{
    transfer_block((struct transfer){(char *)from, true, buffer->mover, PGS_LANE_IN}, buffer, block,
                   offset, bytes);
}

/* A mover's copy between two blocks that both have gaps. Each run of the source is laid over the
 * runs that it lands in, so that one copy takes many rows. */
struct relay {
    const struct pgs_buffer *to;
    int block;
    size_t offset; /* advances */
    struct pgs_mover *mover;
    const struct pgs_run *from;
    size_t taken; /* of that run */
};

/* The evenly spaced stretches of `width` bytes that a run holds from its byte `at` on. */
static struct pgs_run stretches_of(const struct pgs_run *run, size_t at, size_t width)
{
    const size_t row = at / run->width, column = at % run->width;
    char *start = run->start + (ptrdiff_t)row * run->pitch + column;
    if (width == run->width)
        return (struct pgs_run){start, width, run->rows - row, run->pitch};
    return (struct pgs_run){start, width, (run->width - column) / width, (ptrdiff_t)width};
}

static void relay_into(const struct pgs_run *run, void *context)
{
    struct relay *relay = context;
    for (size_t at = 0; at < run->width * run->rows;) {
        const size_t width = pgs_min(run->width - at % run->width,
                                     relay->from->width - relay->taken % relay->from->width);
        struct pgs_run to = stretches_of(run, at, width);
        struct pgs_run from = stretches_of(relay->from, relay->taken, width);
        to.rows = from.rows = pgs_min(to.rows, from.rows);
        relay->mover->copy(relay->mover, PGS_LANE_LOCAL, &to, &from);
        at += width * to.rows;
        relay->taken += width * to.rows;
    }
}

static void relay_from(const struct pgs_run *run, void *context)
{
    struct relay *relay = context;
    relay->from = run;
    relay->taken = 0;
    pgs_type_walk(pgs_block_type(relay->to, relay->block), pgs_block_start(relay->to, relay->block),
                  relay->offset, run->width * run->rows, relay_into, relay);
    relay->offset += relay->taken;
}

void pgs_block_relay(const struct pgs_buffer *to, int to_block, const struct pgs_buffer *from,
                     int from_block, size_t offset, size_t bytes)
{
    struct pgs_mover *mover = to->mover ? to->mover : from->mover;
    const struct pgs_type *from_type = pgs_block_type(from, from_block);
    if (!pgs_block_type(to, to_block)->layout) {
        char *dense = pgs_block_start(to, to_block) + offset;
        transfer_block((struct transfer){dense, false, mover, PGS_LANE_LOCAL}, from, from_block,
                       offset, bytes);
    } else if (!from_type->layout) {
        char *dense = pgs_block_start(from, from_block) + offset;
        transfer_block((struct transfer){dense, true, mover, PGS_LANE_LOCAL}, to, to_block, offset,
                       bytes);
    } else if (mover) {
        struct relay relay = {to, to_block, offset, .mover = mover};
        if (bytes > 0)
            pgs_type_walk(from_type, pgs_block_start(from, from_block), offset, bytes, relay_from,
                          &relay);
    } else {
        /* Two walks through a small buffer beat one walk for each short row. */
        char bounce[4 * PGS_KIB];
        for (size_t done = 0; done < bytes; done += sizeof bounce) {
            size_t part = pgs_min(sizeof bounce, bytes - done);
            pgs_block_gather(from, from_block, offset + done, bounce, part);
            pgs_block_scatter(to, to_block, offset + done, bounce, part);
        }
    }
}
