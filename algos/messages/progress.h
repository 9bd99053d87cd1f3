/* Moving messages: taking in what has come, and working off the channels' lines. */
#ifndef PGS_ALGOS_MESSAGES_PROGRESS_H
#define PGS_ALGOS_MESSAGES_PROGRESS_H

#include "algos/messages/arrival.h"
#include "algos/messages/prepare.h"

/* Takes the lock. Returns whether anything moved. */
bool pgs_messages_sweep(void);

/* Like a sweep, but it costs only a few loads when there is nothing to do. */
PGS_INLINE bool pgs_messages_poll(void)
{
    if (pgs_channels_peek() || pgs_channels_need_a_sweep())
        return pgs_messages_sweep();
    pgs_prepare_while_idle();
    return false;
}

/* A test or a probe takes in all that had come before it, if need be, but peers cannot keep it for
 * ever. */
#define PGS_MOST_SWEEPS 4096

/* pgs_messages_poll for such a call, which counts down from that. Once this rank is congested, it
 * stops at the first message that it has to keep. */
PGS_INLINE bool pgs_messages_poll_within(int *sweeps)
{
    const size_t kept = atomic_load_explicit(&pgs_arrivals_count, memory_order_relaxed);
    if (*sweeps == 0 || !pgs_messages_poll())
        return false;
    const bool is_flooded =
        atomic_load_explicit(&pgs_arrivals_count, memory_order_relaxed) > kept &&
        atomic_load_explicit(&pgs_channels.own->congested, memory_order_relaxed);
    *sweeps = is_flooded ? 0 : *sweeps - 1;
    return true;
}

/* Takes in all messages that have come, and returns whether anything moved. */
PGS_INLINE bool pgs_messages_take_in(void)
{
    int sweeps = PGS_MOST_SWEEPS;
    while (pgs_messages_poll_within(&sweeps))
        continue;
    return sweeps < PGS_MOST_SWEEPS;
}

/* A hint that needs no lock: a long message has begun and not ended, or a peer has more to send
 * than its ring took. */
extern atomic_bool pgs_messages_midway;

/* Needs the lock. Writes what the lines hold, as far as the rings have room. It fetches nothing, so
 * that a program can start its own sends first. */
void pgs_messages_push(void);

/* Polls while messages keep moving and no other thread polls. They get `patience` to begin. */
void pgs_messages_follow(int64_t patience);

/* The same on the progress thread, when a peer has woken it. */
void pgs_messages_help(void);

#endif
