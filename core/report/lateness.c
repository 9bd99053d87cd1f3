#include "core/report/lateness.h"

#include <string.h>

/* The gaps between looks grow with the wait, so its end is missed by at most this fraction. */
#define PRECISION 64

bool pgs_lateness_is_due(void)
{
    struct pgs_tally *tally = pgs_tally_in_call();
    if (!tally)
        return false;
    const int64_t now = pgs_ticks();
    if (now - tally->lateness.looked_at < (now - tally->began) / PRECISION)
        return false;
    tally->lateness.looked_at = now;
    return true;
}

static void charge(struct pgs_tally *tally, int64_t until)
{
    struct pgs_lateness *lateness = &tally->lateness;
    const int64_t began = tally->began;
    const int64_t from = lateness->charged_until > began ? lateness->charged_until : began;
    if (until > from)
        pgs_figure_add(&lateness->waited, (uint64_t)(until - from));
    lateness->charged_until = until;
}

void pgs_lateness_note(const struct pgs_rank_list *missing, bool since_start)
{
    struct pgs_tally *tally = pgs_own_tally;
    struct pgs_lateness *lateness = &tally->lateness;
    const bool went_on = lateness->goes_on && lateness->charged_until > tally->began;
    lateness->goes_on = missing->count > 0;
    if (!lateness->goes_on)
        return;
    if (!since_start && !went_on)
        lateness->charged_until = lateness->looked_at;
    charge(tally, lateness->looked_at);
    lateness->count = (int)pgs_min((size_t)missing->count, PGS_COUNT_OF(lateness->ranks));
    memcpy(lateness->ranks, missing->first, (size_t)lateness->count * sizeof(int));
}

void pgs_lateness_after_pause(void)
{
    struct pgs_tally *tally = pgs_tally_in_call();
    if (!tally)
        return;
    if (tally->lateness.goes_on && tally->lateness.charged_until > tally->began)
        charge(tally, pgs_ticks());
    tally->lateness.looked_at = 0;
}

void pgs_lateness_interrupt(void)
{
    if (pgs_own_tally)
        pgs_own_tally->lateness.goes_on = false;
}

uint64_t pgs_lateness_settle(struct pgs_tally *tally)
{
    struct pgs_lateness *lateness = &tally->lateness;
    const uint64_t waited = pgs_figure_read(&lateness->waited);
    for (int i = 0; i < lateness->count; i++)
        if (lateness->ranks[i] >= 0)
            pgs_figure_add(&tally->waited_for[lateness->ranks[i]],
                           waited / (uint64_t)lateness->count);
    atomic_store_explicit(&lateness->waited, 0, memory_order_relaxed);
    return waited;
}
