/* How long a wait has lasted. A wait reads the clock all the time, so a long gap means that the
 * process was suspended, and likely its peers too. That must not use up a timeout. */
#ifndef PGS_CORE_ENGINE_STOPWATCH_H
#define PGS_CORE_ENGINE_STOPWATCH_H

#include "core/base.h"

#define PGS_LONGEST_COUNTED_GAP PGS_SECOND

/* A zeroed one starts with its first reading. */
struct pgs_stopwatch {
    int64_t began, read_at;
};

static inline int64_t pgs_stopwatch_read(struct pgs_stopwatch *stopwatch, int64_t now)
{
    if (!stopwatch->began)
        stopwatch->began = now;
    else if (now - stopwatch->read_at > PGS_LONGEST_COUNTED_GAP)
        stopwatch->began += now - stopwatch->read_at - PGS_LONGEST_COUNTED_GAP;
    stopwatch->read_at = now;
    return now - stopwatch->began;
}

#endif
