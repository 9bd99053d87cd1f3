/* The memory that a grid's cells send from and receive into. */
#ifndef BENCH_BUFFERS_H
#define BENCH_BUFFERS_H

#include "core/base.h"

struct bench_allocator {
    void *(*allocate)(size_t bytes);
    void (*release)(void *memory);
};

/* Grows as the sizes rise, so that small cells do not live in a huge allocation. Zero it to start.
 */
struct bench_buffer {
    const struct bench_allocator *owner; /* NULL for memory from the C library */
    void *memory;
    size_t bytes;
};

/* At least `bytes`, with all pages touched. Growing loses the contents. */
void *bench_buffer_reserve(struct bench_buffer *buffer, size_t bytes);
void bench_buffer_release(struct bench_buffer *buffer);

/* Collective: whether the cell (name, bytes) may take `needed` bytes on each rank. Says so if not.
 */
bool bench_cell_fits(const char *name, size_t bytes, size_t needed);

#endif
