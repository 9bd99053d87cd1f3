/* The transport, as the engine sees it: what moves all messages in shared memory at once, so that
 * their requests need no steps of their own. algos/messages/ provides it. None of these functions
 * calls MPI or a callback, so they may run inside the host and on any thread. */
#ifndef PGS_CORE_ENGINE_TRANSPORT_H
#define PGS_CORE_ENGINE_TRANSPORT_H

#include <stdatomic.h>
#include <stdio.h>

#include "core/base.h"

struct pgs_needs;
struct pgs_rank_list;
struct pgs_task;
struct pgs_team;

/* What a wait is for: any one of these tasks would end it. `at` gives NULL for an empty place. */
struct pgs_any_of {
    struct pgs_task *(*at)(const void *array, size_t index);
    const void *array;
    size_t count;
};

struct pgs_transport {
    /* Returns whether anything moved. */
    bool (*poll)(void);
    /* For a thread that waits: now and then wakes the peers that hold it up, and notices those that
     * have gone. */
    void (*inspect)(int64_t now);
    /* Fails them all if each is a message that needs a peer that has finalized. */
    void (*insist)(const struct pgs_any_of *any_of);
    /* For the progress thread, when a peer has woken it. */
    void (*help)(void);
    /* Lists the team's parked requests, so that they react to its condition. */
    void (*unpark)(const struct pgs_team *team);
    /* Adds the world ranks that a started message or its parts wait for; -1 is any rank.
     * `only_absent` leaves out the peers of parts that may have begun their collective too. */
    void (*list_missing)(struct pgs_task *task, bool only_absent, struct pgs_rank_list *missing);
    /* Shows the node's other ranks, until that time, the world ranks that this one waits for. */
    void (*show_needs)(const struct pgs_needs *needs, int64_t until);
    /* For a timeout: prints what is known of the hang, unless the task has ended. */
    void (*explain)(struct pgs_task *task, FILE *text);
};

/* NULL while all messages are the host's. */
extern const struct pgs_transport *_Atomic pgs_transport;

static inline bool pgs_transport_poll(void)
{
    const struct pgs_transport *transport = pgs_transport;
    return transport && transport->poll();
}

#endif
