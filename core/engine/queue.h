/* Asynchronous requests. Those that can move sit in one list, and whichever thread claims one takes
 * its next step: a caller that waits or tests, any other wait of pgshim's, or the progress thread.
 * Those that wait for their turn stand in line behind the first of their queue, and cost nothing.
 * So does a message in shared memory: it is parked, and listed only if it needs more than the
 * transport does for it, as for a callback. */
#ifndef PGS_CORE_ENGINE_QUEUE_H
#define PGS_CORE_ENGINE_QUEUE_H

#include "core/engine/request.h"

/* A copy of a request that has been described but not begun, with its arrays, at the start of
 * `size` bytes of heap; and a request for local work, which keeps nothing waiting and is not
 * reported. Each has one reference, or is NULL for lack of memory. */
struct pgs_request *pgs_request_new(size_t size, const struct pgs_request *described);
struct pgs_request *pgs_request_new_local(const struct pgs_algorithm *algorithm);
void pgs_request_retain(struct pgs_request *request);
void pgs_request_release(struct pgs_request *request);

/* Takes the first step, or queues the request. Returns whether it is still pending. */
bool pgs_request_submit(struct pgs_request *request);

static inline struct pgs_request *pgs_request_of(struct pgs_task *task)
{
    return (struct pgs_request *)((char *)task - offsetof(struct pgs_request, task));
}

void pgs_task_finish_with_care(struct pgs_task *task);

/* For the transport, under pgs_lock: ends a task, which it must not touch afterwards. */
PGS_INLINE void pgs_task_finish(struct pgs_task *task)
{
    struct pgs_request *request = pgs_request_of(task);
    if (PGS_UNLIKELY(!task->parked || task->error.code || request->began || request->forsaken ||
                     pgs_request_has_layouts(request))) {
        pgs_task_finish_with_care(task);
        return;
    }
    task->parked = false;
    atomic_store_explicit(&request->state, PGS_REQUEST_DONE, memory_order_release);
}

/* Likewise: lists the task's request, if that is parked. */
void pgs_task_unpark(struct pgs_task *task);

/* The same for the holder of a request. One that is not done is then listed, and holds its team. */
void pgs_request_unpark(struct pgs_request *request);

static inline bool pgs_request_has_ended(const struct pgs_request *request)
{
    return atomic_load_explicit(&request->state, memory_order_acquire) >= PGS_REQUEST_ENDED;
}

/* True for the finisher already during the callback, and for other threads after it. */
static inline bool pgs_request_is_done(const struct pgs_request *request)
{
    enum pgs_request_state state = atomic_load_explicit(&request->state, memory_order_acquire);
    return state == PGS_REQUEST_DONE ||
           (state == PGS_REQUEST_ENDED && pthread_equal(request->finisher, pthread_self()));
}

/* Step one request, or what it is queued behind; and all that are listed, inspecting the idle ones
 * unless `now` is 0. Both return whether anything moved, and run the callbacks that fall due. */
bool pgs_request_advance(struct pgs_request *request);
bool pgs_requests_advance(int64_t now);
bool pgs_requests_pending(void);

/* Waits, without advancing it, until no other thread steps the request; false if it is queued or
 * has ended. pgs_request_unclaim undoes a success. */
bool pgs_request_claim(struct pgs_request *request);
void pgs_request_unclaim(struct pgs_request *request);

/* Asks a receive to end. Once this returns, no later message can match it. */
void pgs_request_cancel(struct pgs_request *request);

/* At most once for each request. The callback runs when the request has ended, so perhaps at once,
 * unless many are nested. It runs with no lock or claim held, and never inside a step. */
void pgs_request_set_callback(struct pgs_request *request, void (*callback)(struct pgs_request *));
bool pgs_in_callback(void);

#endif
