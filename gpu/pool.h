/* Host memory for staging: pinned up to PGSHIM_PINNED_LIMIT, and pageable beyond it. */
#ifndef PGS_GPU_POOL_H
#define PGS_GPU_POOL_H

#include "core/error.h"

struct pgs_context;

/* Memory of pgshim's own that is registered with CUDA. Unlike memory that CUDA allocates, it stays
 * valid when the program resets the device. Zero it, and set the first two members. */
struct pgs_pin {
    void *start;
    size_t bytes;
    struct pgs_context *owner; /* the context of the last attempt */
    bool held;
};

/* Pins for all contexts, unless that was tried before. Copies work either way, if more slowly. */
bool pgs_pin_hold(struct pgs_pin *pin, struct pgs_context *context);
void pgs_pin_release(struct pgs_pin *pin);

/* Leaves that to pgs_pool_release, which then also unmaps `mapped` bytes. False if the pin is not
 * held, or there is no memory. */
bool pgs_pin_release_later(const struct pgs_pin *pin, size_t mapped);

/* A quarter of the limit is kept for pinning shared memory, and is booked here. */
bool pgs_pool_reserve(size_t bytes);
void pgs_pool_unreserve(size_t bytes);

/* Books and pins the shared memory that all teams use, until pgs_pool_release. */
void pgs_pool_pin_shared(void *start, size_t bytes, size_t booked, struct pgs_context *context);

/* Must not move while it is taken. */
struct pgs_lease {
    char *start; /* aligned to PGS_LEASE_ALIGNMENT; NULL when not taken */
    size_t bytes;
    bool pooled;
    struct pgs_lease *before, *after; /* by address */
};

#define PGS_LEASE_ALIGNMENT 256

/* The size of the pinned pool. */
size_t pgs_pool_capacity(void);

/* Never waits for another lease to end. A NULL context asks for pageable memory. */
bool pgs_lease_take(struct pgs_lease *lease, size_t bytes, struct pgs_context *context,
                    struct pgs_error *error);

/* The same for the slots of a pipeline. The last eighth of the pool is kept for those. */
bool pgs_lease_slots(struct pgs_lease *lease, size_t bytes, struct pgs_context *context,
                     struct pgs_error *error);
void pgs_lease_end(struct pgs_lease *lease);

void pgs_pool_release(void);

#endif
