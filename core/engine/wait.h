/* The one wait loop, and the waits for requests that are made of it. Limits are in nanoseconds. */
#ifndef PGS_CORE_ENGINE_WAIT_H
#define PGS_CORE_ENGINE_WAIT_H

#include "core/engine/needs.h"

/* Never blocks. A final step ends the wait, and PGS_STEP_MOVED starts its backing off afresh. */
typedef enum pgs_step pgs_poll(void *context);

/* Polls until the end, or returns false after `limit`. It spins at first. Then, between polls, it
 * advances all that is pending, turns the host's progress engine and backs off. Callbacks run in
 * it, so hold no lock. `list` tells whom it waits for, and may be NULL. */
bool pgs_wait_for_peers(pgs_poll *poll, pgs_list_needs *list, void *context, int64_t limit);

static inline bool pgs_wait(pgs_poll *poll, void *context, int64_t limit)
{
    return pgs_wait_for_peers(poll, NULL, context, limit);
}

/* What a wait does between polls, without the host's turn. Returns whether anything moved. */
bool pgs_advance_all(void);

/* Begins a request on the caller's stack, and steps it to its end. False if it has stood still for
 * `limit`; the caller must then resume it or expire it. An empty queue costs no lock. */
bool pgs_request_resume(struct pgs_request *request, int64_t limit);

PGS_INLINE bool pgs_request_run(struct pgs_request *request, int64_t limit)
{
    enum pgs_step step = pgs_request_begin(request);
    return PGS_LIKELY(step == PGS_STEP_DONE) || step == PGS_STEP_FAILED ||
           pgs_request_resume(request, limit);
}

/* For a timeout: clauses that start with "; ". A short wait is a poll, and gets none. */
PGS_COLD void pgs_request_explain_wait(struct pgs_request *request, int64_t waited, char *text,
                                       size_t capacity);

/* Ends it with PGS_ERR_TIMEOUT, unless it is a receive whose message has just come. */
PGS_COLD void pgs_request_expire(struct pgs_request *request, int64_t limit);

/* Wait for asynchronous requests, skipping NULL ones, and return an index: of the first that is
 * done, or `count` after the limit; and of the first that is not done, or `count` if all are. */
size_t pgs_requests_wait_any(struct pgs_request *const *requests, size_t count, int64_t limit);
size_t pgs_requests_wait_all(struct pgs_request *const *requests, size_t count, int64_t limit);

/* Waits until an asynchronous request needs no more steps to serve its peers. */
void pgs_request_wait_posted(struct pgs_request *request);

/* Whether some caller waits for a request, and so advances them all. */
bool pgs_caller_is_waiting(void);

#endif
