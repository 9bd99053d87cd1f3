/* The timeline, in the Trace Event JSON that Perfetto opens. Each rank keeps its latest calls in a
 * ring. At the end the ranks stream their text through rank 0 in turn, so nothing needs a shared
 * file system and no rank holds more than its own ring. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/host/job.h"
#include "core/report/parts.h"

#define PIECE (16 * PGS_KIB)
#define LANES 64
#define PINGS 8

struct slice {
    const char *call, *detail, *comm;
    int64_t began, ended;
    size_t bytes;
    enum pgs_path path;
    bool staged;
};

static struct slice *ring;
static size_t capacity;
static uint64_t added;

void pgs_trace_start(size_t most_calls)
{
    ring = calloc(most_calls, sizeof *ring);
    capacity = ring ? most_calls : 0;
    if (!ring)
        pgs_say("warning: rank %d has no memory for its trace; lower PGSHIM_TRACE_CALLS",
                pgs_job.rank);
}

void pgs_trace_add(const struct pgs_event *event, int64_t ended, const char *comm)
{
    if (ring)
        ring[added++ % capacity] = (struct slice){.call = event->call,
                                                  .detail = event->detail,
                                                  .comm = comm,
                                                  .began = event->began,
                                                  .ended = ended,
                                                  .bytes = event->bytes,
                                                  .path = event->path,
                                                  .staged = event->staged};
}

/* Slices of one track must not overlap, but those of threads and of asynchronous work do. */
static int take_lane(int64_t free_from[LANES], const struct slice *slice)
{
    int lane = 0;
    while (lane < LANES - 1 && free_from[lane] > slice->began)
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
    char quoted[PGS_QUOTED_TEXT];
    if (text)
        fprintf(file, ",\"%s\":%s", key, pgs_quote(text, quoted));
}

/* A rank is a process of the trace, numbered from 1 because 0 is the kernel's idle task there. */
static void write_slice(FILE *file, const struct slice *slice, int lane, int64_t clock_shift)
{
    fprintf(file, ",\n{\"ph\":\"X\",\"pid\":%d,\"tid\":%d", pgs_job.rank + 1,
            pgs_job.rank + 1 + lane * pgs_job.size);
    write_text(file, "name", slice->call);
    write_text(file, "cat", pgs_path_name(slice->path));
    write_microseconds(file, "ts", slice->began + clock_shift);
    write_microseconds(file, "dur", slice->ended - slice->began);
    fprintf(file, ",\"args\":{\"bytes\":%zu", slice->bytes);
    write_text(file, "detail", slice->detail);
    write_text(file, "communicator", slice->comm);
    fputs(slice->staged ? ",\"staged\":true}}" : "}}", file);
}

static uint64_t dropped(void)
{
    return added > capacity ? added - capacity : 0;
}

static void write_rank(FILE *file, int64_t clock_shift)
{
    fprintf(file,
            "%s\n{\"ph\":\"M\",\"pid\":%d,\"name\":\"process_name\","
            "\"args\":{\"name\":\"rank %d\",\"dropped\":%" PRIu64 "}}",
            pgs_job.rank > 0 ? "," : "", pgs_job.rank + 1, pgs_job.rank, dropped());
    int64_t free_from[LANES] = {0};
    for (uint64_t i = dropped(); i < added; i++) {
        const struct slice *slice = &ring[i % capacity];
        write_slice(file, slice, take_lane(free_from, slice), clock_shift);
    }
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

/* Rank 0 asks for each piece, so that none pile up in its queues. An empty one is the last. */
static void send_piece(const char *text, size_t bytes)
{
    pgs_report_receive(NULL, 0, 0);
    pgs_report_send(text, bytes, 0);
}

static ssize_t send_text(void *cookie, const char *text, size_t bytes)
{
    (void)cookie;
    for (size_t sent = 0; sent < bytes; sent += PIECE)
        send_piece(text + sent, pgs_min(PIECE, bytes - sent));
    return (ssize_t)bytes;
}

static void send_rank(void)
{
    int64_t clock_shift = pgs_job.node_of[pgs_job.rank] != 0 ? ask_the_time() : 0;
    FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = send_text});
    if (stream) {
        write_rank(stream, clock_shift);
        fclose(stream);
    }
    send_piece(NULL, 0);
    uint64_t lost = dropped();
    pgs_report_send(&lost, sizeof lost, 0);
}

/* Returns how many calls the rank dropped. */
static uint64_t receive_rank(FILE *file, int rank)
{
    if (pgs_job.node_of[rank] != 0)
        tell_the_time(rank);
    static char piece[PIECE]; /* the stack may be small */
    for (size_t bytes = 1; bytes > 0;) {
        pgs_report_send(NULL, 0, rank);
        bytes = pgs_report_receive(piece, sizeof piece, rank);
        if (file)
            fwrite(piece, 1, bytes, file);
    }
    uint64_t lost = 0;
    pgs_report_receive(&lost, sizeof lost, rank);
    return lost;
}

static void write_all_ranks(FILE *file)
{
    if (file) {
        fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", file);
        write_rank(file, 0);
    }
    uint64_t lost = dropped();
    for (int rank = 1; rank < pgs_job.size; rank++)
        lost += receive_rank(file, rank);
    if (!file)
        return;
    fputs("\n]}\n", file);
    if (lost > 0)
        pgs_say("the trace lacks the %" PRIu64 " earliest calls; PGSHIM_TRACE_CALLS keeps more",
                lost);
}

void pgs_trace_finish(FILE *file)
{
    if (pgs_job.rank == 0)
        write_all_ranks(file);
    else
        send_rank();
    free(ring);
    ring = NULL;
    added = 0;
}
