/* Rewrites a descriptor into one that every host runs correctly, and finishes it afterwards.
 *
 * Restrictions: none. Ranks may differ in whether they work on copies.
 * Cost: the host's, and a copy of each buffer that has a layout or must not be lent. Under a
 * user op, a rank that has a result holds the inputs of all ranks. */
#include <stdlib.h>
#include <string.h>

#include "algos/host/host.h"
#include "algos/host/post.h"
#include "algos/kernels/operands.h"
#include "core/engine/doorbell.h"

enum method {
    AS_IT_IS,
    WIDENED, /* half types travel and are reduced as float */
    FOLDED   /* each rank collects all inputs for its output, and reduces them in rank order */
};

struct host_call {
    enum method method;
    struct pgs_op op;      /* what the host is given */
    char *input, *output;  /* memory of this call that stands in for the program's, or NULL */
    const void **operands; /* FOLDED: one for each rank */
    struct pgs_posting posting;
    struct host_call *next;
    MPI_Request requests[];
};

struct PGS_MAY_ALIAS state {
    struct host_call *call;
};

/* The host cannot take a collective back, so an abandoned one keeps its memory for good. There are
 * few, since each fails its group. */
static struct host_call *_Atomic abandoned;

static enum method choose_method(const struct pgs_op *op)
{
    if (!pgs_coll_reduces(op->coll))
        return AS_IT_IS;
    /* Folding costs a reduce_scatter no extra traffic, and avoids the hosts' in-place faults. */
    if (pgs_coll_is_personalized(op->coll) || pgs_settings.reproducible ||
        op->reduction.op == PGS_USER)
        return FOLDED;
    return op->reduction.elem == PGS_F16 || op->reduction.elem == PGS_BF16 ? WIDENED : AS_IT_IS;
}

/* Moves a buffer to new memory, with its blocks one after another. */
static char *relocate(struct pgs_buffer *buffer)
{
    buffer->displs.values = NULL;
    buffer->types = NULL;
    buffer->type = (struct pgs_type){buffer->type.size, (ptrdiff_t)buffer->type.size, NULL};
    buffer->base = malloc(pgs_max(pgs_buffer_bytes(buffer), 1));
    return buffer->base;
}

static void copy_blocks(const struct pgs_buffer *to, const struct pgs_buffer *from)
{
    for (int block = 0; block < from->blocks; block++)
        if (to->type.layout || from->type.layout)
            pgs_block_copy(to, block, from, block, 0, pgs_block_bytes(from, block));
        else if (pgs_block_bytes(from, block) > 0)
            memmove(pgs_block_start(to, block), pgs_block_start(from, block),
                    pgs_block_bytes(from, block));
}

static void plan_widening(struct pgs_op *op)
{
    op->reduction.elem = PGS_F32;
    op->bytes *= 2;
    op->send.type = op->recv.type = (struct pgs_type){sizeof(float), sizeof(float), NULL};
}

static void plan_folding(struct pgs_op *op, int size)
{
    static const enum pgs_coll collecting[] = {[PGS_REDUCE] = PGS_GATHER,
                                               [PGS_ALLREDUCE] = PGS_ALLGATHER,
                                               [PGS_REDUCE_SCATTER_BLOCK] = PGS_ALLTOALL,
                                               [PGS_REDUCE_SCATTER] = PGS_ALLTOALLV,
                                               [PGS_SCAN] = PGS_ALLGATHER,
                                               [PGS_EXSCAN] = PGS_ALLGATHER};
    op->coll = collecting[op->coll];
    op->recv.blocks *= size;
}

/* Fills call->op from the program's descriptor. Fails for lack of memory. */
static bool plan(struct host_call *call, const struct pgs_op *given, int size, bool on_copies)
{
    struct pgs_op *op = &call->op;
    on_copies |=
        (op->send.blocks && op->send.type.layout) || (op->recv.blocks && op->recv.type.layout);
    /* A reduce for PGS_QUIRK_IN_PLACE_REDUCE; an in-place alltoall needs a copy anyway. */
    bool aliased = op->in_place && (op->coll == PGS_REDUCE || op->coll == PGS_ALLTOALL ||
                                    op->coll == PGS_ALLTOALLW || op->coll == PGS_ALLTOALLV ||
                                    pgs_coll_scans(op->coll));
    bool new_input = op->send.blocks && (on_copies || aliased || call->method == WIDENED);
    bool new_output =
        op->recv.blocks && (on_copies || call->method != AS_IT_IS || !given->recv.blocks);
    op->in_place &= !new_input && !new_output;
    if ((new_input && !(call->input = relocate(&op->send))) ||
        (new_output && !(call->output = relocate(&op->recv))))
        return false;
    if (call->method == FOLDED && !(call->operands = calloc((size_t)size, sizeof(void *))))
        return false;

    if (call->method == WIDENED)
        pgs_half_widen(given->reduction.elem, (float *)call->input, given->send.base,
                       given->send.count);
    else if (new_input)
        copy_blocks(&op->send, &given->send);
    return true;
}

static void deliver(const struct host_call *call, struct pgs_task *task)
{
    const struct pgs_op *given = task->op;
    const struct pgs_buffer *result = &call->op.recv;
    const int inputs = pgs_coll_inputs(given->coll, task->team->rank, task->team->facts.size);
    if (!given->recv.blocks)
        return;
    if (call->method == FOLDED) {
        for (int rank = 0; rank < inputs; rank++)
            call->operands[rank] = pgs_block_start(result, rank);
        if (result->count > 0)
            pgs_reduce(given,
                       (struct pgs_operands){call->operands, inputs, PGS_NONE_OWN,
                                             .bytes = pgs_block_bytes(result, 0)},
                       &task->error);
        return;
    }
    if (given->reduction.op == PGS_AVG)
        pgs_divide(call->op.reduction.elem, result->base, result->count, inputs);
    if (call->method == WIDENED)
        pgs_half_narrow(given->reduction.elem, given->recv.base, (const float *)result->base,
                        result->count);
    else if (call->output)
        copy_blocks(&given->recv, result);
}

static void discard(struct host_call *call)
{
    pgs_posting_free(&call->posting);
    free(call->input);
    free(call->output);
    free(call->operands);
    free(call);
}

static bool abandon(struct pgs_task *task)
{
    struct host_call *call = PGS_STATE(task, struct state)->call;
    bool let_go = (call->input || !call->op.send.blocks) && (call->output || !call->op.recv.blocks);
    call->next = atomic_exchange(&abandoned, call);
    return let_go;
}

static enum pgs_step fail(struct pgs_task *task, struct host_call *call)
{
    if (call->posting.finished < call->posting.posted)
        abandon(task);
    else
        discard(call);
    return PGS_STEP_FAILED;
}

static enum pgs_step step(struct pgs_task *task)
{
    struct host_call *call = PGS_STATE(task, struct state)->call;
    struct pgs_posting *posting = &call->posting;
    for (int done; posting->finished < posting->posted; posting->finished++) {
        /* One at a time: MPICH sends MPI_Testall's errors to WORLD's handler. */
        int code = PMPI(Test)(&posting->requests[posting->finished], &done, MPI_STATUS_IGNORE);
        if (code != MPI_SUCCESS) {
            int error_class = MPI_SUCCESS;
            PMPI(Error_class)(code, &error_class);
            pgs_host_ok(code, "the host's collective", &task->error);
            if (error_class == MPI_ERR_TRUNCATE)
                task->error.code = PGS_ERR_TRUNCATED;
            posting->finished += posting->requests[posting->finished] == MPI_REQUEST_NULL;
            return fail(task, call);
        }
        if (!done)
            return PGS_STEP_IDLE;
    }
    deliver(call, task);
    discard(call);
    return task->error.code == PGS_OK ? PGS_STEP_DONE : PGS_STEP_FAILED;
}

static enum pgs_step start(struct pgs_task *task)
{
    const struct pgs_op *given = task->op;
    int size = task->team->facts.size;
    if (size == 1) {
        if (given->send.blocks && given->recv.blocks && !given->in_place)
            pgs_block_copy(&given->recv, 0, &given->send, 0, 0,
                           pgs_fitting_bytes(task, 0, pgs_block_bytes(&given->send, 0),
                                             pgs_block_bytes(&given->recv, 0)));
        return task->error.code == PGS_OK ? PGS_STEP_DONE : PGS_STEP_FAILED;
    }

    pgs_doorbell_ring_for_host();
    struct pgs_op op = *given;
    if (op.coll == PGS_EXSCAN && !op.recv.blocks) /* hosts want a buffer of the first rank too */
        op.recv = op.send;
    enum method method = choose_method(given);
    if (method == WIDENED)
        plan_widening(&op);
    else if (method == FOLDED)
        plan_folding(&op, size);
    struct host_call *call = malloc(sizeof *call + pgs_posting_requests(&op) * sizeof(MPI_Request));
    if (call)
        *call = (struct host_call){method, op, .posting.requests = call->requests};
    if (!call || !plan(call, given, size, task->on_copies)) {
        pgs_fail(&task->error, PGS_ERR_NO_MEMORY, "out of memory for a copy of the buffers");
        return call ? fail(task, call) : PGS_STEP_FAILED;
    }
    PGS_STATE(task, struct state)->call = call;
    if (!pgs_posting_start(&call->posting, &call->op, task->team, &task->error))
        return fail(task, call);
    task->posted = true;
    return step(task);
}

static bool can_run(const struct pgs_op *op, const struct pgs_facts *facts)
{
    (void)op;
    (void)facts;
    return true;
}

const struct pgs_algorithm pgs_host_collective = {.name = "host",
                                                  .path = PGS_PATH_HOST,
                                                  .reads_buffers = true,
                                                  .can_run = can_run,
                                                  .start = start,
                                                  .step = step,
                                                  .abandon = abandon};
