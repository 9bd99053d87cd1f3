/* How a rank writes its slots: through its caches, or around them.
 *
 * A slot's lines were last in its readers' caches. If those share a cache with the writer, ordinary
 * stores are about twice as fast as non-temporal ones. If not, ordinary stores fetch every line
 * before they overwrite it, and are twice as slow. hwloc cannot tell which holds on a virtual
 * machine, whose cores move. So now and then a rank times both ways on a few of its own fills.
 * Readers see the same bytes either way, so the ranks need not agree. */
#ifndef PGS_CORE_SHM_FILLER_H
#define PGS_CORE_SHM_FILLER_H

#include "core/machine/copy.h"

/* For less, the fence after non-temporal stores costs more than they save. */
#define PGS_FILLER_MIN_BYTES (5 * PGS_KIB)

/* From how many bytes a result bypasses the caches: `if_auto`, unless PGSHIM_BYPASS_CACHE is set.
 */
size_t pgs_bypass_threshold(size_t if_auto);

/* Zero it to start. */
struct pgs_filler {
    unsigned fills;
    bool bypasses;
    uint64_t best[2]; /* the present contest's lowest picoseconds per byte, by `bypass` */
};

/* Copies at least PGS_FILLER_MIN_BYTES into a slot. */
void pgs_filler_copy(struct pgs_filler *filler, void *slot, const void *from, size_t bytes);

/* Its decisions, apart from the clock: whether the next fill bypasses the caches, whether it is to
 * be timed, and what it then took. */
bool pgs_filler_bypasses(const struct pgs_filler *filler);
bool pgs_filler_times(const struct pgs_filler *filler);
void pgs_filler_note(struct pgs_filler *filler, uint64_t picoseconds_per_byte);

#endif
