#include "core/shm/filler.h"

#include "core/settings/settings.h"

/* In every PERIOD fills, those from FIRST_TIMED take the ways in turn. The ones before have put a
 * new team's slots to use. The slower ways thus cost about 1%. */
#define PERIOD 512
#define FIRST_TIMED 16
#define TIMED (PGS_FILL_WAYS * PGS_FILLER_TRIALS)

/* A reader finds bypassed data in memory, so the writer must gain clearly. */
static const unsigned handicap_percent[PGS_FILL_WAYS] = {
    [PGS_FILL_ORDINARY] = 100, [PGS_FILL_STRING] = 100, [PGS_FILL_BYPASSING] = 150};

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

static bool is_allowed(const struct pgs_filler *filler, enum pgs_fill_way way)
{
    if (filler->for_results)
        return way != PGS_FILL_BYPASSING;
    return pgs_settings.bypass_cache == PGS_SWITCH_AUTO ||
           (way == PGS_FILL_BYPASSING) == (pgs_settings.bypass_cache == PGS_SWITCH_ON);
}

enum pgs_fill_way pgs_filler_way(const struct pgs_filler *filler)
{
    if (!is_allowed(filler, filler->winner))
        return PGS_FILL_BYPASSING;
    const enum pgs_fill_way contender = turn_in_contest(filler) % PGS_FILL_WAYS;
    return pgs_filler_times(filler) && is_allowed(filler, contender) ? contender : filler->winner;
}

/* The median: one fill may meet an interrupt, and one may find lines that it already owns. */
static uint64_t score(const struct pgs_filler *filler, enum pgs_fill_way way)
{
    _Static_assert(PGS_FILLER_TRIALS == 3, "the median of three");
    const uint32_t *costs = filler->costs[way];
    return handicap_percent[way] *
           pgs_max(pgs_min(costs[0], costs[1]), pgs_min(pgs_max(costs[0], costs[1]), costs[2]));
}

void pgs_filler_note(struct pgs_filler *filler, uint64_t picoseconds_per_byte)
{
    const unsigned turn = turn_in_contest(filler);
    filler->fills++;
    if (turn >= TIMED)
        return;
    filler->costs[turn % PGS_FILL_WAYS][turn / PGS_FILL_WAYS] =
        (uint32_t)pgs_min(picoseconds_per_byte, UINT32_MAX);
    for (enum pgs_fill_way way = 0; turn == TIMED - 1 && way < PGS_FILL_WAYS; way++)
        if (is_allowed(filler, way) && score(filler, way) < score(filler, filler->winner))
            filler->winner = way;
}

void pgs_copy_by(enum pgs_fill_way way, void *to, const void *from, size_t bytes)
{
    if (way == PGS_FILL_BYPASSING)
        pgs_copy_bypassing(to, from, bytes);
    else if (way == PGS_FILL_STRING)
        pgs_copy_string(to, from, bytes);
    else
        pgs_copy_long(to, from, bytes);
}

void pgs_filler_copy_long(struct pgs_filler *filler, void *to, const void *from, size_t bytes)
{
    const bool timed = pgs_filler_times(filler);
    const int64_t start = timed ? pgs_now() : 0;
    pgs_copy_by(pgs_filler_way(filler), to, from, bytes);
    if (timed)
        pgs_finish_stores();
    pgs_filler_note(filler, timed ? (uint64_t)(pgs_now() - start) * 1000 / bytes : 0);
}
