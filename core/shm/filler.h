/* How a rank writes its slots, whose lines were last in its readers' caches, and its results.
 *
 * Ordinary stores fetch every line before they overwrite it. That is cheap if the readers share a
 * cache with the writer, and otherwise takes twice as long as non-temporal stores. A string copy
 * fetches nothing on some CPUs, and is slow on others. hwloc cannot tell any of this on a virtual
 * machine, whose cores move. So now and then a rank times all three ways on a few of its own fills.
 * Readers see the same bytes whichever it takes, so the ranks need not agree.
 *
 * A result is about to be read, so only the two ways that keep it in the cache compete for it. */
#ifndef PGS_CORE_SHM_FILLER_H
#define PGS_CORE_SHM_FILLER_H

#include "core/machine/copy.h"

/* For less, the fence after non-temporal stores costs more than they save. */
#define PGS_FILLER_MIN_BYTES (5 * PGS_KIB)

#define PGS_FILLER_TRIALS 3 /* of each way in a contest */

enum pgs_fill_way {
    PGS_FILL_ORDINARY,
    PGS_FILL_STRING,
    PGS_FILL_BYPASSING,
    PGS_FILL_WAYS
};

void pgs_copy_by(enum pgs_fill_way way, void *to, const void *from, size_t bytes);

/* From how many bytes a result bypasses the caches: `if_auto`, unless PGSHIM_BYPASS_CACHE is set.
 */
size_t pgs_bypass_threshold(size_t if_auto);

/* For one kind of copy. All but `for_results` starts as zero. */
struct pgs_filler {
    bool for_results;
    unsigned fills;
    enum pgs_fill_way winner;                         /* of the last contest */
    uint32_t costs[PGS_FILL_WAYS][PGS_FILLER_TRIALS]; /* picoseconds per byte */
};

void pgs_filler_copy_long(struct pgs_filler *filler, void *to, const void *from, size_t bytes);

PGS_INLINE void pgs_filler_copy(struct pgs_filler *filler, void *to, const void *from, size_t bytes)
{
    if (PGS_LIKELY(bytes < PGS_FILLER_MIN_BYTES))
        pgs_copy(to, from, bytes);
    else
        pgs_filler_copy_long(filler, to, from, bytes);
}

/* Into a result, which `bypasses` the caches if it would leave them before it is read. */
PGS_INLINE void pgs_result_copy(struct pgs_filler *filler, bool bypasses, void *to,
                                const void *from, size_t bytes)
{
    if (bypasses && bytes >= PGS_FILLER_MIN_BYTES)
        pgs_copy_bypassing(to, from, bytes);
    else
        pgs_filler_copy(filler, to, from, bytes);
}

/* Its decisions, apart from the clock: the way of the next fill, whether it is to be timed, and
 * what it then took. */
enum pgs_fill_way pgs_filler_way(const struct pgs_filler *filler);
bool pgs_filler_times(const struct pgs_filler *filler);
void pgs_filler_note(struct pgs_filler *filler, uint64_t picoseconds_per_byte);

#endif
