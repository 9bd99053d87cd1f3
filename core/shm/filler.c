#include "core/shm/filler.h"

#include "core/settings/settings.h"

/* In every PERIOD fills, those from FIRST_TIMED take the two ways in turn. The ones before have put
 * a new team's slots to use. The slower way thus costs under 1%. */
#define PERIOD 512
#define FIRST_TIMED 16
#define TIMED 6

/* A reader finds bypassed data in memory, so the writer must gain clearly. */
#define MARGIN_PERCENT 150

size_t pgs_bypass_threshold(size_t if_auto)
{
    if (pgs_settings.bypass_cache == PGS_SWITCH_AUTO)
        return if_auto;
    return pgs_settings.bypass_cache == PGS_SWITCH_ON ? 0 : SIZE_MAX;
}

static unsigned turn_in_contest(const struct pgs_filler *filler)
{
    return filler->fills % PERIOD - FIRST_TIMED;
}

bool pgs_filler_times(const struct pgs_filler *filler)
{
    return turn_in_contest(filler) < TIMED;
}

bool pgs_filler_bypasses(const struct pgs_filler *filler)
{
    return pgs_filler_times(filler) ? turn_in_contest(filler) % 2 : filler->bypasses;
}

void pgs_filler_note(struct pgs_filler *filler, uint64_t picoseconds_per_byte)
{
    unsigned turn = turn_in_contest(filler);
    filler->fills++;
    if (turn >= TIMED)
        return;
    uint64_t *best = &filler->best[turn % 2];
    if (turn < 2 || picoseconds_per_byte < *best)
        *best = picoseconds_per_byte;
    if (turn == TIMED - 1)
        filler->bypasses = 100 * filler->best[false] > MARGIN_PERCENT * filler->best[true];
}

void pgs_filler_copy(struct pgs_filler *filler, void *slot, const void *from, size_t bytes)
{
    bool timed = pgs_filler_times(filler);
    int64_t start = timed ? pgs_now() : 0;
    if (pgs_settings.bypass_cache == PGS_SWITCH_AUTO ? pgs_filler_bypasses(filler)
                                                     : pgs_settings.bypass_cache == PGS_SWITCH_ON)
        pgs_copy_bypassing(slot, from, bytes);
    else
        pgs_copy_long(slot, from, bytes);
    if (timed)
        pgs_finish_stores();
    pgs_filler_note(filler, timed ? (uint64_t)(pgs_now() - start) * 1000 / bytes : 0);
}
