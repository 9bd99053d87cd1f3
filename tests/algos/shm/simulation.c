#include "tests/algos/shm/simulation.h"

#include <stdlib.h>

#include "algos/select/select.h"
#include "tests/support/random.h"
#include "tests/support/suite.h"

/* The clock advances only in turns in which no rank moves. */
#define IDLE_TURN (200 * PGS_MICROSECOND)
#define DEADLINE (2 * PGS_SECOND)

static uint32_t *allocate(const struct plan *plan, int blocks)
{
    return test_alloc((size_t)blocks * (size_t)plan->count * sizeof(uint32_t) + 1);
}

void call_prepare(struct side *call, struct pgs_team *team, struct plan plan,
                  const struct pgs_algorithm *algorithm)
{
    plan.size = machine.ranks;
    for (int rank = 0; rank < plan.size; rank++) {
        struct side *side = &call[rank];
        const bool is_root = pgs_coll_is_rooted(plan.coll) && rank == plan.root;
        const int inputs = pgs_send_blocks(plan.coll, is_root, plan.size);
        const int outputs = pgs_recv_blocks(plan.coll, is_root, plan.size);
        *side = (struct side){
            plan,
            {allocate(&plan, inputs),
             allocate(&plan, plan.in_place && inputs > outputs ? inputs : outputs),
             test_alloc(plan.size * sizeof(int)), test_alloc(plan.size * sizeof(int))},
            .step = PGS_STEP_IDLE};
        side->op = plan_op(&plan, rank, &side->buffers);
        plan_fill(&plan, &side->op.send, rank);
        if (!algorithm || !algorithm->can_run(&side->op, &team->facts))
            algorithm = pgs_select(&side->op, &team->facts, PGS_NEED_OWN);
        pgs_task_init(&side->task, &team[rank], &side->op, algorithm);
    }
    test_context("%d ranks: %s of %d at root %d%s by %s", plan.size, pgs_coll_name(plan.coll),
                 plan.count, plan.root, plan.in_place ? " in place" : "", call->task.detail);
}

void call_free(struct side *call)
{
    for (struct side *side = call; side < call + machine.ranks; side++) {
        free(side->buffers.send);
        free(side->buffers.recv);
        free(side->buffers.send_counts);
        free(side->buffers.recv_counts);
    }
}

void call_verify(struct side *call)
{
    for (int rank = 0; rank < machine.ranks; rank++) {
        ck_assert_msg(call[rank].step == PGS_STEP_DONE, "%s", call[rank].task.error.text);
        if (rank > 0 && call->op.coll == PGS_ALLREDUCE)
            ck_assert(memcmp(call[rank].buffers.recv, call->buffers.recv, call->op.bytes) == 0);
        else
            plan_verify(&call[rank].plan, &call[rank].op.recv, rank);
    }
    call_free(call);
}

bool simulate_step(struct side *side)
{
    struct pgs_task *task = &side->task;
    if (pgs_step_is_final(side->step) || (side->after && !pgs_step_is_final(side->after->step)))
        return false;
    node_rank = task->team->rank;
    side->step = side->started ? task->algorithm->step(task) : task->algorithm->start(task);
    side->started = true;
    counts_end_step();
    return side->step != PGS_STEP_IDLE;
}

static size_t rounds_posted(const struct side *side)
{
    const struct pgs_shm *shm = side->task.team->shm;
    return shm ? pgs_board_cell(shm, shm->rank)->posted & ~PGS_SPOILED : 0;
}

struct counts simulate_sides(struct side *sides, int count, uint64_t *seed)
{
    counts_begin(machine.places);
    int64_t moved_at = observed_time;
    for (int first = 0, asleep = -1; first < count;) {
        bool moved = false;
        if (seed && random_one_in(seed, 30))
            asleep = random_between(seed, 0, count);
        for (int i = first; i < count; i++)
            if (!seed || (i != asleep && !random_one_in(seed, 4)))
                moved |= simulate_step(&sides[i]);
        counts_end_turn();
        while (first < count && pgs_step_is_final(sides[first].step))
            first++;
        observed_time += moved ? 0 : IDLE_TURN;
        moved_at = moved ? observed_time : moved_at;
        ck_assert_msg(observed_time - moved_at < DEADLINE, "rank %d waits for ever",
                      first % machine.ranks);
    }
    struct counts counts = counts_end();
    for (int i = 0; i < count; i++)
        counts.rounds = pgs_max(counts.rounds, rounds_posted(&sides[i]));
    return counts;
}

struct counts simulate(struct pgs_team *team, struct plan plan,
                       const struct pgs_algorithm *algorithm, uint64_t *seed, const char **ran)
{
    static struct side call[MOST_RANKS];
    static uint32_t calls;
    plan.salt = ++calls * 2654435761U;
    call_prepare(call, team, plan, algorithm);
    struct counts counts = simulate_sides(call, machine.ranks, seed);
    if (ran)
        *ran = call->task.detail;
    call_verify(call);
    return counts;
}
