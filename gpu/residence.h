/* Tells host memory from a device's. */
#ifndef PGS_GPU_RESIDENCE_H
#define PGS_GPU_RESIDENCE_H

#include "core/types/buffer.h"

struct pgs_residence {
    struct pgs_context *context; /* NULL for host memory, pinned or not */
    bool managed;                /* the CPU may touch it too, at the price of page faults */
};

/* Where a buffer's data lies: on a device if any of it does, and on the host if there is none. */
bool pgs_residence_of(const struct pgs_buffer *buffer, struct pgs_residence *residence,
                      struct pgs_error *error);

/* The same for a buffer that is about to be used outside the program's streams. cudaMemset and some
 * forms of cudaMemcpy return before they have run, and programs written for other CUDA-aware MPIs
 * do not expect that. So it waits for those calls, and makes later ones finish before they return.
 * If the use is `ordered` after the earlier ones already, as a process group's is by its mark, it
 * waits for no stream. */
bool pgs_residence_for_use(const struct pgs_buffer *buffer, bool ordered,
                           struct pgs_residence *residence, struct pgs_error *error);

/* The unfinished collectives, of all teams, that one of the program's streams waits for. While
 * there are any, that wait for earlier calls has a limit. */
extern atomic_int pgs_followed_collectives;

/* The addresses [low, high) that hold some data; zeroed, there is none. */
struct pgs_span {
    uintptr_t low, high;
};

/* Widens the span to cover the buffer's data. */
void pgs_span_add(struct pgs_span *span, const struct pgs_buffer *buffer);

/* Visits the memory of the first `bytes` bytes of each block. */
void pgs_buffer_walk(const struct pgs_buffer *buffer, size_t bytes, pgs_run_visitor *visit,
                     void *context);

#endif
