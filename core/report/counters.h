/* Counts a call: one look-up in the thread's table, and three additions. It is inline for the calls
 * that are shortest. */
#ifndef PGS_CORE_REPORT_COUNTERS_H
#define PGS_CORE_REPORT_COUNTERS_H

#include "core/report/comms.h"
#include "core/report/lateness.h"
#include "core/report/trace.h"

/* The place in the index that has the key's counter, or else the empty one where it would be. */
PGS_INLINE uint16_t *pgs_counter_place(struct pgs_tally *tally, struct pgs_counter_key key)
{
    const uintptr_t mixed = (uintptr_t)key.call + 3 * (uintptr_t)key.detail +
                            5 * (uintptr_t)key.comm + 9 * (uintptr_t)key.site +
                            ((uintptr_t)key.traits << 24);
    for (size_t at = pgs_handle_hash(mixed, PGS_COUNTER_INDEX_BITS);;
         at = (at + 1) % PGS_COUNT_OF(tally->index)) {
        if (!tally->index[at])
            return &tally->index[at];
        const struct pgs_counter_key *other = &tally->counters[tally->index[at] - 1].key;
        if (PGS_LIKELY(other->call == key.call && other->detail == key.detail &&
                       other->comm == key.comm && other->site == key.site &&
                       other->traits == key.traits))
            return &tally->index[at];
    }
}

/* Returns what the index then holds for the key, which is 0 if there is no room. */
PGS_COLD uint16_t pgs_counter_add(struct pgs_tally *tally, const char *call, const char *detail,
                                  const char *comm, const void *site, uint32_t traits);

PGS_INLINE uint32_t pgs_traits_of(const struct pgs_event *event)
{
    const uint32_t size_class = event->bytes ? 64 - (uint32_t)__builtin_clzl(event->bytes) : 0;
    return event->path | event->staged * PGS_TRAIT_STAGED |
           event->background * PGS_TRAIT_BACKGROUND | size_class << PGS_TRAIT_SIZE_SHIFT;
}

PGS_INLINE void pgs_flow_add(struct pgs_flow *flows, int world_rank, size_t bytes)
{
    if (world_rank < 0)
        return;
    pgs_figure_add(&flows[world_rank >> pgs_traffic_shift].count, 1);
    pgs_figure_add(&flows[world_rank >> pgs_traffic_shift].bytes, bytes);
}

/* pgs_report_event. Where `traces` is known to be false, the event never reaches memory. */
PGS_INLINE void pgs_count(const struct pgs_event *event, bool traces)
{
    struct pgs_tally *tally = pgs_tally();
    if (PGS_UNLIKELY(!tally))
        return;
    struct pgs_known_comm *comm = pgs_known_comm(tally, event->comm);
    struct pgs_counter_key key = {event->call, event->detail, comm->name, NULL,
                                  pgs_traits_of(event) | comm->traits};
    uint64_t waited = 0;
    if (PGS_LIKELY(!event->background)) {
        atomic_store_explicit(&tally->call, NULL, memory_order_relaxed);
        if (PGS_UNLIKELY(pgs_figure_read(&tally->lateness.waited)))
            waited = pgs_lateness_settle(tally);
        if (pgs_sites_wanted && pgs_is_mpi_call(event->call))
            key.site = pgs_site_take(&tally->sites);
    }
    if (event->sent)
        pgs_flow_add(tally->sent, pgs_known_peer(comm, event->to.rank), event->bytes);

    uint16_t number = *pgs_counter_place(tally, key);
    if (PGS_UNLIKELY(!number) &&
        !(number = pgs_counter_add(tally, key.call, key.detail, key.comm, key.site, key.traits)))
        return;
    struct pgs_counter *counter = &tally->counters[number - 1];
    pgs_figure_add(&counter->count, 1);
    pgs_figure_add(&counter->bytes, event->bytes);

    /* Last, since the program waits for the counting too. */
    const int64_t ended = pgs_ticks();
    pgs_figure_add(&counter->ticks, ended > event->began ? (uint64_t)(ended - event->began) : 0);
    if (PGS_UNLIKELY(waited))
        pgs_figure_add(&counter->waited, waited);
    if (PGS_UNLIKELY(traces))
        pgs_trace_add(event, ended, key.comm, waited);
}

#endif
