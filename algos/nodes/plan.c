/* Steps a schedule, and makes the moves that wait. */
#include "algos/nodes/plan.h"

#include "algos/nodes/nodes.h"
#include "algos/shm/shm.h"

static void fail(struct pgs_plan *plan)
{
    plan->lent |= !pgs_post_drop(&plan->post);
    pgs_nodes_give_up(plan->task->team);
}

void pgs_plan_send(struct pgs_plan *plan, int peer, const void *data, size_t bytes)
{
    if (pgs_plan_turn(plan) && !pgs_post_send(&plan->post, peer, data, bytes, &plan->task->error))
        fail(plan);
}

static void receive(struct pgs_plan *plan, int peer, void *data, size_t least, size_t most)
{
    if (pgs_plan_turn(plan) &&
        !pgs_post_receive(&plan->post, peer, data, least, most, &plan->task->error))
        fail(plan);
}

void pgs_plan_receive(struct pgs_plan *plan, int peer, void *data, size_t bytes)
{
    receive(plan, peer, data, bytes, bytes);
}

void pgs_plan_receive_up_to(struct pgs_plan *plan, int peer, void *data, size_t bytes)
{
    receive(plan, peer, data, 0, bytes);
}

/* Takes note of a step of whatever the plan waits for. */
static enum pgs_step settle(struct pgs_plan *plan, enum pgs_step step)
{
    if (step == PGS_STEP_FAILED && plan->state == PGS_PLAN_IN_NODE) {
        plan->task->error = plan->inner.error;
        if (plan->inner.error.code == PGS_ERR_TRUNCATED)
            step = PGS_STEP_DONE; /* the node's ranks are still in step */
    }
    if (step == PGS_STEP_DONE)
        plan->state = PGS_PLAN_FREE;
    if (step == PGS_STEP_FAILED)
        fail(plan);
    return step;
}

void pgs_plan_wait(struct pgs_plan *plan)
{
    if (!pgs_plan_turn(plan))
        return;
    plan->state = PGS_PLAN_IN_FLIGHT;
    settle(plan, pgs_post_test(&plan->post, &plan->task->error));
}

void pgs_plan_inside(struct pgs_plan *plan, const struct pgs_op *op)
{
    if (!pgs_plan_turn(plan))
        return;
    struct pgs_team *team = plan->task->team;
    struct pgs_op *inner = &plan->inner_op;
    *inner = *op;
    inner->send.blocks = pgs_send_blocks(op->coll, op->root == plan->map.seat, plan->map.seats);
    inner->recv.blocks = pgs_recv_blocks(op->coll, op->root == plan->map.seat, plan->map.seats);
    inner->bytes = pgs_op_agreed_bytes(inner, op->coll);
    pgs_task_init(&plan->inner, team, inner,
                  team->select(inner, pgs_shm_facts(team->shm), PGS_NEED_OWN));
    plan->state = PGS_PLAN_IN_NODE;
    settle(plan, plan->inner.algorithm->start(&plan->inner));
}

/* Makes the moves of the current round, up to the next that has to wait. */
static enum pgs_step play(struct pgs_plan *plan)
{
    plan->reached = 0;
    size_t next = plan->schedule(plan, plan->at);
    pgs_plan_wait(plan);
    if (plan->state != PGS_PLAN_FREE)
        return plan->state == PGS_PLAN_BROKEN ? PGS_STEP_FAILED : PGS_STEP_MOVED;
    plan->at = next;
    plan->made = 0;
    if (next != PGS_PLAN_END)
        return PGS_STEP_MOVED;
    return plan->task->error.code ? PGS_STEP_FAILED : PGS_STEP_DONE;
}

/* Without displacements, finding a block takes time linear in the team's size. */
static void add_displacements(struct pgs_buffer *buffer, int64_t *displs)
{
    if (buffer->blocks == 0 || !buffer->counts.values || buffer->displs.values)
        return;
    int64_t next = 0;
    for (int block = 0; block < buffer->blocks; block++) {
        displs[block] = next;
        next += pgs_ints_at(buffer->counts, block);
    }
    buffer->displs = (struct pgs_ints){displs, true};
}

enum pgs_step pgs_plan_start(struct pgs_task *task, pgs_schedule *schedule)
{
    struct pgs_plan *plan = pgs_nodes_plan(task->team);
    const struct pgs_op *op = task->op;
    if (plan->state == PGS_PLAN_BROKEN) {
        pgs_fail(&task->error, PGS_ERR_PEER,
                 "an earlier collective of these ranks failed or was given up, and left them out "
                 "of step; make a new communicator or group");
        return PGS_STEP_FAILED;
    }
    if (op->bytes == 0 && op->coll != PGS_BARRIER && op->coll != PGS_ALLTOALLV &&
        !pgs_coll_has_one_sided_size(op->coll))
        return PGS_STEP_DONE;

    if (pgs_coll_is_ragged(op->coll)) {
        plan->ragged_op = *op;
        add_displacements(&plan->ragged_op.send, plan->displs[0]);
        add_displacements(&plan->ragged_op.recv, plan->displs[1]);
        op = &plan->ragged_op;
    }
    plan->op = op;
    plan->task = task;
    plan->schedule = schedule;
    plan->at = 0;
    return play(plan);
}

enum pgs_step pgs_plan_step(struct pgs_task *task)
{
    struct pgs_plan *plan = pgs_nodes_plan(task->team);
    enum pgs_step step = PGS_STEP_DONE;
    if (plan->state == PGS_PLAN_IN_NODE)
        step = settle(plan, plan->inner.algorithm->step(&plan->inner));
    else if (plan->state == PGS_PLAN_IN_FLIGHT)
        step = settle(plan, pgs_post_test(&plan->post, &task->error));
    else if (plan->state == PGS_PLAN_BROKEN)
        step = PGS_STEP_FAILED;
    return step == PGS_STEP_DONE ? play(plan) : step;
}

bool pgs_plan_inspect(struct pgs_task *task, struct pgs_rank_list *missing)
{
    struct pgs_plan *plan = pgs_nodes_plan(task->team);
    if (plan->state == PGS_PLAN_IN_FLIGHT)
        pgs_post_list_missing(&plan->post, missing);
    else if (plan->state == PGS_PLAN_IN_NODE && !pgs_task_inspect(&plan->inner, missing))
        settle(plan, PGS_STEP_FAILED);
    return plan->state != PGS_PLAN_BROKEN;
}

bool pgs_plan_abandon(struct pgs_task *task)
{
    struct pgs_plan *plan = pgs_nodes_plan(task->team);
    if (plan->state == PGS_PLAN_IN_NODE)
        plan->lent |= !pgs_task_abandon(&plan->inner);
    fail(plan);
    return !plan->lent;
}

void pgs_nodes_give_up(struct pgs_team *team)
{
    pgs_nodes_plan(team)->state = PGS_PLAN_BROKEN;
    pgs_shm_give_up(team->shm);
}

static enum pgs_step refuse(struct pgs_task *task)
{
    pgs_task_refuse_uneven(task);
    pgs_nodes_give_up(task->team);
    return PGS_STEP_FAILED;
}

const struct pgs_algorithm pgs_nodes_refusal = {
    .name = "refusal", .start = refuse, PGS_PLAN_METHODS};
