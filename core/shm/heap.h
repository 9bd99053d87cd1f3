/* Memory for the program that the other ranks of its node can map, so that collectives read and
 * write it in place. A forked child gets a private copy. All of it is thread-safe. */
#ifndef PGS_CORE_SHM_HEAP_H
#define PGS_CORE_SHM_HEAP_H

#include "core/shm/views.h"

/* Page-aligned and reserved up front; NULL on failure. */
void *pgs_heap_alloc(size_t bytes);

/* False, doing nothing, unless `memory` came from pgs_heap_alloc and is still live. */
bool pgs_heap_free(void *memory);

/* Whether one slab holds all these bytes; *key is then that slab's. */
bool pgs_heap_locate(const void *memory, size_t bytes, struct pgs_slab_key *key);

#endif
