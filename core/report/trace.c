#include "core/report/trace.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/host/job.h"
#include "core/report/quote.h"
#include "core/report/stream.h"
#include "core/report/ticks.h"

#define LANES 64
#define PINGS 8

struct slice {
    struct pgs_event event;
    const char *comm;
    int64_t ended;
    uint64_t waited;
};

/* A thread claims a place to write or to read it, and skips one that is claimed. */
#define CLAIMED UINT64_MAX

struct place {
    _Atomic uint64_t holds; /* 1 + the number of its slice, 0, or CLAIMED */
    struct slice slice;
};

bool pgs_tracing;

static struct place *ring;
static size_t capacity;
static _Atomic uint64_t added;

void pgs_trace_start(size_t most_calls)
{
    ring = calloc(most_calls, sizeof *ring);
    capacity = ring ? most_calls : 0;
    pgs_tracing = ring;
    if (!ring)
        pgs_say("warning: rank %d has no memory for its trace; lower PGSHIM_TRACE_CALLS",
                pgs_job.rank);
}

void pgs_trace_add(const struct pgs_event *event, int64_t ended, const char *comm, uint64_t waited)
{
    const uint64_t number = added++;
    struct place *place = &ring[number % capacity];
    if (atomic_exchange(&place->holds, CLAIMED) == CLAIMED)
        return;
    place->slice = (struct slice){*event, comm, ended, waited};
    atomic_store_explicit(&place->holds, number + 1, memory_order_release);
}

static bool read_slice(uint64_t number, struct slice *slice)
{
    struct place *place = &ring[number % capacity];
    if (!atomic_compare_exchange_strong(&place->holds, &(uint64_t){number + 1}, CLAIMED))
        return false;
    *slice = place->slice;
    atomic_store_explicit(&place->holds, number + 1, memory_order_release);
    return true;
}

/* The number of the first of the latest so many, up to `end`. */
static uint64_t first_of(size_t most_calls, uint64_t end)
{
    return end - pgs_min(end, pgs_min(most_calls, capacity));
}

void pgs_trace_list_recent(char *text, size_t room)
{
    struct slice slice;
    *text = '\0';
    for (uint64_t end = added, i = first_of(PGS_RECENT_CALLS, end); i < end; i++) {
        const size_t used = strlen(text);
        if (read_slice(i, &slice))
            snprintf(text + used, room - used, "%s%s (%zu B, %s)", used > 0 ? ", " : "",
                     slice.event.call, slice.event.bytes, pgs_path_name(slice.event.path));
    }
}

/* Slices of one track must not overlap, but those of threads and of asynchronous work do. */
static int take_lane(int64_t free_from[LANES], const struct slice *slice)
{
    int lane = 0;
    while (lane < LANES - 1 && free_from[lane] > slice->event.began)
        lane++;
    free_from[lane] = slice->ended;
    return lane;
}

static void write_microseconds(FILE *file, const char *key, int64_t ns)
{
    ns = ns > 0 ? ns : 0;
    fprintf(file, ",\"%s\":%" PRId64 ".%03" PRId64, key, ns / 1000, ns % 1000);
}

static void write_text(FILE *file, const char *key, const char *text)
{
    if (!text)
        return;
    fprintf(file, ",\"%s\":", key);
    pgs_quote(file, text);
}

static void write_address(FILE *file, const char *rank_key, const char *tag_key,
                          struct pgs_address address)
{
    if (address.rank < 0)
        write_text(file, rank_key, address.rank == MPI_ANY_SOURCE ? "any" : "none");
    else
        fprintf(file, ",\"%s\":%d", rank_key, address.rank);
    if (address.tag >= 0)
        fprintf(file, ",\"%s\":%d", tag_key, address.tag);
    else if (address.tag == MPI_ANY_TAG)
        write_text(file, tag_key, "any");
}

/* A rank is a process of the trace, numbered from 1 because 0 is the kernel's idle task there. */
static void write_slice(FILE *file, const struct slice *slice, int lane, struct pgs_elapsed run,
                        int64_t clock_shift)
{
    const struct pgs_event *event = &slice->event;
    const int64_t began = pgs_ticks_moment(run, event->began);
    fprintf(file, ",\n{\"ph\":\"X\",\"pid\":%d,\"tid\":%d", pgs_job.rank + 1,
            pgs_job.rank + 1 + lane * pgs_job.size);
    write_text(file, "name", event->call);
    write_text(file, "cat", pgs_path_name(event->path));
    write_microseconds(file, "ts", began + clock_shift);
    write_microseconds(file, "dur", pgs_ticks_moment(run, slice->ended) - began);
    fprintf(file, ",\"args\":{\"bytes\":%zu", event->bytes);
    write_text(file, "detail", event->detail);
    write_text(file, "communicator", slice->comm);
    if (event->has_to || event->has_from)
        write_address(file, "peer", "tag", event->has_to ? event->to : event->from);
    if (event->has_to && event->has_from)
        write_address(file, "source", "source_tag", event->from);
    if (slice->waited)
        write_microseconds(file, "waiting_us", (int64_t)pgs_ticks_duration(run, slice->waited));
    fputs(event->staged ? ",\"staged\":true}}" : "}}", file);
}

void pgs_trace_write_part(FILE *file, size_t most_calls, int64_t clock_shift)
{
    const uint64_t end = added;
    const uint64_t dropped = first_of(most_calls, end);
    const struct pgs_elapsed run = pgs_elapsed_now();
    fprintf(file,
            "\n{\"ph\":\"M\",\"pid\":%d,\"name\":\"process_name\","
            "\"args\":{\"name\":\"rank %d\",\"dropped\":%" PRIu64 "}}",
            pgs_job.rank + 1, pgs_job.rank, dropped);
    int64_t free_from[LANES] = {0};
    struct slice slice;
    for (uint64_t i = dropped; i < end; i++)
        if (read_slice(i, &slice))
            write_slice(file, &slice, take_lane(free_from, &slice), run, clock_shift);
}

/* Another node has another clock. It asks for rank 0's a few times and trusts the quickest answer;
 * returns what to add to its own. */
static int64_t ask_the_time(void)
{
    int64_t shift = 0;
    int64_t quickest = INT64_MAX;
    for (int ping = 0; ping < PINGS; ping++) {
        int64_t theirs = 0;
        int64_t asked = pgs_now();
        pgs_report_send(NULL, 0, 0);
        pgs_report_receive(&theirs, sizeof theirs, 0);
        int64_t round_trip = pgs_now() - asked;
        if (round_trip < quickest) {
            quickest = round_trip;
            shift = theirs - (asked + round_trip / 2);
        }
    }
    return shift;
}

static void tell_the_time(int rank)
{
    for (int ping = 0; ping < PINGS; ping++) {
        pgs_report_receive(NULL, 0, rank);
        int64_t now = pgs_now();
        pgs_report_send(&now, sizeof now, rank);
    }
}

static void write_later_part(FILE *stream, void *clock_shift)
{
    fputc(',', stream);
    pgs_trace_write_part(stream, SIZE_MAX, *(int64_t *)clock_shift);
}

static void send_rank(void)
{
    int64_t clock_shift = pgs_job.node_of[pgs_job.rank] != 0 ? ask_the_time() : 0;
    pgs_stream_send(0, write_later_part, &clock_shift);
    uint64_t lost = first_of(SIZE_MAX, added);
    pgs_report_send(&lost, sizeof lost, 0);
}

/* Returns how many calls the rank dropped. */
static uint64_t receive_rank(FILE *file, int rank)
{
    if (pgs_job.node_of[rank] != 0)
        tell_the_time(rank);
    pgs_stream_receive(rank, pgs_stream_copy, file);
    uint64_t lost = 0;
    pgs_report_receive(&lost, sizeof lost, rank);
    return lost;
}

static void write_all_ranks(FILE *file)
{
    if (file) {
        fputs(PGS_TRACE_HEAD, file);
        pgs_trace_write_part(file, SIZE_MAX, 0);
    }
    uint64_t lost = first_of(SIZE_MAX, added);
    for (int rank = 1; rank < pgs_job.size; rank++)
        lost += receive_rank(file, rank);
    if (!file)
        return;
    fputs(PGS_TRACE_TAIL, file);
    if (lost > 0)
        pgs_say("the trace lacks the %" PRIu64 " earliest calls; PGSHIM_TRACE_CALLS keeps more",
                lost);
}

void pgs_trace_gather(FILE *file)
{
    if (pgs_job.rank == 0)
        write_all_ranks(file);
    else
        send_rank();
}

void pgs_trace_stop(void)
{
    pgs_tracing = false;
    capacity = 0;
    free(ring);
    ring = NULL;
}
