/* Memory for the copies of messages: those that come before their receives, and buffered sends.
 *
 * After a burst of them, free() returns its pages to the kernel, and to fault them in again costs
 * several times as much as the copy. So some blocks are kept. All of this needs pgs_lock. */
#ifndef PGS_ALGOS_MESSAGES_SPARES_H
#define PGS_ALGOS_MESSAGES_SPARES_H

#include <stdlib.h>

#include "core/base.h"

/* Shorter blocks are left to malloc, and the kept ones add up to no more than the second. */
#define PGS_SHORTEST_SPARE (4 * PGS_KIB)
#define PGS_MOST_SPARE_BYTES (32 * PGS_MIB)

void *pgs_spares_take(size_t bytes);
void pgs_spares_keep(void *block, size_t bytes);
void pgs_spares_drop_all(void);
size_t pgs_spares_kept_bytes(void);

PGS_INLINE bool pgs_spares_suit(size_t bytes)
{
    return bytes >= PGS_SHORTEST_SPARE && bytes <= PGS_MOST_SPARE_BYTES;
}

/* NULL for lack of memory. */
PGS_INLINE void *pgs_spares_alloc(size_t bytes)
{
    return pgs_spares_suit(bytes) ? pgs_spares_take(bytes) : malloc(bytes);
}

/* `bytes` must be what was asked for. */
PGS_INLINE void pgs_spares_free(void *block, size_t bytes)
{
    if (pgs_spares_suit(bytes))
        pgs_spares_keep(block, bytes);
    else
        free(block);
}

#endif
