/* Two pinned slots: the device copies one while the CPU copies the other. They are taken when the
 * data starts to flow, so a receive that only waits holds none. */
#include "gpu/pipe.h"

#include <sched.h>
#include <stdlib.h>

#include "core/settings/settings.h"
#include "gpu/copier.h"
#include "gpu/model.h"
#include "gpu/pool.h"
#include "gpu/residence.h"

struct pipe {
    struct pgs_pipe base;
    struct pgs_buffer buffer; /* with the mover */
    struct pgs_context *context;
    size_t bytes, slot_bytes;
    size_t done; /* by the CPU */
    bool writes;
    struct pgs_lease lease;
    struct pgs_copier copier;
    struct pgs_error error;
};

/* A lane holds only copies, so this cannot hang. */
static bool settle(struct pipe *pipe)
{
    while (!pipe->error.code && pgs_copier_settle(&pipe->copier, &pipe->error) == PGS_STEP_IDLE)
        sched_yield();
    return !pipe->error.code;
}

static char *place_of(const struct pipe *pipe, size_t offset)
{
    return pipe->lease.start + offset % (2 * pipe->slot_bytes);
}

static bool take_slots(struct pipe *pipe)
{
    size_t bytes = pgs_min(pipe->bytes, 2 * pipe->slot_bytes);
    return !pipe->error.code &&
           (pipe->lease.start || pgs_lease_slots(&pipe->lease, bytes, pipe->context, &pipe->error));
}

static void read_ahead(struct pipe *pipe, size_t offset)
{
    if (offset < pipe->bytes)
        pgs_block_gather(&pipe->buffer, 0, offset, place_of(pipe, offset),
                         pgs_min(pipe->slot_bytes, pipe->bytes - offset));
}

static bool read_next(struct pgs_pipe *base, void *to, size_t bytes)
{
    struct pipe *pipe = (struct pipe *)base;
    for (size_t part; bytes > 0 && take_slots(pipe); bytes -= part) {
        size_t within = pipe->done % pipe->slot_bytes;
        if (pipe->done == 0)
            read_ahead(pipe, 0);
        if (within == 0 && !settle(pipe))
            break;
        if (within == 0)
            read_ahead(pipe, pipe->done + pipe->slot_bytes);
        part = pgs_min(bytes, pipe->slot_bytes - within);
        to = mempcpy(to, place_of(pipe, pipe->done), part);
        pipe->done += part;
    }
    return !pipe->error.code;
}

/* Starts the copy of the last `bytes` bytes, once the other slot is free again. */
static void write_behind(struct pipe *pipe, size_t bytes)
{
    size_t offset = pipe->done - bytes;
    if (bytes > 0 && settle(pipe))
        pgs_block_scatter(&pipe->buffer, 0, offset, place_of(pipe, offset), bytes);
}

static void write_next(struct pgs_pipe *base, const void *from, size_t bytes)
{
    struct pipe *pipe = (struct pipe *)base;
    for (size_t part; bytes > 0 && take_slots(pipe); bytes -= part) {
        part = pgs_min(bytes, pipe->slot_bytes - pipe->done % pipe->slot_bytes);
        memcpy(place_of(pipe, pipe->done), from, part);
        from = (const char *)from + part;
        pipe->done += part;
        if (pipe->done % pipe->slot_bytes == 0)
            write_behind(pipe, pipe->slot_bytes);
    }
}

static void close_pipe(struct pgs_pipe *base, struct pgs_error *error)
{
    struct pipe *pipe = (struct pipe *)base;
    if (pipe->writes)
        write_behind(pipe, pipe->done % pipe->slot_bytes);
    if (!settle(pipe))
        *error = pipe->error;
    pgs_copier_wait(&pipe->copier);
    pgs_lease_end(&pipe->lease);
    free(pipe);
}

void pgs_gpu_open_pipe(struct pgs_task *task)
{
    const bool writes = task->op->recv.blocks > 0;
    const struct pgs_buffer *buffer = writes ? &task->op->recv : &task->op->send;
    struct pgs_residence residence = {0};
    if (!pgs_residence_for_use(buffer, task->team->control != NULL, &residence, &task->error) ||
        !residence.context)
        return;
    struct pipe *pipe = calloc(1, sizeof *pipe);
    if (!pipe) {
        pgs_fail(&task->error, PGS_ERR_NO_MEMORY, "out of memory for staging");
        return;
    }
    pipe->base = (struct pgs_pipe){read_next, write_next, close_pipe};
    pipe->buffer = *buffer;
    pipe->buffer.mover = &pipe->copier.mover;
    pipe->context = residence.context;
    pipe->bytes = pgs_block_bytes(buffer, 0);
    pipe->slot_bytes = pgs_settings.chunk ? pgs_settings.chunk : PGS_SLICE / 2;
    pipe->writes = writes;
    pgs_copier_init(&pipe->copier, residence.context, residence.context);
    task->pipe = &pipe->base;
    task->staged = true;
}
