/* The requests of staged calls, through every call that starts, completes or frees one.
 *
 * The host reuses a handle as soon as its request completes, perhaps on another thread. So a
 * transfer is taken out of the table before the host sees its request, and put back if that lives.
 */
#include <pthread.h>
#include <stdlib.h>

#include "core/engine/wait.h"
#include "core/host/job.h"
#include "shim/mpi/predefined.h"
#include "shim/mpi/staged.h"
#include "shim/runtime.h"

#define TABLE_BITS 10
#define FEW 16 /* requests in a call that needs no allocation */

typedef struct pgs_mpi_transfer transfer;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for the three lists */
static transfer *table[1 << TABLE_BITS];
static transfer *_Atomic orphans;
static transfer *spares;
static atomic_size_t tracked; /* in the table or taken out of it */

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory)
        pgs_job_abort("rank %d has no memory to follow requests on device buffers", pgs_job.rank);
    return memory;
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
    pgs_mpi_tend_orphans();
    for (transfer *item = orphans; item; item = item->next)
        PMPI(Request_free)(&item->request);
    orphans = NULL;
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
    static atomic_flag stop_is_due = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&stop_is_due))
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

static void adopt(transfer *item)
{
    pthread_mutex_lock(&lock);
    item->next = orphans;
    orphans = item;
    pthread_mutex_unlock(&lock);
}

/* The host would free an active request without saying when it completes, so pgshim keeps it. */
int pgs_mpi_staged_free(const struct pgs_mpi_call *call)
{
    struct batch batch;
    if (!open_batch(&batch, call))
        return pgs_mpi_forward(call);
    if (!batch.transfers[0]->active)
        return settle(&batch, pgs_mpi_forward(call));
    adopt(batch.transfers[0]);
    close_batch(&batch);
    pgs_wait_add_stepper(pgs_mpi_tend_orphans);
    *call->request = MPI_REQUEST_NULL;
    return MPI_SUCCESS;
}

/* Returns whether the orphan has gone. */
static bool tend(transfer *item)
{
    int done = 0;
    MPI_Status status;
    int code = PMPI(Test)(&item->request, &done, &status);
    if (code == MPI_SUCCESS && !done) {
        adopt(item);
        return false;
    }
    if (code == MPI_SUCCESS) {
        pgs_mpi_delivery_begin(item, &status);
        pgs_mpi_delivery_end(item);
    }
    if (item->request != MPI_REQUEST_NULL)
        PMPI(Request_free)(&item->request);
    retire(item);
    return true;
}

bool pgs_mpi_tend_orphans(void)
{
    if (PGS_LIKELY(!orphans))
        return false;
    pthread_mutex_lock(&lock);
    transfer *item = atomic_exchange(&orphans, NULL);
    pthread_mutex_unlock(&lock);
    bool moved = false;
    while (item) {
        transfer *next = item->next;
        moved |= tend(item);
        item = next;
    }
    return moved;
}
