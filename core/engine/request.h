/* A request: anything that is pending. It is a task, the descriptor that the task works on, and a
 * ticket for its team's queue. A blocking call keeps its request on the stack (wait.h); any other
 * is on the heap, where any thread may step it (queue.h). */
#ifndef PGS_CORE_ENGINE_REQUEST_H
#define PGS_CORE_ENGINE_REQUEST_H

#include <pthread.h>

#include "core/engine/task.h"

/* How far it has come. Only the thread that has claimed the request may look. */
enum pgs_request_phase {
    PGS_REQUEST_WAITING, /* for its turn */
    PGS_REQUEST_RUNNING,
    PGS_REQUEST_POSTED /* and it has passed the turn on */
};

/* Who may step it. */
enum pgs_request_state {
    PGS_REQUEST_QUEUED, /* nobody, until the request before it has started */
    PGS_REQUEST_PARKED, /* nobody needs to: the transport will end it, and no list holds it */
    PGS_REQUEST_UNCLAIMED,
    PGS_REQUEST_CLAIMED, /* one thread; the next state releases its changes to the others */
    PGS_REQUEST_ENDED,   /* the results stand, and `finisher` is about to run the callback */
    PGS_REQUEST_DONE
};

struct pgs_request {
    struct pgs_op op; /* a buffer that it does not use has a NULL layout */
    const char *call; /* for messages and the report, which leaves it out if NULL */
    enum pgs_request_kind kind;
    bool overlaps;   /* once it is posted, later requests of its queue may start */
    bool doomed;     /* it can never finish, and its task holds the reason */
    bool streamed;   /* it was queued on NCCL's stream before its call returned */
    bool background; /* its call does not wait for it */
    int peer, tag;   /* a message's, as the call named them */

    /* Unset in a request that ends on the short path. */
    enum pgs_request_phase phase;
    bool progressed; /* set by every step that moves; a wait with a limit clears it */
    atomic_bool cancel;
    _Atomic enum pgs_request_state state;
    struct pgs_queue *queue;
    uint64_t ticket;          /* 0 until it has one */
    uint64_t served;          /* of its queue, when it last looked */
    int64_t began;            /* in ticks; 0 unless it is to be counted */
    int64_t inspected_at;     /* 0 whenever it has just moved */
    struct pgs_request *next; /* in queue.c's list, or the blocking request that it is inside */

    /* queue.c's own, under its lock, and unset in a blocking request. */
    atomic_int references;
    bool listed, in_line;
    bool forsaken;   /* its last reference went while it was parked; under pgs_lock */
    uint32_t number; /* in the pool, or 0 */
    size_t *tally;   /* see pgs_request_take */
    struct pgs_request *previous, *follower;
    void (*callback)(struct pgs_request *request);
    pthread_t finisher;

    /* Only in a request that is made of parts, and in a part: see parts.h. */
    size_t parts; /* that are pending */
    bool in_last_round;
    int sole_receiver; /* if its first round is one long send and nothing else; or -1 */
    struct pgs_request *whole;

    struct pgs_task task; /* its `error` is the outcome */
};

/* Local; `op` may be filled in later. The request then needs an algorithm. */
static inline void pgs_request_init(struct pgs_request *request, struct pgs_team *team,
                                    enum pgs_request_kind kind, const char *call)
{
    request->call = call;
    request->kind = kind;
    request->overlaps = kind != PGS_COLLECTIVE;
    request->doomed = request->streamed = request->background = false;
    pgs_task_init(&request->task, team, &request->op, NULL);
}

/* Fills in what tells one message from another. */
PGS_INLINE void pgs_request_describe_message(struct pgs_request *request,
                                             enum pgs_request_kind kind,
                                             const struct pgs_buffer *buffer, int peer, int tag)
{
    struct pgs_op *op = &request->op;
    struct pgs_buffer *used = kind == PGS_SEND ? &op->send : &op->recv;
    struct pgs_buffer *unused = kind == PGS_SEND ? &op->recv : &op->send;
    request->kind = kind;
    request->peer = peer;
    request->tag = tag;
    op->coll = PGS_BARRIER;
    op->in_place = false;
    used->base = buffer->base;
    used->blocks = 1;
    used->count = buffer->count;
    used->type = pgs_type_copy(&buffer->type);
    used->counts.values = used->displs.values = NULL;
    used->mover = NULL;
    unused->blocks = 0;
    unused->type.layout = NULL;
}

/* Begins a request's life with its first steps. From here until it ends, it holds the layouts of
 * its datatypes. A collective takes its ticket now, and a message once its queue is empty or it is
 * listed. */
enum pgs_step pgs_request_begin(struct pgs_request *request);

/* Whether a message may begin without a ticket, since no earlier one waits for its turn. */
static inline bool pgs_request_may_skip_queue(const struct pgs_request *request)
{
    const struct pgs_queue *queue = &request->task.team->queues[request->kind];
    return request->task.algorithm->parks && !request->doomed &&
           atomic_load_explicit(&queue->served, memory_order_acquire) ==
               atomic_load_explicit(&queue->issued, memory_order_relaxed) &&
           !pgs_team_condition(request->task.team);
}

static inline bool pgs_request_has_layouts(const struct pgs_request *request)
{
    return (uintptr_t)request->op.send.type.layout | (uintptr_t)request->op.recv.type.layout;
}

/* Begins the life of such a message from the pool. The caller then starts its task, and leaves it
 * to the transport. Of the members that are unset on the short path, it has only `state` and
 * `began` until pgs_request_admit_parked has filled in the rest. */
PGS_INLINE void pgs_request_park(struct pgs_request *request)
{
    request->background = true;
    request->began = request->call && pgs_reporting ? pgs_ticks() : 0;
    request->task.parked = true;
    atomic_store_explicit(&request->state, PGS_REQUEST_PARKED, memory_order_relaxed);
    if (PGS_UNLIKELY(pgs_request_has_layouts(request))) {
        pgs_layout_retain(request->op.send.type.layout);
        pgs_layout_retain(request->op.recv.type.layout);
    }
}

void pgs_request_admit_parked(struct pgs_request *request);

/* Does what its last step would, once the transport has finished its task. */
void pgs_request_end_parked(struct pgs_request *request);

/* Does a bounded amount of a claimed request's work, starting it when its turn has come. */
enum pgs_step pgs_request_step(struct pgs_request *request);

/* For a claimed request that is idle. About once a millisecond it looks for a peer that is in
 * another call or has gone. */
void pgs_request_inspect(struct pgs_request *request, int64_t now);

/* Says what a request waits for, as in "rank 2", and adds those ranks to `named`. Unless claimed,
 * it reads only what is fixed. */
void pgs_request_describe_wait(struct pgs_request *request, bool claimed, char *text,
                               size_t capacity, struct pgs_whereabouts *named);

/* For a request that ends, and has a `began`. */
void pgs_request_count(const struct pgs_request *request);

/* For the end of a wait for work in the background. `awaited` is NULL if all of it was done. */
void pgs_count_wait(const struct pgs_request *awaited, int64_t began);

/* For an idle request that this thread has claimed, or a parked one: if the thread is in a counted
 * call, it charges the time to the ranks that have not come. */
void pgs_request_blame(struct pgs_request *request);

/* Ends a claimed request with the error that its task holds. */
PGS_COLD void pgs_request_give_up(struct pgs_request *request);

/* Writes `pg_allreduce on rank 1 of "world": ` and the cause, as a process group's errors read.
 * `team` may be NULL, and `cause` may be `text`. */
PGS_COLD void pgs_name_the_caller(char text[PGS_ERROR_TEXT], const char *call,
                                  const struct pgs_team *team, const char *cause);

#endif
