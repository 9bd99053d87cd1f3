/* The message grid and the second grid: each pattern at each size, through pgshim and through the
 * host. */
#include "tools/bench/buffers.h"
#include "tools/bench/contenders.h"
#include "tools/bench/modes.h"
#include "tools/bench/patterns.h"
#include "tools/bench/ranks.h"
#include "tools/bench/timing.h"

struct side {
    const char *name;
    const struct bench_api *mpi;
    struct bench_buffer send, recv;
};

/* Runs the pattern once more on every word, and looks at the words that a stride skips. */
static void check(const struct bench_pattern *pattern, struct bench_exchange *exchange)
{
    struct bench_payload *payload = &exchange->payload;
    const uint64_t mark = UINT64_MAX - (uint64_t)bench_ranks.rank;
    const size_t stride = (size_t)pattern->stride;
    for (size_t i = 1; stride > 1 && i < payload->words; i += stride)
        payload->send[i] = ~(payload->recv[i] = mark);
    payload->step = stride;
    pattern->repeat(exchange, 1);
    for (size_t i = 1; stride > 1 && i < payload->words; i += stride)
        if (payload->recv[i] != mark)
            bench_fail("wrong result from %s: %s overwrote the gap at word %zu of %zu on rank %d",
                       payload->contender, pattern->name, i, payload->words, bench_ranks.rank);
}

static void time_cell(const struct bench_options *options, struct side *sides, int count,
                      const struct bench_pattern *pattern, size_t bytes,
                      struct bench_results *results)
{
    size_t doubles = bytes / sizeof(double), words = doubles * (size_t)pattern->stride;
    int messages =
        pattern->messages == BENCH_ONE_FOR_EACH_RANK ? bench_ranks.size : pattern->messages;
    size_t span = bench_payload_offset(words, messages) * sizeof(double);
    size_t send_bytes = pattern->one_way && bench_ranks.rank % 2 == 1 ? 0 : span;
    size_t recv_bytes = pattern->one_way && bench_ranks.rank % 2 == 0 ? 0 : span;
    if (!bench_cell_fits(pattern->name, bytes,
                         (send_bytes + recv_bytes) * (options->mpi_memory ? count : 1)))
        return;

    struct bench_exchange exchanges[2];
    struct bench_trial trials[2];
    for (int i = 0; i < count; i++) {
        /* Where they can, contenders share buffers, and so the luck of their physical pages. */
        struct side *owner = &sides[options->mpi_memory ? i : 0];
        exchanges[i] = (struct bench_exchange){
            .mpi = sides[i].mpi,
            .payload = {sides[i].name, pattern->name,
                        bench_buffer_reserve(&owner->send, send_bytes),
                        bench_buffer_reserve(&owner->recv, recv_bytes), words, BENCH_LINE_WORDS,
                        .round = i == 0 ? 0 : BENCH_RIVAL_ROUND},
            .count = (int)doubles};
        trials[i] = (struct bench_trial){sides[i].name, &exchanges[i], pattern->repeat, NULL};
        if (pattern->begin)
            pattern->begin(&exchanges[i]);
    }
    bench_alternate(options, trials, count, pattern->name, bytes, results);
    for (int i = 0; i < count; i++) {
        check(pattern, &exchanges[i]);
        if (pattern->end)
            pattern->end(&exchanges[i]);
    }
}

static void run(const struct bench_options *options, struct bench_results *results)
{
    struct side sides[] = {
        {options->alone ? options->alone : bench_pgshim.name, .mpi = &bench_pgshim_api},
        {bench_host.name, .mpi = &bench_host_api}};
    if (options->mpi_memory) {
        sides[0].send.owner = sides[0].recv.owner = &bench_pgshim.allocator;
        sides[1].send.owner = sides[1].recv.owner = &bench_host.allocator;
    }
    /* One MPI needs seconds for a large strided message. */
    struct bench_options hurried = *options;
    hurried.patience = 1;
    size_t done = 0, total = (size_t)__builtin_popcount(options->patterns) * options->size_count;
    for (size_t i = 0; i < options->size_count; i++)
        for (int at = 0; at < BENCH_PATTERNS; at++)
            if (options->patterns & 1u << at) {
                bench_progress(options, ++done, total, bench_pattern_at(at)->name,
                               options->sizes[i]);
                time_cell(&hurried, sides, options->alone ? 1 : 2, bench_pattern_at(at),
                          options->sizes[i], results);
            }
    for (size_t i = 0; i < PGS_COUNT_OF(sides); i++) {
        bench_buffer_release(&sides[i].send);
        bench_buffer_release(&sides[i].recv);
    }
}

const struct bench_mode bench_messages_mode = {
    .name = "messages",
    .help = "seven patterns of messages at five sizes",
    .sizes = "8,1K,32K,1M,16M",
    .doubles = true,
    .patterns = (1u << BENCH_MESSAGE_PATTERNS) - 1,
    .small = PGS_KIB,
    .run = run,
};

const struct bench_mode bench_second_grid_mode = {
    .name = "second-grid",
    .help = "nonblocking and other collectives: eight patterns at five sizes",
    .sizes = "8,1K,32K,1M,16M",
    .doubles = true,
    .patterns = (1u << BENCH_PATTERNS) - (1u << BENCH_MESSAGE_PATTERNS),
    .run = run,
};
