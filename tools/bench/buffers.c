#include "tools/bench/buffers.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/error.h"
#include "tools/bench/ranks.h"

#define PAGE 4096

void bench_buffer_release(struct bench_buffer *buffer)
{
    if (!buffer->owner)
        free(buffer->memory);
    else if (buffer->memory)
        buffer->owner->release(buffer->memory);
}

void *bench_buffer_reserve(struct bench_buffer *buffer, size_t bytes)
{
    bytes = pgs_round_up(pgs_max(bytes, 1), PAGE);
    if (bytes <= buffer->bytes)
        return buffer->memory;
    bench_buffer_release(buffer);
    buffer->memory = buffer->owner ? buffer->owner->allocate(bytes) : aligned_alloc(PAGE, bytes);
    if (!buffer->memory)
        bench_fail("rank %d cannot allocate a buffer of %zu bytes", bench_ranks.rank, bytes);
    buffer->bytes = bytes;
    return memset(buffer->memory, 0, bytes);
}

bool bench_cell_fits(const char *name, size_t bytes, size_t needed)
{
    double memory = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    bool fits = bench_max((double)needed * bench_ranks.on_this_node / memory) < 0.25;
    if (!fits && bench_ranks.rank == 0)
        pgs_say("skipping %s of %zu bytes: it needs over a quarter of the node's memory", name,
                bytes);
    return fits;
}
