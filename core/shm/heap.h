/* Memory for the program that the other ranks of its node can map, so that collectives read and
 * write it in place. All of it is thread-safe. */
#ifndef PGS_CORE_SHM_HEAP_H
#define PGS_CORE_SHM_HEAP_H

#include "core/machine/memory.h"

/* Page-aligned and reserved up front; NULL on failure. */
void *pgs_heap_alloc(size_t bytes);

/* False, doing nothing, unless `memory` came from pgs_heap_alloc and is still live. */
bool pgs_heap_free(void *memory);

/* What a peer needs to find addresses of this process's heap. */
struct pgs_heap_key {
    struct pgs_memory_key memory;
    uintptr_t base;
    size_t bytes;
};

/* The heap's key if it holds all these bytes, or NULL. The key never changes. */
const struct pgs_heap_key *pgs_heap_holding(const void *memory, size_t bytes);

/* A peer's heap in this process, mapped on first use, or NULL. */
char *pgs_heap_map(const struct pgs_heap_key *key);

/* Unmaps the peers' heaps. This process's own stays, because the program may still use it. */
void pgs_heap_unmap_peers(void);

#endif
