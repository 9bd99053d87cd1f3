/* What timed messages carry. The sender writes one word in each cache line and the receiver reads
 * it, inside the timed loop: an MPI that leaves data in the wrong cache only moves the cost. Each
 * word tells its sender, round and place, so reading it is also a check. */
#ifndef BENCH_PAYLOAD_H
#define BENCH_PAYLOAD_H

#include "core/base.h"

#define BENCH_LINE_WORDS (PGS_CACHE_LINE / sizeof(uint64_t))

/* Where a second contender's rounds start, so that it cannot pass on what the first one left in a
 * buffer that they share. */
#define BENCH_RIVAL_ROUND (UINT32_C(1) << 31)

struct bench_payload {
    const char *contender, *name; /* to say who got what wrong */
    uint64_t *send, *recv;
    size_t words;   /* that one message spans */
    size_t step;    /* between the words that are written and read */
    uint32_t round; /* the same on both ends of a message, and new for each use of a buffer */
};

/* Messages start on cache lines of their own. */
static inline size_t bench_payload_offset(size_t words, int message)
{
    return pgs_round_up(words, BENCH_LINE_WORDS) * (size_t)message;
}

static inline uint64_t *bench_outgoing(const struct bench_payload *payload, int message)
{
    return payload->send + bench_payload_offset(payload->words, message);
}

static inline uint64_t *bench_incoming(const struct bench_payload *payload, int message)
{
    return payload->recv + bench_payload_offset(payload->words, message);
}

/* Returns the outgoing message. */
const void *bench_payload_write(const struct bench_payload *payload, int message);

/* Ends the job unless the incoming message is what `source` wrote under that number. */
void bench_payload_read(const struct bench_payload *payload, int message, int source);

#endif
