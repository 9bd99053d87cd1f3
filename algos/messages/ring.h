/* A ring: the shared memory through which one process sends to another, for all communicators.
 *
 * It has a circle of packets, one cache line each, and a circle of bytes for the payloads that do
 * not fit a packet.
 *
 * It also comes with a few shuttles: buffers for one payload, which the receiver keeps and sends
 * back with a payload of its own. Having just read one, it writes it without the second transfer of
 * each cache line that the circle costs. Whoever has no shuttle uses the circle.
 *
 * The sender writes a packet's stamp last, with a release, and the receiver polls the stamp with an
 * acquire. A bit of it changes with each lap, so nothing needs clearing. The receiver's release of
 * `taken` hands the memory back, and the sender reads that only when the ring looks full. */
#ifndef PGS_ALGOS_MESSAGES_RING_H
#define PGS_ALGOS_MESSAGES_RING_H

#include <stdalign.h>
#include <stdatomic.h>

#include "core/base.h"

#define PGS_RING_PACKETS 256
#define PGS_INLINE_BYTES 48
#define PGS_RING_SHUTTLES 4

/* CPUs fetch cache lines in pairs. */
#define PGS_LINE_PAIR (2 * PGS_CACHE_LINE)

/* The first two carry an envelope and are matched. The others name an offer by its token. */
enum pgs_packet_kind {
    PGS_PACKET_WHOLE, /* a message with all its data */
    PGS_PACKET_OFFER, /* a message without */
    /* From the sender of an offer. */
    PGS_PACKET_PIECE,    /* its next bytes */
    PGS_PACKET_RETRACT,  /* cancel it, if it is still unmatched */
    PGS_PACKET_WITHDRAW, /* the rest will never come */
    /* From its receiver. */
    PGS_PACKET_GRANT,    /* it is matched, or has room: send the pieces */
    PGS_PACKET_FETCHED,  /* it is matched, and was read from the sender's memory */
    PGS_PACKET_RETRACTED /* it is cancelled */
};

struct pgs_offer {
    uint64_t token, bytes;
    uint64_t address; /* of the data in the sender's process, or 0 */
    bool eager;       /* the pieces follow without a grant */
    bool synchronous; /* only a match may grant it */
};

/* An origin is a communicator's id, which is never reused, above the sender's rank in it. */
#define PGS_RANK_BITS 10
#define PGS_RANK_MASK ((1U << PGS_RANK_BITS) - 1)

/* Sets the parts of a collective apart from the program's messages. No id comes near it. */
#define PGS_PART_ORIGIN ((uint64_t)1 << 63)

/* A process numbers the shuttles of its outgoing ring from 1, and then those of the incoming. */
struct pgs_payload_place {
    uint32_t shuttle;  /* by the sender's numbers, or 0 */
    uint32_t position; /* in the circle, modulo the capacity */
};

struct pgs_packet {
    _Atomic uint32_t stamp; /* the payload's length << 8 | the kind << 1 | the lap */
    int32_t tag;
    uint64_t origin; /* or the token */
    union {
        char data[PGS_INLINE_BYTES];
        struct pgs_payload_place place; /* of a longer payload, which never wraps around */
        struct pgs_offer offer;
    };
};

/* Counts of all that has passed, which wrap around. */
struct pgs_position {
    uint32_t packets, bytes;
};

struct pgs_ring {
    /* The receiver writes these two, and the sender the rest. */
    alignas(PGS_LINE_PAIR) _Atomic uint64_t taken; /* a position: bytes << 32 | packets */
    alignas(PGS_LINE_PAIR) atomic_bool watched;    /* it is polled, so there is no need to knock */
    alignas(PGS_LINE_PAIR) atomic_bool stalled;    /* the sender has more to do for the receiver */
    atomic_bool awaited; /* the sender does nothing but wait for its offers to be taken */
    alignas(PGS_LINE_PAIR) struct pgs_packet packets[PGS_RING_PACKETS];
    char data[]; /* the circle, and then the shuttles */
};

/* Memory starts as zeros, so the first lap is odd. */
static inline uint32_t pgs_lap_of(uint32_t packets)
{
    return ~packets / PGS_RING_PACKETS & 1;
}

static inline uint32_t pgs_stamp(enum pgs_packet_kind kind, size_t bytes, uint32_t packets)
{
    return (uint32_t)bytes << 8 | kind << 1 | pgs_lap_of(packets);
}

static inline enum pgs_packet_kind pgs_stamp_kind(uint32_t stamp)
{
    return (enum pgs_packet_kind)(stamp >> 1 & 0x7f);
}

static inline size_t pgs_stamp_bytes(uint32_t stamp)
{
    return stamp >> 8;
}

static inline uint32_t pgs_peers_shuttle(uint32_t number)
{
    return number > PGS_RING_SHUTTLES ? number - PGS_RING_SHUTTLES : number + PGS_RING_SHUTTLES;
}

static inline uint32_t pgs_payload_end(uint32_t place, size_t bytes)
{
    return place + (uint32_t)pgs_round_up(bytes, PGS_CACHE_LINE);
}

#endif
