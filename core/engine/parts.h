/* Parts: the messages that a parked request is made of, as a nonblocking collective is. The whole
 * needs no step while any of its parts is pending, and falls due when the last has ended. So
 * thousands may be pending at no cost. All of this needs pgs_lock. */
#ifndef PGS_CORE_ENGINE_PARTS_H
#define PGS_CORE_ENGINE_PARTS_H

#include "core/engine/request_pool.h"

/* The wholes that are due, linked by `next`. It may be compared with NULL without the lock. */
extern struct pgs_request *_Atomic pgs_due_wholes;

/* A message that is described, but yet to be started. Without memory, the whole gets an error and
 * this returns NULL. */
struct pgs_task *pgs_part_new(struct pgs_request *whole, enum pgs_request_kind kind,
                              const struct pgs_buffer *buffer, int peer);

/* Frees a part that has ended. The whole takes over its error, and adds what it has received to the
 * bytes of its own envelope. */
void pgs_part_finish(struct pgs_request *part);

/* Takes a whole that is due, or returns NULL. */
struct pgs_request *pgs_next_due_whole(void);

#endif
