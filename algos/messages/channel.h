/* Channels: this process's end of the two rings that it shares with each process of its node,
 * itself included. A ring gets its pages when it is first used, and those for data as payloads
 * reach them. An empty circle is begun anew early, so its far end is seldom reached.
 *
 * A receiver polls a few rings itself. The senders of the others knock: they set their bit in the
 * receiver's inbox. A sender reads `watched` without a fence, so a knock can be left out just as a
 * ring stops being watched; a long wait and the progress thread therefore look at every ring.
 *
 * All of this needs pgs_lock, unless it says otherwise. */
#ifndef PGS_ALGOS_MESSAGES_CHANNEL_H
#define PGS_ALGOS_MESSAGES_CHANNEL_H

#include "algos/messages/ring.h"
#include "core/engine/doorbell.h"
#include "core/engine/parts.h"
#include "core/shm/filler.h"

#define PGS_MOST_CHANNELS 512
#define PGS_WATCHED_RINGS 16

enum pgs_peer_state {
    PGS_PEER_ACTIVE,
    PGS_PEER_CLOSING, /* MPI is ending there, and it receives no more */
    PGS_PEER_ENDED,   /* and all that it has sent is in the rings */
    PGS_PEER_DEAD     /* never in an inbox */
};

/* What a process shows to all others. It writes this itself, but for the knocks and `rest`. */
struct pgs_inbox {
    alignas(PGS_LINE_PAIR) atomic_bool knocked; /* raised after the bit, and lowered before it */
    _Atomic uint64_t knocks[PGS_MOST_CHANNELS / 64];
    alignas(PGS_LINE_PAIR) atomic_int rest;           /* where its progress thread sleeps */
    alignas(PGS_LINE_PAIR) atomic_bool has_schedules; /* see rounds.h */
    alignas(PGS_LINE_PAIR) _Atomic enum pgs_peer_state state;
    atomic_bool finalizing; /* it begins no more sends */
    atomic_bool congested;  /* it holds so much that long messages should wait for their receive */
    int pid;
    uint32_t bell;
    uint64_t pid_namespace;
    /* The channels of the peers that it has long waited for, and when to stop believing that. */
    alignas(PGS_LINE_PAIR) _Atomic uint64_t needs[PGS_MOST_CHANNELS / 64];
    _Atomic int64_t needs_until;
};

/* The messages that have something to do on a channel, in the order in which they get to do it. */
enum pgs_line {
    PGS_LINE_REPLIES,
    PGS_LINE_ENVELOPES,
    PGS_LINE_PIECES,
    PGS_LINE_FETCHES,
    PGS_LINES
};

struct pgs_channel {
    /* Incoming. The atomic members may be read without the lock. */
    struct pgs_ring *in;
    _Atomic uint32_t arrived; /* packets */
    _Atomic uint32_t posted;  /* receives that name this peer */
    uint32_t arrived_bytes;
    atomic_bool in_is_open, watched;

    /* Outgoing. Both limits are 0 until the ring is open. */
    struct pgs_ring *out;
    struct pgs_position sent, limit;
    struct pgs_payload_place reserved; /* for the payload that is being written */
    uint64_t shuttles;     /* the numbers of those at hand, a byte each; the lowest came last */
    uint32_t restarted_at; /* the position where the ring was last begun anew */
    uint32_t bell;
    bool out_is_open;
    uint32_t paged[1 + 2 * PGS_RING_SHUTTLES]; /* bytes with pages: the circle's, each shuttle's */
    struct pgs_filler circle_filler, shuttle_filler;
    size_t expected_bytes, wanted_bytes, prepared_bytes; /* prepare.c's own */

    struct {
        struct pgs_message *first, *last;
    } lines[PGS_LINES];
    struct pgs_channel *next_busy;
    bool busy;        /* it is in the list of those whose lines are not all empty */
    bool may_fetch;   /* until the kernel refuses */
    bool sees_pid;    /* the peer's pid means the same here */
    size_t transfers; /* offers in either direction that have not ended */
    bool held_back;   /* since there were none, a congestion has kept one from being eager */
    uint64_t tokens;  /* given out so far */
    int index, world_rank;
    struct pgs_inbox *inbox;

    struct pgs_filler result_filler;

    /* For waking a peer that holds this rank up, and for noticing that it has gone. */
    uint64_t seen_progress;
    int64_t wake_at, wake_delay;
    int64_t state_known_at;
    enum pgs_peer_state state;
};

struct pgs_channels {
    /* These four may be read without the lock. */
    atomic_int watched_count;
    struct pgs_inbox *own;
    struct pgs_channel *_Atomic busy;
    struct pgs_channel *_Atomic watched[PGS_WATCHED_RINGS];

    struct pgs_channel *probed; /* its next packet is a message that a probe has reported */
    uint32_t capacity;          /* of a ring's circle; a power of two */
    uint32_t shuttle_bytes;
    size_t uncached_bytes; /* a message so long leaves the caches before it is read */
    int count, own_index;
    struct pgs_channel *all; /* in the order of their world ranks */
};

extern struct pgs_channels pgs_channels;

/* Collective over WORLD, and without the lock. Returns NULL, or on all ranks why there are none. */
const char *pgs_channels_open(void);
void pgs_channels_close(void);

/* Needs no lock. NULL for a rank of another node. */
struct pgs_channel *pgs_channel_to(int world_rank);

PGS_INLINE char *pgs_channel_shuttle(const struct pgs_channel *channel, uint32_t number)
{
    struct pgs_ring *home = number > PGS_RING_SHUTTLES ? channel->in : channel->out;
    return home->data + pgs_channels.capacity +
           (size_t)((number - 1) % PGS_RING_SHUTTLES) * pgs_channels.shuttle_bytes;
}

PGS_INLINE void pgs_channel_keep_shuttle(struct pgs_channel *channel, uint32_t number)
{
    _Static_assert(2 * PGS_RING_SHUTTLES <= sizeof channel->shuttles, "one side may have all");
    channel->shuttles = channel->shuttles << 8 | number;
}

static inline void pgs_channel_keep_own_shuttles(struct pgs_channel *channel)
{
    for (uint32_t number = 1; number <= PGS_RING_SHUTTLES; number++)
        pgs_channel_keep_shuttle(channel, number);
}

/* ---- Sending ---- */

/* Rereads how far the peer has come, and opens the ring if need be. */
void pgs_channel_renew(struct pgs_channel *channel);

/* Begins the circle anew if it is empty, and so many more bytes would take it far. */
void pgs_channel_restart(struct pgs_channel *channel, size_t bytes);

/* What pgs_channel_reserve does when the ring looks full, or lacks pages. */
char *pgs_channel_make_room(struct pgs_channel *channel, size_t bytes);

void pgs_channel_knock(const struct pgs_channel *channel);

PGS_INLINE struct pgs_packet *pgs_channel_next_packet(const struct pgs_channel *channel)
{
    return &channel->out->packets[channel->sent.packets % PGS_RING_PACKETS];
}

/* The receiver polls the next packet, so a store to it must first take the line back. A rank that
 * is likely to send begins that early. The next poll undoes it, so it helps only a moment before.
 */
PGS_INLINE void pgs_channel_reclaim(const struct pgs_channel *channel, uint32_t ahead)
{
    if (channel->out_is_open)
        pgs_prefetch_for_write(
            &channel->out->packets[(channel->sent.packets + ahead) % PGS_RING_PACKETS]);
}

PGS_INLINE bool pgs_channel_has_room(const struct pgs_channel *channel, uint32_t end)
{
    return channel->sent.packets != channel->limit.packets &&
           (int32_t)(channel->limit.bytes - end) >= 0;
}

PGS_INLINE bool pgs_channel_has_shuttle(const struct pgs_channel *channel, size_t bytes)
{
    return channel->shuttles && bytes <= pgs_channels.shuttle_bytes;
}

/* Where in the circle the next payload would start. None wraps around. */
PGS_INLINE uint32_t pgs_channel_next_place(const struct pgs_channel *channel, size_t bytes)
{
    const uint32_t offset = channel->sent.bytes & (pgs_channels.capacity - 1);
    return channel->sent.bytes +
           (offset + bytes > pgs_channels.capacity ? pgs_channels.capacity - offset : 0);
}

PGS_INLINE char *pgs_channel_find_room(struct pgs_channel *channel, size_t bytes)
{
    char *payload = pgs_channel_next_packet(channel)->data;
    uint32_t end = channel->sent.bytes;
    bool has_pages = true;
    if (bytes > PGS_INLINE_BYTES && pgs_channel_has_shuttle(channel, bytes)) {
        channel->reserved.shuttle = (uint8_t)channel->shuttles;
        payload = pgs_channel_shuttle(channel, channel->reserved.shuttle);
        has_pages = bytes <= channel->paged[channel->reserved.shuttle];
    } else if (bytes > PGS_INLINE_BYTES) {
        const uint32_t position = pgs_channel_next_place(channel, bytes);
        const uint32_t offset = position & (pgs_channels.capacity - 1);
        channel->reserved = (struct pgs_payload_place){.position = position};
        payload = channel->out->data + offset;
        end = pgs_payload_end(position, bytes);
        has_pages = offset + bytes <= channel->paged[0];
    }
    return PGS_LIKELY(has_pages && pgs_channel_has_room(channel, end)) ? payload : NULL;
}

/* Where to write the payload of the next packet, or NULL if the ring is full. */
PGS_INLINE char *pgs_channel_reserve(struct pgs_channel *channel, size_t bytes)
{
    if (bytes > PGS_INLINE_BYTES)
        pgs_channel_reclaim(channel, 0);
    char *payload = pgs_channel_find_room(channel, bytes);
    return PGS_LIKELY(payload) ? payload : pgs_channel_make_room(channel, bytes);
}

/* Copies into what has been reserved. */
PGS_INLINE void pgs_channel_fill(struct pgs_channel *channel, char *payload, const char *from,
                                 size_t bytes)
{
    pgs_filler_copy(channel->reserved.shuttle ? &channel->shuttle_filler : &channel->circle_filler,
                    payload, from, bytes);
}

/* A later packet is fetched for writing, beyond those that the receiver polls or prefetches. */
#define PGS_PACKETS_AHEAD 15

PGS_INLINE void pgs_channel_publish(struct pgs_channel *channel, enum pgs_packet_kind kind,
                                    uint64_t origin, int tag, size_t bytes)
{
    struct pgs_packet *packet = pgs_channel_next_packet(channel);
    const uint32_t number = channel->sent.packets++;
    if (bytes > PGS_INLINE_BYTES) {
        if (channel->reserved.shuttle)
            channel->shuttles >>= 8;
        else
            channel->sent.bytes = pgs_payload_end(channel->reserved.position, bytes);
        packet->place = channel->reserved;
    }
    packet->tag = tag;
    packet->origin = origin;
    atomic_store_explicit(&packet->stamp, pgs_stamp(kind, bytes, number), memory_order_release);
    pgs_channel_reclaim(channel, PGS_PACKETS_AHEAD);
    if (PGS_UNLIKELY(!atomic_load_explicit(&channel->out->watched, memory_order_relaxed)))
        pgs_channel_knock(channel);
    pgs_doorbell_ring(channel->bell);
}

/* ---- Receiving ---- */

PGS_INLINE uint32_t pgs_channel_arrived(const struct pgs_channel *channel)
{
    return atomic_load_explicit(&channel->arrived, memory_order_relaxed);
}

/* Where the packet of that number arrives. */
PGS_INLINE const struct pgs_packet *pgs_channel_incoming(const struct pgs_channel *channel,
                                                         uint32_t number)
{
    return &channel->in->packets[number % PGS_RING_PACKETS];
}

/* The next packet of an open ring, or NULL. Without the lock it is only a hint. */
PGS_INLINE const struct pgs_packet *pgs_channel_peek(const struct pgs_channel *channel)
{
    const uint32_t arrived = pgs_channel_arrived(channel);
    const struct pgs_packet *packet = pgs_channel_incoming(channel, arrived);
    const uint32_t stamp = atomic_load_explicit(&packet->stamp, memory_order_acquire);
    return (stamp & 1) == pgs_lap_of(arrived) ? packet : NULL;
}

/* Returns how many there were. */
PGS_INLINE uint32_t pgs_channel_add_posted(struct pgs_channel *channel, int change)
{
    const uint32_t posted = atomic_load_explicit(&channel->posted, memory_order_relaxed);
    atomic_store_explicit(&channel->posted, posted + (uint32_t)change, memory_order_relaxed);
    return posted;
}

/* Asks for up to `most` packets after the next, if receives are posted for them, so that their
 * cache misses overlap with its own. */
PGS_INLINE void pgs_channel_look_ahead(const struct pgs_channel *channel, uint32_t most)
{
    const uint32_t posted = atomic_load_explicit(&channel->posted, memory_order_relaxed);
    for (uint32_t ahead = 1; ahead < posted && ahead <= most; ahead++)
        __builtin_prefetch(pgs_channel_incoming(channel, pgs_channel_arrived(channel) + ahead));
}

PGS_INLINE const char *pgs_channel_payload(const struct pgs_channel *channel,
                                           const struct pgs_packet *packet, uint32_t stamp)
{
    if (pgs_stamp_bytes(stamp) <= PGS_INLINE_BYTES)
        return packet->data;
    return packet->place.shuttle
               ? pgs_channel_shuttle(channel, pgs_peers_shuttle(packet->place.shuttle))
               : channel->in->data + (packet->place.position & (pgs_channels.capacity - 1));
}

/* Copies a whole message into its buffer. */
PGS_INLINE void pgs_channel_unload(struct pgs_channel *channel, const struct pgs_buffer *buffer,
                                   const char *payload, size_t bytes)
{
    if (PGS_LIKELY(pgs_buffer_is_plain(buffer)))
        pgs_filler_copy(&channel->result_filler, buffer->base, payload, bytes);
    else
        pgs_block_scatter(buffer, 0, 0, payload, bytes);
}

/* Hands the packet that pgs_channel_peek has shown back to the sender, which sleeps only if it has
 * stalled. */
PGS_INLINE void pgs_channel_consume(struct pgs_channel *channel, const struct pgs_packet *packet,
                                    uint32_t stamp)
{
    const uint32_t arrived = pgs_channel_arrived(channel) + 1;
    if (pgs_stamp_bytes(stamp) > PGS_INLINE_BYTES) {
        if (packet->place.shuttle)
            pgs_channel_keep_shuttle(channel, pgs_peers_shuttle(packet->place.shuttle));
        else
            channel->arrived_bytes =
                pgs_payload_end(packet->place.position, pgs_stamp_bytes(stamp));
    }
    atomic_store_explicit(&channel->arrived, arrived, memory_order_relaxed);
    atomic_store_explicit(&channel->in->taken, (uint64_t)channel->arrived_bytes << 32 | arrived,
                          memory_order_release);
    if (PGS_UNLIKELY(atomic_load_explicit(&pgs_doorbell->listeners, memory_order_relaxed) &
                     channel->bell) &&
        atomic_load_explicit(&channel->in->stalled, memory_order_relaxed))
        pgs_doorbell_wake(channel->bell);
}

/* The first of the watched rings that holds a packet, or NULL. Without the lock it is a hint. */
PGS_INLINE struct pgs_channel *pgs_channels_peek(void)
{
    const int count = atomic_load_explicit(&pgs_channels.watched_count, memory_order_acquire);
    for (int i = 0; i < count; i++) {
        struct pgs_channel *channel =
            atomic_load_explicit(&pgs_channels.watched[i], memory_order_acquire);
        pgs_channel_look_ahead(channel, 1);
        if (pgs_channel_peek(channel))
            return channel;
    }
    return NULL;
}

/* Whether there is something to do besides the watched rings. */
PGS_INLINE bool pgs_channels_need_a_sweep(void)
{
    return atomic_load_explicit(&pgs_channels.own->knocked, memory_order_relaxed) ||
           atomic_load_explicit(&pgs_channels.busy, memory_order_relaxed) ||
           atomic_load_explicit(&pgs_due_wholes, memory_order_relaxed);
}

/* Calls `drain` for each channel whose peer has knocked, and returns whether any of that moved. */
bool pgs_channels_answer(bool (*drain)(struct pgs_channel *channel));

/* Needs no lock. Knocks on behalf of the peers whose knocks were lost. */
void pgs_channels_find_lost_knocks(void);

#endif
