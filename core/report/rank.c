#include "core/report/rank.h"

#include <string.h>

#include "core/host/hosts.h"
#include "core/host/job.h"
#include "core/report/tally.h"

static void add_to_rank(struct pgs_rows *rows, struct pgs_elapsed run, struct pgs_totals totals)
{
    pgs_rows_add(rows, &(struct pgs_row){PGS_ROW_RANK, .number = pgs_job.rank, .other = run.ns,
                                         .name = pgs_host_of(pgs_job.rank), .totals = totals});
}

static void add_to_late(struct pgs_rows *rows, int rank, uint64_t ns)
{
    pgs_rows_add(rows, &(struct pgs_row){PGS_ROW_LATE, .number = rank, .totals.ns = ns});
}

/* Adds the totals to every row that the counter has a part in. */
static void add_totals(struct pgs_rows *rows, struct pgs_elapsed run,
                       const struct pgs_counter *counter, struct pgs_totals totals)
{
    const struct pgs_counter_key *key = &counter->key;
    const struct pgs_site *site = &counter->site;
    const enum pgs_path path = key->traits & PGS_TRAIT_PATH;
    pgs_rows_add(rows, &(struct pgs_row){PGS_ROW_CALL, path, .name = key->call, .totals = totals});
    pgs_rows_add(rows, &(struct pgs_row){PGS_ROW_DETAIL, path, .name = key->call,
                                         .detail = key->detail, .totals = totals});
    pgs_rows_add(rows, &(struct pgs_row){PGS_ROW_SIZE, .name = key->call, .totals = totals,
                                         .number = key->traits >> PGS_TRAIT_SIZE_SHIFT});
    if (key->comm)
        pgs_rows_add(rows, &(struct pgs_row){PGS_ROW_COMM, .name = key->comm, .totals = totals});
    if (site->object) {
        pgs_rows_add(rows, &(struct pgs_row){PGS_ROW_SITE, .number = (int64_t)site->offset,
                                             .name = key->call, .detail = site->object,
                                             .totals = totals});
        pgs_rows_add(rows, &(struct pgs_row){PGS_ROW_OBJECT, .name = site->object,
                                             .detail = site->build_id});
    }
    if (!(key->traits & PGS_TRAIT_BACKGROUND))
        add_to_rank(rows, run, totals);
}

static struct pgs_totals totals_of(const struct pgs_counter *counter, struct pgs_elapsed run)
{
    const uint64_t count = pgs_figure_read(&counter->count);
    return (struct pgs_totals){.count = count,
                               .staged = counter->key.traits & PGS_TRAIT_STAGED ? count : 0,
                               .background = counter->key.traits & PGS_TRAIT_BACKGROUND ? count : 0,
                               .bytes = pgs_figure_read(&counter->bytes),
                               .ns = pgs_ticks_duration(run, pgs_figure_read(&counter->ticks)),
                               .waited_ns =
                                   pgs_ticks_duration(run, pgs_figure_read(&counter->waited))};
}

static void add_flow(struct pgs_rows *rows, int from, int to, const struct pgs_flow *flow)
{
    const struct pgs_totals totals = {.count = pgs_figure_read(&flow->count),
                                      .bytes = pgs_figure_read(&flow->bytes)};
    if (totals.count > 0)
        pgs_rows_add(rows, &(struct pgs_row){PGS_ROW_TRAFFIC, .number = from, .other = to,
                                             .totals = totals});
}

static void add_pending_call(struct pgs_rows *rows, struct pgs_elapsed run,
                             const struct pgs_tally *tally)
{
    const char *call = tally->call;
    const int64_t began = tally->began;
    const int64_t now = pgs_ticks();
    if (!call || now < began)
        return;
    const struct pgs_totals totals = {
        .ns = pgs_ticks_duration(run, (uint64_t)(now - began)),
        .waited_ns = pgs_ticks_duration(run, pgs_figure_read(&tally->lateness.waited))};
    pgs_rows_add(rows, &(struct pgs_row){PGS_ROW_PENDING, .number = pgs_job.rank, .name = call,
                                         .totals = totals});
    add_to_rank(rows, run, totals);
}

void pgs_rank_add_rows(struct pgs_rows *rows, struct pgs_elapsed run)
{
    const int own_group = pgs_job.rank >> pgs_traffic_shift;
    add_to_rank(rows, run, (struct pgs_totals){0});
    for (const struct pgs_tally *tally = pgs_tallies; tally; tally = tally->next) {
        for (size_t i = 0, used = tally->used; i < used; i++)
            add_totals(rows, run, &tally->counters[i], totals_of(&tally->counters[i], run));
        for (int group = 0; group < PGS_TRAFFIC_GROUPS; group++) {
            add_flow(rows, own_group, group, &tally->sent[group]);
            add_flow(rows, group, own_group, &tally->fetched[group]);
        }
        for (int rank = 0; rank < pgs_job.size; rank++) {
            const uint64_t ticks = pgs_figure_read(&tally->waited_for[rank]);
            if (ticks > 0)
                add_to_late(rows, rank, pgs_ticks_duration(run, ticks));
        }
        add_pending_call(rows, run, tally);
    }
}

/* ---- Waiting that is out of sight ----
 *
 * No rank leaves one of these calls before all have come. So the rank that spent the least time in
 * them shows the most that moving can have taken, and what another spent beyond that was waiting.
 */
static const char *const meetings[] = {
    "MPI_Barrier", "MPI_Allreduce", "MPI_Allgather", "MPI_Alltoall", "MPI_Reduce_scatter_block",
    "pg_barrier",  "pg_allreduce",  "pg_allgather",  "pg_alltoall",  "pg_reduce_scatter"};

static bool is_hidden_meeting(const struct pgs_counter_key *key, const char *call)
{
    return (key->traits & PGS_TRAIT_PATH) != PGS_PATH_SHM && key->traits & PGS_TRAIT_EVERYONE &&
           !(key->traits & PGS_TRAIT_BACKGROUND) && strcmp(key->call, call) == 0;
}

struct meeting {
    const char *call;
    uint64_t ns, unexplained_ns; /* on this rank; the second is not yet known as waiting */
    uint64_t hidden_ns;
    struct pgs_rows *rows;
    struct pgs_elapsed run;
};

static void visit_counters(struct meeting *meeting,
                           void (*visit)(struct meeting *meeting,
                                         const struct pgs_counter *counter))
{
    for (const struct pgs_tally *tally = pgs_tallies; tally; tally = tally->next)
        for (size_t i = 0, used = tally->used; i < used; i++)
            if (is_hidden_meeting(&tally->counters[i].key, meeting->call))
                visit(meeting, &tally->counters[i]);
}

static uint64_t unexplained_in(struct pgs_totals totals)
{
    return totals.ns - pgs_min(totals.waited_ns, totals.ns);
}

static void measure(struct meeting *meeting, const struct pgs_counter *counter)
{
    const struct pgs_totals totals = totals_of(counter, meeting->run);
    meeting->ns += totals.ns;
    meeting->unexplained_ns += unexplained_in(totals);
}

static void add_share(struct meeting *meeting, const struct pgs_counter *counter)
{
    const unsigned __int128 weight = unexplained_in(totals_of(counter, meeting->run));
    const uint64_t share = (uint64_t)(weight * meeting->hidden_ns / meeting->unexplained_ns);
    add_totals(meeting->rows, meeting->run, counter, (struct pgs_totals){.waited_ns = share});
}

void pgs_rank_add_hidden_waits(struct pgs_rows *rows, struct pgs_elapsed run)
{
    enum {
        MEETINGS = PGS_COUNT_OF(meetings)
    };
    struct meeting own[MEETINGS];
    struct {
        long ns;
        int rank;
    } least[MEETINGS] = {0};
    for (size_t i = 0; i < MEETINGS; i++) {
        own[i] = (struct meeting){meetings[i], .rows = rows, .run = run};
        visit_counters(&own[i], measure);
        least[i].ns = (long)own[i].ns;
        least[i].rank = pgs_job.rank;
    }
    PMPI(Allreduce)(MPI_IN_PLACE, least, MEETINGS, MPI_LONG_INT, MPI_MINLOC, pgs_job.comm);
    for (size_t i = 0; i < MEETINGS; i++) {
        if (least[i].ns == 0 || own[i].unexplained_ns <= (uint64_t)least[i].ns)
            continue;
        own[i].hidden_ns = own[i].unexplained_ns - (uint64_t)least[i].ns;
        visit_counters(&own[i], add_share);
        add_to_late(rows, least[i].rank, own[i].hidden_ns);
    }
}
