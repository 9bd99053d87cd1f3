/* Arrivals: the messages that have come before their receives. All of this needs pgs_lock. */
#ifndef PGS_ALGOS_MESSAGES_ARRIVAL_H
#define PGS_ALGOS_MESSAGES_ARRIVAL_H

#include "algos/messages/message.h"

struct pgs_arrival {
    struct pgs_message message;
    struct pgs_link filed[PGS_FORMS]; /* for each form of receive; the first has its envelope */
    size_t weight;                    /* what it adds to the memory that arrivals hold */
    bool claimed; /* by a matched probe, so that no table of envelopes holds it */
    bool aged;    /* an inspection has seen it */
    bool spoiled; /* it is claimed, and its sender has withdrawn it */
    char whole[];
};

static inline struct pgs_envelope pgs_arrival_envelope(const struct pgs_arrival *arrival)
{
    return (struct pgs_envelope){(int)(arrival->filed[0].origin & PGS_RANK_MASK),
                                 arrival->filed[0].tag, arrival->message.offer.bytes};
}

/* How many can be matched. It may be read without the lock. */
extern atomic_size_t pgs_arrivals_count;

/* Set while this thread polls without waiting for anything. If the rank is congested, unmatched
 * messages then stay in their rings, and their senders wait as they would on a host. */
extern PGS_THREAD_LOCAL bool pgs_keeps_sparingly;

/* Keeps a packet that has an envelope. False for that reason, or for lack of memory. */
bool pgs_arrival_keep(struct pgs_channel *channel, const struct pgs_packet *packet, uint32_t stamp,
                      const char *payload);

/* For a packet that must stay in its ring for lack of memory. Warns once, and returns false. */
PGS_COLD bool pgs_arrival_lacks_memory(const struct pgs_channel *channel);

/* Makes sure that there is room for all its pieces. */
bool pgs_arrival_make_room(struct pgs_arrival *arrival);

/* The oldest that matches, or NULL. `origin` may hold PGS_ANY_RANK, and `tag` be MPI_ANY_TAG. */
struct pgs_arrival *pgs_arrival_find(uint64_t origin, int tag);

/* The one after `arrival` on the communicator of `origin`, or the first if that is NULL. */
struct pgs_arrival *pgs_arrival_next(uint64_t origin, const struct pgs_arrival *arrival);

/* Hides it from all further matching. Harmless to repeat. */
void pgs_arrival_claim(struct pgs_arrival *arrival);

/* The first leaves the memory of its message for pgs_message_end, and the second frees that too. */
void pgs_arrival_forget(struct pgs_arrival *arrival);
void pgs_arrival_drop(struct pgs_arrival *arrival);

/* To be called often, without the lock, while a sender may be waiting. Within a limit, it finds
 * room for the offers that have waited long, and lifts a congestion that the program does nothing
 * to clear. Some host may have buffered them, and the program may wait for ever otherwise. It takes
 * those over PGS_EAGER_BYTES only if `long_ones` says so, and their sender does nothing but wait.
 */
void pgs_arrivals_age(int64_t now, bool long_ones);

/* Drops those of one communicator, or of all. */
void pgs_arrivals_drop(uint64_t origin);
void pgs_arrivals_drop_all(void);

#endif
