/* The requests of staged calls, through every call that starts, completes or frees one.
 *
 * The host reuses a handle as soon as its request completes, perhaps on another thread. So a
 * transfer is taken out of the table before the host sees its request, and put back if that lives.
 */
#include <pthread.h>
#include <stdlib.h>

#include "core/engine/queue.h"
#include "core/engine/wait.h"
#include "core/host/job.h"
#include "core/types/predefined.h"
#include "shim/mpi/staged.h"
#include "shim/runtime.h"

#define TABLE_BITS 10
#define FEW 16 /* requests in a call that needs no allocation */

typedef struct pgs_mpi_transfer transfer;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for the table and the spares */
static transfer *table[1 << TABLE_BITS];
static atomic_int orphans, delivering; /* freed while active; and those of them being copied in */
static atomic_bool stopping;
static transfer *spares;
static atomic_size_t tracked; /* in the table or taken out of it */

static void *need(void *memory)
{
    if (!memory)
        pgs_job_abort("rank %d has no memory to follow requests on device buffers", pgs_job.rank);
    return memory;
}

static void *allocate(size_t count, size_t size)
{
    return need(calloc(count, size));
}

static transfer **bucket_of(MPI_Request request)
{
    return &table[pgs_handle_hash((uintptr_t)request, TABLE_BITS)];
}

static void push(transfer **list, transfer *item)
{
    pthread_mutex_lock(&lock);
    item->next = *list;
    *list = item;
    pthread_mutex_unlock(&lock);
}

static void put_back(transfer *item)
{
    push(bucket_of(item->request), item);
}

static transfer *take_out(MPI_Request request)
{
    pthread_mutex_lock(&lock);
    transfer **link = bucket_of(request);
    while (*link && (*link)->request != request)
        link = &(*link)->next;
    transfer *item = *link;
    if (item)
        *link = item->next;
    pthread_mutex_unlock(&lock);
    return item;
}

static void retire(transfer *item)
{
    pgs_mpi_transfer_close(item);
    push(&spares, item);
    tracked--;
}

/* An orphan that is still active goes to the host, and keeps its memory. */
static void stop(void)
{
    stopping = true;
    pgs_mpi_tend_orphans();
    for (size_t bucket = 0; bucket < PGS_COUNT_OF(table); bucket++)
        for (transfer **link = &table[bucket]; *link;) {
            transfer *item = *link;
            if (item->active) {
                link = &item->next;
            } else { /* a persistent request that the program never freed */
                *link = item->next;
                retire(item);
            }
        }
    while (spares) {
        transfer *next = spares->next;
        free(spares);
        spares = next;
    }
}

void pgs_mpi_track(const transfer *original)
{
    pgs_runtime_at_stop(stop);
    pthread_mutex_lock(&lock);
    transfer *item = spares;
    if (item)
        spares = item->next;
    pthread_mutex_unlock(&lock);
    if (!item)
        item = allocate(1, sizeof *item);
    *item = *original;
    tracked++;
    put_back(item);
}

/* The requests of one call, and the transfer of each or NULL. */
struct batch {
    int count;
    const MPI_Request *requests;
    transfer **transfers;
    transfer *few[FEW];
};

static void close_batch(struct batch *batch)
{
    if (batch->transfers != batch->few)
        free(batch->transfers);
}

/* False if none of the requests is staged. */
static bool open_batch(struct batch *batch, const struct pgs_mpi_call *call)
{
    bool single = call->entry->shape == PGS_ONE;
    batch->count = single ? 1 : call->incount;
    if (call->entry->family == PGS_MPI_GET_STATUS)
        batch->requests = single ? &call->handle : call->handles;
    else
        batch->requests = single ? call->request : call->requests;
    if (tracked == 0 || !batch->requests || batch->count <= 0)
        return false;
    batch->transfers =
        batch->count <= FEW ? batch->few : allocate(batch->count, sizeof(transfer *));
    bool any = false;
    for (int i = 0; i < batch->count; i++)
        any |= (batch->transfers[i] = take_out(batch->requests[i])) != NULL;
    if (!any)
        close_batch(batch);
    return any;
}

/* A request has ended, well if there is a status. */
static void end(transfer *item, const MPI_Status *status, bool *staged)
{
    if (!item || !item->active)
        return;
    item->active = false;
    *staged = true;
    if (status)
        pgs_mpi_delivery_begin(item, status);
}

/* Reads from the call's results which requests have ended. */
static void end_completed(const struct pgs_mpi_call *call, int code, struct batch *batch,
                          bool *staged)
{
    const int shape = call->entry->shape;
    const bool succeeded = code == MPI_SUCCESS;
    if (succeeded && call->flag && !*call->flag)
        return;
    if (shape == PGS_ONE || shape == PGS_ANY) {
        int index = shape == PGS_ONE ? 0 : call->which ? *call->which : MPI_UNDEFINED;
        if (index >= 0 && index < batch->count)
            end(batch->transfers[index], succeeded ? call->status : NULL, staged);
        return;
    }
    int error_class = MPI_SUCCESS;
    if (!succeeded && (PMPI(Error_class)(code, &error_class) || error_class != MPI_ERR_IN_STATUS))
        return;
    int count = shape == PGS_ALL ? batch->count : *call->outcount;
    for (int i = 0; i < count; i++) {
        const MPI_Status *status = &call->statuses[i];
        if (succeeded || status->MPI_ERROR != MPI_ERR_PENDING)
            end(batch->transfers[shape == PGS_ALL ? i : call->indices[i]],
                succeeded || status->MPI_ERROR == MPI_SUCCESS ? status : NULL, staged);
    }
}

/* Waits for the deliveries, and retires the transfers whose requests are gone. */
static int settle(struct batch *batch, int code)
{
    for (int i = 0; i < batch->count; i++) {
        transfer *item = batch->transfers[i];
        if (!item)
            continue;
        int delivered = item->active ? MPI_SUCCESS : pgs_mpi_delivery_end(item);
        if (code == MPI_SUCCESS)
            code = delivered;
        if (batch->requests[i] == MPI_REQUEST_NULL)
            retire(item);
        else
            put_back(item);
    }
    close_batch(batch);
    return code;
}

int pgs_mpi_staged_complete(const struct pgs_mpi_call *call, bool *staged)
{
    struct batch batch;
    if (!open_batch(&batch, call))
        return pgs_mpi_forward(call);

    /* The statuses say how much to deliver, so they are needed even if the program has no use. */
    struct pgs_mpi_call with_statuses = *call;
    MPI_Status few[FEW];
    MPI_Status *many = NULL;
    if (call->entry->shape == PGS_ONE || call->entry->shape == PGS_ANY) {
        if (call->status == MPI_STATUS_IGNORE)
            with_statuses.status = few;
    } else if (call->statuses == MPI_STATUSES_IGNORE) {
        many = batch.count > FEW ? allocate(batch.count, sizeof *many) : NULL;
        with_statuses.statuses = many ? many : few;
    }
    int code = pgs_mpi_forward(&with_statuses);
    end_completed(&with_statuses, code, &batch, staged);
    free(many);
    return settle(&batch, code);
}

int pgs_mpi_staged_start(const struct pgs_mpi_call *call, bool *staged)
{
    struct batch batch;
    if (!open_batch(&batch, call))
        return pgs_mpi_forward(call);
    *staged = true;
    int code = MPI_SUCCESS;
    for (int i = 0; i < batch.count && code == MPI_SUCCESS; i++)
        if (batch.transfers[i] && !batch.transfers[i]->active)
            code = pgs_mpi_transfer_fill(batch.transfers[i]);
    if (code == MPI_SUCCESS)
        code = pgs_mpi_forward(call);
    for (int i = 0; i < batch.count && code == MPI_SUCCESS; i++)
        if (batch.transfers[i])
            batch.transfers[i]->active = true;
    return settle(&batch, code);
}

/* An orphan is a request of the engine, whose task holds the transfer. */
struct PGS_MAY_ALIAS orphan {
    transfer *item;
};

static enum pgs_step deliver_orphan(transfer *item)
{
    struct pgs_error error;
    enum pgs_step step = pgs_stage_step(item->stage, &error);
    if (!pgs_step_is_final(step))
        return step;
    if (step == PGS_STEP_FAILED)
        pgs_mpi_raise(item->name, item->comm, &error);
    if (item->request != MPI_REQUEST_NULL)
        PMPI(Request_free)(&item->request);
    retire(item);
    delivering--;
    orphans--;
    return PGS_STEP_DONE;
}

static enum pgs_step step_orphan(struct pgs_task *task)
{
    transfer *item = PGS_STATE(task, struct orphan)->item;
    int done = 0;
    MPI_Status status;
    if (!item->active)
        return deliver_orphan(item);
    int code = PMPI(Test)(&item->request, &done, &status);
    if (code == MPI_SUCCESS && !done) {
        if (!stopping)
            return PGS_STEP_IDLE;
        PMPI(Request_free)(&item->request);
        put_back(item);
        return PGS_STEP_DONE;
    }
    item->active = false;
    delivering++;
    if (code == MPI_SUCCESS)
        pgs_mpi_delivery_begin(item, &status);
    return deliver_orphan(item);
}

/* The host would free an active request without saying when it completes, so pgshim keeps it. */
int pgs_mpi_staged_free(const struct pgs_mpi_call *call)
{
    static const struct pgs_algorithm tending = {
        .name = "orphan", .path = PGS_PATH_HOST, .start = step_orphan, .step = step_orphan};
    struct batch batch;
    if (!open_batch(&batch, call))
        return pgs_mpi_forward(call);
    if (!batch.transfers[0]->active)
        return settle(&batch, pgs_mpi_forward(call));
    struct pgs_request *request = need(pgs_request_new_local(&tending));
    PGS_STATE(&request->task, struct orphan)->item = batch.transfers[0];
    close_batch(&batch);
    orphans++;
    pgs_request_submit(request);
    pgs_request_release(request);
    *call->request = MPI_REQUEST_NULL;
    return MPI_SUCCESS;
}

static enum pgs_step poll_delivered(void *unused)
{
    (void)unused;
    pgs_advance_all();
    return delivering > 0 ? PGS_STEP_IDLE : PGS_STEP_DONE;
}

void pgs_mpi_tend_orphans(void)
{
    if (PGS_UNLIKELY(orphans > 0))
        pgs_wait(poll_delivered, NULL, PGS_FOREVER);
}
