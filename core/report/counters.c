#include "core/report/counters.h"

#include <errno.h>
#include <string.h>

#include "core/report/report.h"

uint16_t pgs_counter_add(struct pgs_tally *tally, const char *call, const char *detail,
                         const char *comm, const void *site, uint32_t traits)
{
    const size_t used = tally->used;
    const bool detailed = used < PGS_DETAILED_COUNTERS;
    const struct pgs_counter_key key = {call, detail, detailed ? comm : NULL,
                                        detailed ? site : NULL, traits};
    uint16_t *place = pgs_counter_place(tally, key);
    if (*place || used == PGS_MOST_COUNTERS)
        return *place;
    const int programs_errno = errno;
    tally->counters[used].key = key;
    tally->counters[used].site = pgs_site_describe(key.site);
    atomic_store_explicit(&tally->used, used + 1, memory_order_release);
    errno = programs_errno;
    return *place = (uint16_t)(used + 1);
}

void pgs_report_event(const struct pgs_event *event)
{
    pgs_count(event, pgs_tracing);
}

void pgs_report_arrive(const char *call)
{
    pgs_call_start.ticks = pgs_report_enter(call);
}

void pgs_report_leave(void)
{
    struct pgs_tally *tally = pgs_own_tally;
    if (!tally)
        return;
    pgs_call_start.ticks = 0;
    atomic_store_explicit(&tally->call, NULL, memory_order_relaxed);
    atomic_store_explicit(&tally->lateness.waited, 0, memory_order_relaxed);
}

void pgs_report_sent(int world_rank, size_t bytes)
{
    if (pgs_tally())
        pgs_flow_add(pgs_own_tally->sent, world_rank, bytes);
}

void pgs_report_fetched(int world_rank, size_t bytes)
{
    if (pgs_tally())
        pgs_flow_add(pgs_own_tally->fetched, world_rank, bytes);
}

void pgs_report_blocks(MPI_Comm comm, int own_rank, const struct pgs_buffer *sent)
{
    for (int peer = 0; peer < sent->blocks; peer++)
        if (peer != own_rank && pgs_block_bytes(sent, peer) > 0)
            pgs_report_sent(pgs_report_comm_peer(comm, peer), pgs_block_bytes(sent, peer));
}

static bool matches(const char *wanted, const char *text)
{
    return !wanted || (text && strcmp(wanted, text) == 0);
}

/* Work counts once, so waits for it count only for who asks for them. */
static bool is_asked_for(const struct pgs_counter_key *key, const char *call, const char *path,
                         const char *detail)
{
    return (call ? matches(call, key->call) : !matches(PGS_WORK_WAIT, key->call)) &&
           matches(path, pgs_path_name(key->traits & PGS_TRAIT_PATH)) &&
           (matches(detail, key->detail) ||
            (key->traits & PGS_TRAIT_STAGED && matches(detail, "staged")));
}

uint64_t pgs_report_count(const char *call, const char *path, const char *detail)
{
    uint64_t count = 0;
    for (struct pgs_tally *tally = pgs_reporting ? pgs_tallies : NULL; tally; tally = tally->next)
        for (size_t i = 0, used = tally->used; i < used; i++)
            if (is_asked_for(&tally->counters[i].key, call, path, detail))
                count += pgs_figure_read(&tally->counters[i].count);
    return count;
}
