#include "shim/mpi/collective.h"

#include "algos/host/host.h"
#include "algos/nodes/nodes.h"
#include "algos/schedules/schedules.h"
#include "algos/shm/shm.h"
#include "shim/mpi/watch.h"
#include "shim/teams/set_up.h"

int pgs_mpi_conclude(struct pgs_request *request, bool has_ended, const char *name)
{
    if (!has_ended) {
        pgs_mpi_request_timed_out(request, name);
        pgs_request_resume(request, PGS_FOREVER);
    }
    return request->task.error.code == PGS_OK
               ? MPI_SUCCESS
               : pgs_mpi_raise(name, request->task.team->comm, &request->task.error);
}

/* Runs a collective of pgshim's own before the program's. The report leaves it out. */
static int run_ahead(const struct pgs_mpi_call *call, struct pgs_team *team,
                     const struct pgs_op *op, const struct pgs_algorithm *algorithm)
{
    struct pgs_request request;
    pgs_request_init(&request, team, PGS_COLLECTIVE, NULL);
    request.op = *op;
    pgs_task_assign(&request.task, algorithm);
    return pgs_mpi_conclude(&request, pgs_request_run(&request, pgs_job.timeout),
                            call->entry->name);
}

static bool shares_a_board(const struct pgs_team *team)
{
    return team->state == PGS_TEAM_READY && team->facts.nodes == 1 && team->facts.size > 1;
}

int pgs_mpi_announce(const struct pgs_mpi_call *call)
{
    struct pgs_team *team = NULL;
    const char *reason = NULL;
    struct pgs_error error;
    if (!pgs_comm_team(call->comm, &team, &reason, &error))
        return pgs_mpi_raise(call->entry->name, call->comm, &error);
    if (!team || !shares_a_board(team))
        return MPI_SUCCESS;
    /* Only here is every rank sure to need all others. */
    bool meets = call->entry->shape == PGS_ALLREDUCE && call->count > 0;
    struct pgs_op op = {.coll = meets ? PGS_ALLREDUCE : PGS_BARRIER, .root = PGS_NO_ROOT};
    return run_ahead(call, team, &op, &pgs_shm_announce);
}

/* Across nodes, sends the size the way that the data goes, and compares it where that ends. */
static int compare_sizes(const struct pgs_mpi_call *call, struct pgs_team *team,
                         const struct pgs_op *op)
{
    const int64_t mine = (int64_t)op->bytes;
    const bool is_root = op->root == team->rank;
    int64_t bounds[2] = {mine, -mine};
    struct pgs_buffer buffer = {(char *)bounds, 1, 2, .type = {sizeof mine, sizeof mine, NULL}};
    struct pgs_op sizes = {PGS_BCAST, op->root, .bytes = sizeof bounds, .send = buffer, buffer};
    if (op->coll == PGS_GATHER) {
        sizes.coll = PGS_REDUCE;
        sizes.reduction = (struct pgs_reduction){PGS_I64, PGS_MAX};
        sizes.in_place = is_root;
    }
    sizes.send.blocks = pgs_send_blocks(sizes.coll, is_root, 1);
    sizes.recv.blocks = pgs_recv_blocks(sizes.coll, is_root, 1);
    int code = run_ahead(call, team, &sizes, &pgs_host_collective);
    int64_t other = bounds[0] != mine ? bounds[0] : -bounds[1];
    if (code != MPI_SUCCESS || other == mine)
        return code;
    struct pgs_error error;
    pgs_fail(&error, PGS_ERR_MISMATCH,
             "rank %d expects blocks of %zu bytes, but another rank sends %lld; they must be equal",
             team->rank, op->bytes, (long long)other);
    pgs_nodes_give_up(team);
    return pgs_mpi_raise(call->entry->name, call->comm, &error);
}

/* The board compares the ranks' calls by itself, but only those of ranks that come to it. */
static int check_ahead(const struct pgs_mpi_call *call, const struct pgs_task *task)
{
    struct pgs_team *team = task->team;
    bool trusts_bytes = pgs_route_trusts_bytes(task->op, &team->facts);
    if (task->path == PGS_PATH_HOST && shares_a_board(team) &&
        (trusts_bytes || pgs_job.timeout != PGS_FOREVER))
        return trusts_bytes ? run_ahead(call, team, task->op, &pgs_shm_announce)
                            : pgs_mpi_announce(call);
    return trusts_bytes && team->facts.nodes > 1 ? compare_sizes(call, team, task->op)
                                                 : MPI_SUCCESS;
}

struct original {
    struct pgs_original base;
    const struct pgs_mpi_call *call;
    const struct pgs_op *described;
};

static void *moved(const void *pointer, const struct pgs_buffer *from, const struct pgs_buffer *to)
{
    if (from->blocks == 0 || pointer == MPI_IN_PLACE)
        return (void *)pointer;
    return (void *)((uintptr_t)pointer + ((uintptr_t)to->base - (uintptr_t)from->base));
}

static int call_host(const struct pgs_original *base, const struct pgs_op *to)
{
    const struct original *original = (const struct original *)base;
    const struct pgs_op *from = original->described;
    struct pgs_mpi_call call = *original->call;
    call.sendbuf = moved(call.sendbuf, &from->send, &to->send);
    call.recvbuf = from->recv.blocks == 0 && pgs_mpi_sends_recvbuf(&call)
                       ? moved(call.recvbuf, &from->send, &to->send)
                       : moved(call.recvbuf, &from->recv, &to->recv);
    bool staged = false;
    return pgs_mpi_run_on_host(&call, &staged);
}

/* A communicator that has only scans and calls with a root is never set up, but a schedule needs no
 * board. In the funnel a scan would wait for the ranks above, which on some hosts it does not. */
static bool goes_by_messages(const struct pgs_team *team, const struct pgs_op *op)
{
    const bool scans = pgs_coll_scans(op->coll);
    if (!(scans || pgs_coll_is_rooted(op->coll)) || op->reduction.op == PGS_USER ||
        !team->messages.channels || !pgs_team_is_overdue(team))
        return false;
    const struct pgs_algorithm *schedule = pgs_route_schedule(op, &team->facts);
    return schedule && !(scans && schedule == &pgs_schedule_funnel);
}

int pgs_mpi_route_and_run(struct pgs_mpi_call *call, struct pgs_request *request, bool uneven)
{
    struct pgs_task *task = &request->task;
    pgs_assign(request, PGS_FORM_MPI);
    if (goes_by_messages(task->team, &request->op))
        return pgs_mpi_pass_to_schedule(call);
    if (task->team->state != PGS_TEAM_READY && task->algorithm == &pgs_host_original &&
        !pgs_mpi_needs_care())
        return pgs_mpi_forward(call);
    int code = check_ahead(call, task);
    if (code != MPI_SUCCESS)
        return code;
    /* Such a rank disagrees with some rank: itself. Only the host can let that pass. */
    if (uneven && task->path == PGS_PATH_HOST)
        return pgs_mpi_pass(call, pgs_mpi_invalid_arguments);
    if (uneven)
        return run_ahead(call, task->team, &request->op,
                         task->path == PGS_PATH_SHM ? &pgs_shm_refusal : &pgs_nodes_refusal);
    const struct original original = {{call_host}, call, &request->op};
    task->original = &original.base;
    code = pgs_mpi_run(request, call->entry->name);
    task->original = NULL;
    return code;
}
