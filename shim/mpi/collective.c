#include "shim/mpi/collective.h"

#include "algos/select/select.h"
#include "algos/shm/shm.h"
#include "core/settings/settings.h"
#include "shim/mpi/alias.h"
#include "shim/mpi/comms.h"
#include "shim/mpi/describe.h"
#include "shim/mpi/polls.h"
#include "shim/mpi/watch.h"
#include "shim/route/router.h"

struct PGS_MAY_ALIAS on_host {
    const struct pgs_mpi_call *call;
    const struct pgs_op *op; /* as described; the task's own may have been staged */
};

static void *moved(const void *pointer, const struct pgs_buffer *from, const struct pgs_buffer *to)
{
    if (from->blocks == 0 || pointer == MPI_IN_PLACE)
        return (void *)pointer;
    return (void *)((uintptr_t)pointer + ((uintptr_t)to->base - (uintptr_t)from->base));
}

/* The program's own call, but on the task's buffers. */
static enum pgs_step run_on_host(struct pgs_task *task)
{
    const struct on_host *state = PGS_STATE(task, struct on_host);
    const struct pgs_op *from = state->op;
    const struct pgs_op *to = task->op;
    struct pgs_mpi_call call = *state->call;
    call.sendbuf = moved(call.sendbuf, &from->send, &to->send);
    call.recvbuf = from->coll == PGS_BCAST && from->send.blocks > 0
                       ? to->send.base
                       : moved(call.recvbuf, &from->recv, &to->recv);
    bool staged = false;
    int code = pgs_mpi_run_on_host(&call, &staged);
    if (code == MPI_SUCCESS)
        return PGS_STEP_DONE;
    pgs_host_ok(code, call.entry->name, &task->error);
    task->error.raised = true;
    return PGS_STEP_FAILED;
}

static const struct pgs_algorithm host = {
    .name = "host", .path = PGS_PATH_HOST, .start = run_on_host, .step = run_on_host};

PGS_INLINE int finish(struct pgs_task *task, const char *name)
{
    enum pgs_step step = task->algorithm->start(task);
    if (step == PGS_STEP_DONE ||
        PGS_LIKELY(pgs_task_finish(
            task, step, (struct pgs_deadline){pgs_settings.timeout, name, pgs_mpi_task_timed_out})))
        return MPI_SUCCESS;
    return pgs_mpi_raise(name, task->team->comm, &task->error);
}

PGS_COLD static int finish_and_report(struct pgs_task *task, const char *name)
{
    struct pgs_event event = {.call = name, .began = pgs_now(), .comm = task->team->comm};
    event.bytes = pgs_max(pgs_buffer_bytes(&task->op->send), pgs_buffer_bytes(&task->op->recv));
    int code = finish(task, name);
    event.path = task->path;
    event.detail = task->detail;
    event.staged = task->staged;
    pgs_report_event(&event);
    return code;
}

int pgs_mpi_run(struct pgs_task *task, const char *name)
{
    /* A rank that never has to wait must still serve the peers that wait on its MPI traffic. */
    if (PGS_UNLIKELY(++task->team->calls % 256 == 0))
        pgs_host_progress();
    pgs_gpu_wrap(task);
    int code = PGS_UNLIKELY(pgs_reporting) ? finish_and_report(task, name) : finish(task, name);
    pgs_mpi_set_may_lag(true);
    return code;
}

int pgs_mpi_muster(const struct pgs_mpi_call *call)
{
    static const struct pgs_op barrier = {.coll = PGS_BARRIER, .root = PGS_NO_ROOT};
    struct pgs_team *team = NULL;
    const char *reason = NULL;
    int code = pgs_mpi_team(call->comm, &team, &reason);
    if (!team || team->state != PGS_TEAM_READY || team->facts.nodes > 1)
        return code;
    struct pgs_task task;
    pgs_task_init(&task, team, &barrier, pgs_select_shm(&barrier, &team->facts));
    return finish(&task, call->entry->name);
}

/* The blocks that a rank sends and receives differ, so it disagrees with some rank: itself. */
PGS_COLD static int refuse_uneven(struct pgs_mpi_call *call, struct pgs_team *team,
                                  const struct pgs_op *op)
{
    struct pgs_task task;
    pgs_route(&task, team, op, &host);
    if (task.path != PGS_PATH_SHM)
        return pgs_mpi_pass(call, pgs_mpi_invalid_arguments);
    pgs_task_init(&task, team, op, &pgs_shm_refusal);
    return finish(&task, call->entry->name);
}

int pgs_mpi_collective(struct pgs_mpi_call *call)
{
    const struct pgs_mpi_entry *entry = call->entry;
    const enum pgs_coll coll = (enum pgs_coll)entry->shape;
    struct pgs_reduction reduction = {0};
    struct pgs_team *team = NULL;
    const char *reason = NULL;
    if (pgs_coll_reduces(coll) && !pgs_predefined_reduction(call->datatype, call->op, &reduction))
        return pgs_mpi_pass(call, pgs_settings.disable ? NULL : "no kernel for the op and type");
    int code = pgs_mpi_team(call->comm, &team, &reason);
    if (!team)
        return code == MPI_SUCCESS ? pgs_mpi_pass(call, reason) : code;

    struct pgs_op op;
    struct pgs_task task;
    task.error.code = PGS_OK;
    enum pgs_mpi_verdict verdict =
        pgs_mpi_describe(call, coll, entry->large, team->rank, team->facts.size, &op, &task.error);
    op.reduction = reduction;
    if (task.error.code != PGS_OK)
        return pgs_mpi_raise(entry->name, call->comm, &task.error);
    if (verdict == PGS_MPI_UNEVEN)
        return refuse_uneven(call, team, &op);
    if (verdict == PGS_MPI_INVALID ||
        (verdict == PGS_MPI_ALIASED && pgs_mpi_host_refuses_alias(call, &op, team->rank)))
        return pgs_mpi_pass(call, pgs_mpi_invalid_arguments);

    pgs_route(&task, team, &op, &host);
    if (team->state != PGS_TEAM_READY && !pgs_mpi_needs_care())
        return pgs_mpi_forward(call);
    *PGS_STATE(&task, struct on_host) = (struct on_host){call, &op};
    return pgs_mpi_run(&task, entry->name);
}
