/* One send or receive, which is one message of the host.
 *
 * Restrictions: a single block of plain host memory, or of whatever else the host takes. */
#include <stdlib.h>
#include <string.h>

#include "algos/host/held.h"
#include "algos/host/host.h"
#include "algos/host/receive.h"
#include "core/engine/doorbell.h"
#include "core/host/quirks.h"

struct copy {
    struct copy *next;
    char bytes[];
};

struct PGS_MAY_ALIAS message {
    MPI_Request request;
    enum pgs_receive_kind kind;
    bool cancelling;
    struct copy *copy; /* what is sent in place of the buffer, or NULL */
    struct pgs_held held;
};

/* The host cannot take a send back, so an abandoned one keeps its copy for good. */
static struct copy *_Atomic abandoned;

static bool is_receive(const struct pgs_task *task)
{
    return task->op->recv.blocks > 0;
}

static PGS_COLD bool fail_as_truncated(struct pgs_task *task, const MPI_Status *status,
                                       const char *hosts_words)
{
    task->envelope = (struct pgs_envelope){status->MPI_SOURCE, status->MPI_TAG, 0};
    return pgs_fail(
        &task->error, PGS_ERR_TRUNCATED,
        "the message from rank %d with tag %d is longer than the buffer's %zu elements (%s)",
        status->MPI_SOURCE, status->MPI_TAG, task->op->recv.count, hosts_words);
}

static PGS_COLD enum pgs_step fail_in_host(struct pgs_task *task, int code,
                                           const MPI_Status *status)
{
    int error_class = MPI_SUCCESS;
    PMPI(Error_class)(code, &error_class);
    pgs_host_ok(code, is_receive(task) ? "the host's receive" : "the host's send", &task->error);
    if (status && error_class == MPI_ERR_TRUNCATE)
        fail_as_truncated(task, status, task->error.text);
    return PGS_STEP_FAILED;
}

static bool read_envelope(struct pgs_task *task, const MPI_Status *status)
{
    int cancelled = 0;
    if (PGS_STATE(task, struct message)->cancelling)
        PMPI(Test_cancelled)(status, &cancelled);
    if (cancelled)
        return pgs_fail(&task->error, PGS_ERR_CANCELLED, "cancelled");
    int few_bytes = MPI_UNDEFINED;
    PMPI(Get_count)(status, MPI_BYTE, &few_bytes); /* much the cheaper of the two */
    MPI_Count bytes = few_bytes;
    if (few_bytes == MPI_UNDEFINED)
        PMPI(Get_elements_x)(status, MPI_BYTE, &bytes);
    /* MPICH 5 gives no error for a short message that has come before its receive. */
    if (PGS_UNLIKELY((size_t)bytes > pgs_block_bytes(&task->op->recv, 0)))
        return fail_as_truncated(task, status, "the host has truncated it");
    task->envelope = (struct pgs_envelope){status->MPI_SOURCE, status->MPI_TAG, (size_t)bytes};
    size_t element = task->op->recv.type.size; /* a power of two */
    return ((size_t)bytes & (element - 1)) == 0 ||
           pgs_fail(&task->error, PGS_ERR_MISMATCH,
                    "rank %d sent %lld bytes with tag %d, which is no whole number of elements of "
                    "%zu bytes",
                    status->MPI_SOURCE, (long long)bytes, status->MPI_TAG, element);
}

static int post(struct pgs_task *task, void *data, size_t length, int peer, int tag)
{
    struct message *message = PGS_STATE(task, struct message);
    struct pgs_receive_arguments call = {data, .source = peer, tag};
    int code = pgs_host_bytes_make(&call.bytes, 0, length);
    if (code == MPI_SUCCESS)
        code = is_receive(task)
                   ? pgs_receive_post(task->team, &call, &message->request, &message->kind)
                   : PMPI(Isend)(data, call.bytes.count, call.bytes.type, call.source, call.tag,
                                 task->team->comm, &message->request);
    pgs_host_bytes_free(call.bytes.type);
    return code;
}

static enum pgs_step step_held(struct pgs_task *task, struct pgs_held *held)
{
    const struct pgs_buffer *buffer = &task->op->recv;
    int source;
    int tag;
    if (!pgs_held_find(held, &source, &tag)) {
        if (!task->cancel)
            return PGS_STEP_IDLE;
        pgs_held_end(held);
        return pgs_task_cancelled(task);
    }
    int code = post(task, buffer->base, pgs_block_bytes(buffer, 0), source, tag);
    pgs_held_end(held);
    return code == MPI_SUCCESS ? PGS_STEP_MOVED : fail_in_host(task, code, NULL);
}

static enum pgs_step step(struct pgs_task *task)
{
    struct message *message = PGS_STATE(task, struct message);
    if (PGS_UNLIKELY(message->held.team))
        return step_held(task, &message->held);
    int done = 0;
    MPI_Status status;
    status.MPI_SOURCE = task->envelope.peer;
    status.MPI_TAG = task->envelope.tag;
    int code = PMPI(Test)(&message->request, &done, &status);
    if (code == MPI_SUCCESS && !done) {
        if (PGS_LIKELY(!task->cancel) || message->cancelling)
            return PGS_STEP_IDLE;
        message->cancelling = true;
        PMPI(Cancel)(&message->request);
        return PGS_STEP_MOVED;
    }
    pgs_receive_end(task->team->receive_cache, &message->request, message->kind);
    free(message->copy);
    if (code != MPI_SUCCESS)
        return fail_in_host(task, code, &status);
    return !is_receive(task) || read_envelope(task, &status) ? PGS_STEP_DONE : PGS_STEP_FAILED;
}

static enum pgs_step start(struct pgs_task *task)
{
    struct message *message = PGS_STATE(task, struct message);
    const struct pgs_buffer *buffer = is_receive(task) ? &task->op->recv : &task->op->send;
    size_t length = pgs_block_bytes(buffer, 0);
    void *data = buffer->base;
    *message = (struct message){.kind = PGS_RECEIVE_PLAIN};
    if (task->cancel)
        return pgs_task_cancelled(task);
    pgs_doorbell_ring_for_host();
    if (task->on_copies && length > 0) {
        if (!(message->copy = malloc(sizeof *message->copy + length))) {
            pgs_fail(&task->error, PGS_ERR_NO_MEMORY, "out of memory for a copy of the buffer");
            return PGS_STEP_FAILED;
        }
        data = memcpy(message->copy->bytes, data, length);
    }
    const int peer = task->envelope.peer;
    const int tag = task->envelope.tag;
    int code = is_receive(task) && pgs_held_begin(&message->held, task->team, peer, tag)
                   ? MPI_SUCCESS
                   : post(task, data, length, peer, tag);
    if (code != MPI_SUCCESS) {
        free(message->copy);
        return fail_in_host(task, code, NULL);
    }
    task->posted = true;
    return step(task);
}

/* Only a send is abandoned; a receive is cancelled. */
static bool abandon(struct pgs_task *task)
{
    struct message *message = PGS_STATE(task, struct message);
    if (task->team->facts.size == 1 && pgs_host_has(PGS_QUIRK_LONE_SEND_STAYS_LISTED))
        PMPI(Cancel)(&message->request);
    PMPI(Request_free)(&message->request);
    if (message->copy)
        message->copy->next = atomic_exchange(&abandoned, message->copy);
    return message->copy;
}

const struct pgs_algorithm pgs_host_message = {.name = "point-to-point",
                                               .path = PGS_PATH_HOST,
                                               .start = start,
                                               .step = step,
                                               .abandon = abandon};
