/* Every wait and test over requests of which some are pgshim's. The host gets its own in a copy of
 * the array, with null handles in the other places, and pgshim's results are then added to its. */
#include <stdlib.h>

#include "core/host/pending.h"
#include "shim/mpi/await.h"
#include "shim/mpi/messages.h"
#include "shim/mpi/statuses.h"

#define FEW 32 /* requests in a mixed call that needs no allocation */

/* A stretch of the array. `begin` means nothing while `end` is 0. */
struct span {
    int begin, end;
};

/* What one pass over the array has found. It may hold thousands of requests, so the rest of the
 * call looks only where there is something to do. */
struct survey {
    struct span hosts, ended;
    struct pgs_mpi_request *pending; /* the first of pgshim's, or NULL */
};

struct completion {
    struct pgs_mpi_completion call;
    enum pgs_mpi_family family;
    int shape;
    struct survey found;
    int code;          /* of the host's part */
    bool host_is_idle; /* none of its requests is active */
    int reported;      /* statuses filled so far, unless the shape is ALL */
    int failed;        /* of pgshim's requests; the first one's error is kept */
    struct pgs_mpi_failure failure;
};

/* The part of a request that has not ended, or NULL. */
PGS_INLINE struct pgs_mpi_request *pending_part(struct pgs_mpi_request *request)
{
    if (!request || pgs_mpi_is_pending(request))
        return request;
    return PGS_UNLIKELY(pgs_mpi_is_pending(request->partner)) ? request->partner : NULL;
}

PGS_INLINE void widen(struct span *span, int index)
{
    if (span->end == 0)
        span->begin = index;
    span->end = index + 1;
}

/* Returns false if one of pgshim's handles has been freed. Of several requests that have ended,
 * the hosts return the first, and programs order theirs so. A call for any thus stops there. */
PGS_INLINE bool survey(struct completion *completion)
{
    const MPI_Request *handles = completion->call.requests;
    const bool wants_one = completion->shape == PGS_ANY;
    struct survey found = {0};
    bool valid = true;
    for (int i = 0, count = completion->call.count; i < count; i++) {
        const MPI_Request handle = handles[i];
        if (handle == MPI_REQUEST_NULL)
            continue;
        if (!pgs_mpi_is_own((uintptr_t)handle)) {
            widen(&found.hosts, i);
            continue;
        }
        struct pgs_mpi_request *request = pgs_mpi_request_of((uintptr_t)handle);
        struct pgs_mpi_request *pending = pending_part(request);
        if (pending) {
            found.pending = found.pending ? found.pending : pending;
        } else if (request ? request->active : handle == PGS_MPI_SENT) {
            widen(&found.ended, i);
            if (wants_one)
                break;
        } else if (PGS_UNLIKELY(!request)) {
            valid = false;
        }
    }
    completion->found = found;
    return valid;
}

PGS_INLINE bool has_hosts(const struct completion *completion)
{
    return completion->found.hosts.end > 0;
}

PGS_INLINE MPI_Status *status_at(const struct completion *completion, int place)
{
    MPI_Status *statuses = completion->call.statuses;
    return statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : &statuses[place];
}

PGS_INLINE bool reports_in_statuses(const struct completion *completion)
{
    return completion->shape == PGS_ALL || completion->shape == PGS_SOME;
}

static bool is_in_status(int code)
{
    int error_class = MPI_SUCCESS;
    return code != MPI_SUCCESS && PMPI(Error_class)(code, &error_class) == MPI_SUCCESS &&
           error_class == MPI_ERR_IN_STATUS;
}

/* The standard has MPI_ERROR written only if the call fails. Every host's MPI_Waitall writes it in
 * any case, and programs check it. */
PGS_INLINE bool writes_success(const struct completion *completion)
{
    return reports_in_statuses(completion) &&
           (completion->failed | completion->code ||
            (completion->family == PGS_MPI_WAIT && completion->shape == PGS_ALL) ||
            pgs_host_has(PGS_QUIRK_STATUSES_TELL_SUCCESS));
}

/* The first failure fills in the MPI_ERROR of all before it. */
static PGS_COLD void note_failure(struct completion *completion,
                                  const struct pgs_mpi_request *request, int place)
{
    const bool has_statuses =
        reports_in_statuses(completion) && completion->call.statuses != MPI_STATUSES_IGNORE;
    const int filled = completion->shape == PGS_ALL ? completion->call.count : place;
    if (completion->failed++ == 0) {
        pgs_mpi_note_failure(&completion->failure, request, true);
        for (int i = 0; has_statuses && completion->code == MPI_SUCCESS && i < filled; i++)
            completion->call.statuses[i].MPI_ERROR = MPI_SUCCESS;
    }
    if (has_statuses)
        completion->call.statuses[place].MPI_ERROR = pgs_mpi_code_of(&request->request.task.error);
}

/* Hands the outcome of one of pgshim's requests, which has ended, to the program. */
PGS_INLINE void conclude(struct completion *completion, int index, int place)
{
    MPI_Request *handle = &completion->call.requests[index];
    MPI_Status *status = status_at(completion, place);
    struct pgs_mpi_request *request = pgs_mpi_request_of((uintptr_t)*handle);
    const bool frees = completion->family != PGS_MPI_GET_STATUS;
    if (status != MPI_STATUS_IGNORE && writes_success(completion))
        status->MPI_ERROR = MPI_SUCCESS;
    if (!request) {
        pgs_mpi_set_status(status, NULL, false);
        if (frees)
            *handle = MPI_REQUEST_NULL;
        return;
    }
    if (PGS_UNLIKELY(!request->active)) {
        pgs_mpi_set_empty_status(status);
        return;
    }
    const struct pgs_task *task = &request->request.task;
    const bool cancelled = task->error.code == PGS_ERR_CANCELLED;
    pgs_mpi_set_status(status, request, cancelled);
    if (PGS_UNLIKELY(task->error.code && !cancelled))
        note_failure(completion, request, place);
    else if (PGS_UNLIKELY(request->partner && request->partner->request.task.error.code))
        note_failure(completion, request->partner, place);
    if (!frees)
        return;
    request->active = false;
    if (request->persistent)
        return;
    if (PGS_LIKELY(pgs_mpi_is_simple(request)))
        pgs_request_return(&request->request);
    else
        pgs_mpi_release(request);
    *handle = MPI_REQUEST_NULL;
}

/* ---- The host's part ---- */

PGS_ENTRY(Testany, Testany, INT, TEST, ANY, incount, requests, which, flag, status)
PGS_ENTRY(Testsome, Testsome, INT, TEST, SOME, incount, requests, outcount, indices, statuses)

static bool is_hosts(MPI_Request handle)
{
    return !pgs_mpi_is_own((uintptr_t)handle) && handle != MPI_REQUEST_NULL;
}

/* Makes the call, or the test that goes with a wait for any or some, on the host's requests. Some
 * of those, a file's for one, advance only in such a call. So a test of all is made even if one of
 * pgshim's is pending, and a generalized request then stands in for that, at index `pending`.
 * The host gets only `span`, and all indices count from its beginning. */
static __attribute__((noinline)) void ask_host(struct completion *completion, struct span span,
                                               int *flag, int pending)
{
    const struct pgs_mpi_completion *call = &completion->call;
    MPI_Request *requests = &call->requests[span.begin];
    const int count = span.end - span.begin;
    MPI_Request few[FEW];
    MPI_Request *hosts = count <= FEW ? few : malloc((size_t)count * sizeof(MPI_Request));
    const bool lends_statuses = count > FEW && flag && completion->shape == PGS_ALL &&
                                call->statuses == MPI_STATUSES_IGNORE &&
                                pgs_host_has(PGS_QUIRK_TESTALL_NEEDS_STATUSES);
    MPI_Status *lent = lends_statuses ? malloc((size_t)count * sizeof *lent) : NULL;
    if (!hosts || (lends_statuses && !lent))
        pgs_job_abort("rank %d has no memory for the requests of %s", pgs_job.rank,
                      call->entry->name);
    for (int i = 0; i < count; i++)
        hosts[i] = is_hosts(requests[i]) ? requests[i] : MPI_REQUEST_NULL;
    if (pending >= 0)
        hosts[pending] = pgs_pending_begin();
    struct pgs_mpi_call part = {.entry = call->entry,
                                .incount = count,
                                .requests = hosts,
                                .handles = hosts,
                                .flag = flag,
                                .which = call->which,
                                .outcount = call->outcount,
                                .indices = call->indices,
                                .status = call->statuses,
                                .statuses = lent ? lent : call->statuses};
    if (completion->family == PGS_MPI_WAIT && completion->shape != PGS_ALL)
        part.entry = completion->shape == PGS_ANY ? &entry_Testany : &entry_Testsome;
    bool staged = false;
    completion->code = pgs_mpi_run_on_host(&part, &staged);
    if (pending >= 0)
        pgs_pending_end(&hosts[pending]);
    for (int i = 0; i < count && completion->family != PGS_MPI_GET_STATUS; i++)
        if (is_hosts(requests[i]))
            requests[i] = hosts[i];
    if (hosts != few)
        free((void *)hosts);
    free(lent);
}

/* ---- One, or all ---- */

/* The index of the first of pgshim's requests that is still pending after a poll, or -1. */
static int test_all_own(const struct pgs_mpi_completion *call)
{
    int sweeps = PGS_MOST_SWEEPS;
    for (int i = 0; i < call->count; i++)
        while (pending_part(pgs_mpi_request_of((uintptr_t)call->requests[i])))
            if (!pgs_messages_poll_within(&sweeps))
                return i;
    return -1;
}

/* After an error, the others must be told apart from those that failed. */
static PGS_COLD void mark_pending(const struct pgs_mpi_completion *call)
{
    for (int i = 0; i < call->count && call->statuses != MPI_STATUSES_IGNORE; i++)
        if (pgs_mpi_is_own((uintptr_t)call->requests[i]))
            call->statuses[i].MPI_ERROR = MPI_ERR_PENDING;
}

PGS_INLINE void complete_all(struct completion *completion)
{
    const struct pgs_mpi_completion *call = &completion->call;
    const int pending = call->flag ? test_all_own(call) : -1;
    if (call->flag)
        *call->flag = pending < 0;
    if (PGS_UNLIKELY(has_hosts(completion)))
        ask_host(completion, (struct span){0, call->count}, call->flag, pending);
    if (pending >= 0)
        pgs_mpi_note_miss();
    if (completion->code && !is_in_status(completion->code))
        return;
    if (call->flag && (pending >= 0 || !*call->flag)) {
        if (completion->code)
            mark_pending(call);
        return;
    }
    for (int i = 0; i < call->count; i++) {
        if (!pgs_mpi_is_own((uintptr_t)call->requests[i])) {
            if (!has_hosts(completion))
                pgs_mpi_set_empty_status(status_at(completion, i));
            continue;
        }
        struct pgs_mpi_request *request = pgs_mpi_request_of((uintptr_t)call->requests[i]);
        for (struct pgs_mpi_request *part; (part = pending_part(request));)
            pgs_mpi_wait_among(part, (struct pgs_mpi_rest){&call->requests[i], call->count - i});
        conclude(completion, i, i);
    }
}

/* ---- Any, or some ---- */

PGS_INLINE bool has_ended(MPI_Request handle)
{
    struct pgs_mpi_request *request = pgs_mpi_request_of((uintptr_t)handle);
    return request ? request->active && !pending_part(request) : handle == PGS_MPI_SENT;
}

PGS_INLINE void collect_own(struct completion *completion)
{
    const struct pgs_mpi_completion *call = &completion->call;
    const struct span ended = completion->found.ended;
    for (int i = ended.begin; i < ended.end; i++) {
        if (!has_ended(call->requests[i]))
            continue;
        *(completion->shape == PGS_ANY ? call->which : &call->indices[completion->reported]) = i;
        conclude(completion, i, completion->reported++);
    }
}

static void collect_hosts(struct completion *completion)
{
    const struct pgs_mpi_completion *call = &completion->call;
    const struct span span = completion->found.hosts;
    const bool wants_one = completion->shape == PGS_ANY;
    int *answer = wants_one ? call->which : call->outcount, found = 0;
    *answer = MPI_UNDEFINED; /* a call that fails may leave it alone */
    ask_host(completion, span, &found, -1);
    const int number = *answer == MPI_UNDEFINED ? 0 : wants_one ? 1 : *answer;
    for (int i = 0; i < number; i++)
        (wants_one ? call->which : call->indices)[i] += span.begin;
    if (completion->code != MPI_SUCCESS && !is_in_status(completion->code))
        return;
    completion->host_is_idle = *answer == MPI_UNDEFINED && (!wants_one || found);
    completion->reported = number;
}

/* Whether the call has its answer: something has ended, or nothing is active. */
PGS_INLINE bool collect(struct completion *completion)
{
    if (PGS_UNLIKELY(!completion->host_is_idle) && has_hosts(completion)) {
        collect_hosts(completion);
        if (completion->code || (completion->reported && completion->shape == PGS_ANY))
            return true;
    }
    collect_own(completion);
    return completion->reported > 0 || (!completion->found.pending && completion->host_is_idle);
}

static bool has_answer(void *completion)
{
    survey(completion);
    return collect(completion);
}

static bool have_one_source(const struct pgs_request *one, const struct pgs_request *other)
{
    return one->kind == PGS_RECEIVE && other->kind == PGS_RECEIVE &&
           one->task.team == other->task.team && one->peer == other->peer;
}

static struct pgs_task *task_at(const void *handles, size_t index)
{
    struct pgs_mpi_request *request =
        pgs_mpi_request_of((uintptr_t)((const MPI_Request *)handles)[index]);
    if (!request || !request->active)
        return NULL;
    struct pgs_mpi_request *pending = pending_part(request);
    return &(pending ? pending : request)->request.task;
}

static __attribute__((noinline)) void await_answer(struct completion *completion)
{
    const struct pgs_mpi_completion *call = &completion->call;
    struct pgs_mpi_request *pending = completion->found.pending;
    bool alone = completion->host_is_idle;
    for (int i = 0; i < call->count && pending && alone; i++) {
        struct pgs_mpi_request *other =
            pending_part(pgs_mpi_request_of((uintptr_t)call->requests[i]));
        alone &= !other || other == pending || have_one_source(&other->request, &pending->request);
    }
    struct pgs_mpi_awaited awaited =
        pending ? pgs_mpi_awaited_of(pending, alone) : (struct pgs_mpi_awaited){0};
    awaited.any_of = (struct pgs_any_of){task_at, call->requests, (size_t)call->count};
    awaited.with_host = !completion->host_is_idle;
    pgs_mpi_await(has_answer, completion, awaited);
}

PGS_INLINE void complete_some(struct completion *completion)
{
    const struct pgs_mpi_completion *call = &completion->call;
    completion->host_is_idle = !has_hosts(completion);
    completion->reported = 0;
    const bool moved =
        completion->shape == PGS_ANY && has_hosts(completion) && pgs_messages_take_in();
    bool answered = moved ? has_answer(completion) : collect(completion);
    for (int sweeps = PGS_MOST_SWEEPS; !answered && pgs_messages_poll_within(&sweeps);)
        answered = has_answer(completion);
    if (!answered && completion->family == PGS_MPI_WAIT)
        await_answer(completion);
    else if (!answered)
        pgs_mpi_note_miss();
    answered |= completion->family == PGS_MPI_WAIT;

    if (completion->code != MPI_SUCCESS)
        answered = completion->shape == PGS_ANY && *call->which != MPI_UNDEFINED;
    if (call->flag)
        *call->flag = answered;
    if (completion->reported > 0 || completion->code != MPI_SUCCESS) {
        if (completion->shape == PGS_SOME)
            *call->outcount = completion->reported;
    } else if (completion->shape == PGS_SOME) {
        *call->outcount = answered ? MPI_UNDEFINED : 0;
    } else {
        *call->which = MPI_UNDEFINED;
        if (answered)
            pgs_mpi_set_empty_status(call->statuses);
    }
}

/* ---- The call ---- */

/* The handler gets the code of the request, as the standard asks. */
static PGS_COLD int raise_failure(const struct completion *completion)
{
    if (completion->code != MPI_SUCCESS)
        return completion->code;
    int code = pgs_mpi_raise_failure(completion->call.entry->name, &completion->failure);
    return reports_in_statuses(completion) ? MPI_ERR_IN_STATUS : code;
}

int pgs_mpi_complete(const struct pgs_mpi_completion *call)
{
    struct completion completion;
    if (call->entry->shape == PGS_SOME) /* first, so that one survey is likely to do */
        pgs_messages_take_in();
    completion.call = *call;
    completion.family = call->entry->family;
    completion.shape = call->entry->shape;
    completion.code = MPI_SUCCESS;
    completion.failed = 0;
    if (PGS_UNLIKELY(!survey(&completion)))
        return pgs_mpi_refuse_request(call->entry);
    if (completion.shape == PGS_ONE || completion.shape == PGS_ALL)
        complete_all(&completion);
    else
        complete_some(&completion);
    if (completion.family == PGS_MPI_WAIT)
        pgs_mpi_note_completion();
    else if (completion.family == PGS_MPI_TEST)
        pgs_mpi_keep_pace();
    return PGS_UNLIKELY(completion.failed) ? raise_failure(&completion) : completion.code;
}
