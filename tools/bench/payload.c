#include "tools/bench/payload.h"

#include <inttypes.h>

#include "tools/bench/ranks.h"

/* The first word of a message; the others count up from it. The odd factor spreads neighbouring
 * messages far apart. */
static uint64_t first_word(const struct bench_payload *payload, int message, int source)
{
    uint64_t identity = (uint64_t)payload->round << 32 | (uint64_t)source << 8 | (uint64_t)message;
    return (identity + 1) * UINT64_C(0x9e3779b97f4a7c15);
}

const void *bench_payload_write(const struct bench_payload *payload, int message)
{
    uint64_t *out = bench_outgoing(payload, message);
    const uint64_t first = first_word(payload, message, bench_ranks.rank);
    for (size_t i = 0, words = payload->words, step = payload->step; i < words; i += step)
        out[i] = first + i;
    return out;
}

void bench_payload_read(const struct bench_payload *payload, int message, int source)
{
    const uint64_t *in = bench_incoming(payload, message);
    const uint64_t first = first_word(payload, message, source);
    for (size_t i = 0; i < payload->words; i += payload->step)
        if (PGS_UNLIKELY(in[i] != first + i))
            bench_fail("wrong result from %s: %s gave rank %d %#" PRIx64 " at word %zu of %zu in "
                       "message %d from rank %d, not %#" PRIx64,
                       payload->contender, payload->name, bench_ranks.rank, in[i], i,
                       payload->words, message, source, first + i);
}
