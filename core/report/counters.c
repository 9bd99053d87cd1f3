#include "core/report/counters.h"

#include <stdlib.h>
#include <string.h>

#define BUCKETS 251
#define MOST_NAMES 1024 /* a program may name communicators without end */

/* Keyed by the strings' addresses; equal strings at two addresses merge in the summary. */
struct call_counter {
    struct call_counter *next;
    const char *call, *detail;
    enum pgs_path path;
    struct pgs_totals totals;
};

struct comm_counter {
    struct comm_counter *next;
    struct pgs_totals totals;
    char name[PGS_ROW_TEXT];
};

static struct call_counter *calls[BUCKETS];
static struct comm_counter *comms[BUCKETS];
static size_t names;

static struct call_counter *counter_of_call(const struct pgs_event *event)
{
    struct call_counter **at =
        &calls[((uintptr_t)event->call + (uintptr_t)event->detail) % BUCKETS];
    for (; *at; at = &(*at)->next)
        if ((*at)->call == event->call && (*at)->detail == event->detail &&
            (*at)->path == event->path)
            return *at;
    *at = malloc(sizeof **at);
    if (*at)
        **at = (struct call_counter){
            .call = event->call, .detail = event->detail, .path = event->path};
    return *at;
}

static struct comm_counter *counter_of_comm(const char *name)
{
    size_t hash = 0;
    for (const char *c = name; *c; c++)
        hash = hash * 31 + (unsigned char)*c;
    struct comm_counter **at = &comms[hash % BUCKETS];
    for (; *at; at = &(*at)->next)
        if (strcmp((*at)->name, name) == 0)
            return *at;
    *at = names < MOST_NAMES ? calloc(1, sizeof **at) : NULL;
    if (*at) {
        snprintf((*at)->name, sizeof(*at)->name, "%s", name);
        names++;
    }
    return *at;
}

const char *pgs_counters_add(const struct pgs_event *event, int64_t ended, const char *comm)
{
    struct pgs_totals one = {1, event->staged, event->bytes, (uint64_t)(ended - event->began)};
    struct call_counter *by_call = counter_of_call(event);
    if (by_call)
        pgs_totals_add(&by_call->totals, &one);
    struct comm_counter *by_comm = *comm ? counter_of_comm(comm) : NULL;
    if (!by_comm)
        return NULL;
    pgs_totals_add(&by_comm->totals, &one);
    return by_comm->name;
}

static bool matches(const char *wanted, const char *text)
{
    return !wanted || (text && strcmp(wanted, text) == 0);
}

uint64_t pgs_counters_find(const char *call, const char *path, const char *detail)
{
    bool staged = detail && strcmp(detail, "staged") == 0;
    uint64_t count = 0;
    for (size_t bucket = 0; bucket < BUCKETS; bucket++)
        for (const struct call_counter *c = calls[bucket]; c; c = c->next) {
            if (!matches(call, c->call) || !matches(path, pgs_path_name(c->path)))
                continue;
            if (matches(detail, c->detail))
                count += c->totals.count;
            else if (staged)
                count += c->totals.staged;
        }
    return count;
}

static void add_row(struct pgs_rows *rows, const char *name, enum pgs_path path, const char *detail,
                    const struct pgs_totals *totals)
{
    struct pgs_row row;
    memset(&row, 0, sizeof row);
    snprintf(row.name, sizeof row.name, "%s", name);
    snprintf(row.detail, sizeof row.detail, "%s", detail ? detail : "");
    row.path = path;
    row.totals = *totals;
    pgs_rows_add(rows, &row);
}

void pgs_counters_drain(struct pgs_summary *summary)
{
    for (size_t bucket = 0; bucket < BUCKETS; bucket++) {
        while (calls[bucket]) {
            struct call_counter *call = calls[bucket];
            add_row(&summary->calls, call->call, call->path, call->detail, &call->totals);
            calls[bucket] = call->next;
            free(call);
        }
        while (comms[bucket]) {
            struct comm_counter *comm = comms[bucket];
            add_row(&summary->comms, comm->name, PGS_PATH_HOST, NULL, &comm->totals);
            comms[bucket] = comm->next;
            free(comm);
        }
    }
    names = 0;
}
