/* Decides whether a task concerns a GPU, and if so wraps it. Where a buffer lies is local, so
 * before a large collective the ranks vote; host-buffer ranks vote too. */
#include <stdlib.h>

#include "algos/shm/shm.h"
#include "core/host/job.h"
#include "gpu/context.h"
#include "gpu/exchange.h"
#include "gpu/gpu.h"
#include "gpu/model.h"
#include "gpu/residence.h"
#include "gpu/sliced.h"
#include "gpu/stage.h"
#include "gpu/team.h"

/* Until a vote shows a GPU, only large calls 1, 2, 4, ... and then every so many vote. */
#define LONGEST_GAP 1024

/* The ranks that ... */
enum {
    WITH_GPU,
    WITH_DEVICE_BUFFER,
    WITH_HOST_BUFFER,
    WITH_LAYOUT,
    WITH_OTHER_CONTEXT, /* than NCCL can use */
    IN_PLACE,           /* in a form that NCCL and the exchange lack */
    WITH_UNAWARE_HOST,
    FAILED,
    /* Sums of other things. */
    IMBALANCE, /* zero if the ranks' arguments match */
    BYTES_SENT,
    TICKET, /* the time on rank 0 */
    QUESTIONS
};

enum pgs_step pgs_gpu_give_up(struct pgs_task *task)
{
    if (task->team->facts.size > 1)
        pgs_job_abort("rank %d cannot take part in a %s, and the other ranks wait for it: %s",
                      pgs_job.rank, pgs_coll_name(task->op->coll), task->error.text);
    return PGS_STEP_FAILED;
}

static void fail_with_vote(struct pgs_gpu_team *gpu)
{
    gpu->task->error = gpu->vote.task.error;
    pgs_vote_drop(&gpu->vote);
    if (gpu->turn.in_line) /* the ranks are out of step, so a kernel may never end by itself */
        pgs_nccl_path_abandon(gpu);
}

static enum pgs_step after_vote_step(struct pgs_gpu_team *gpu, enum pgs_step step)
{
    if (step == PGS_STEP_FAILED)
        fail_with_vote(gpu);
    return step == PGS_STEP_DONE ? gpu->phase(gpu) : step;
}

enum pgs_step pgs_gpu_ask(struct pgs_gpu_team *gpu, int64_t *values, size_t count, pgs_phase *then)
{
    gpu->phase = then;
    return after_vote_step(gpu, pgs_vote_start(&gpu->vote, gpu->team, values, count));
}

/* 32 well-mixed bits, so that sums over many ranks stay exact. */
static int64_t hash(uint64_t a, uint64_t b, uint64_t c)
{
    const uint64_t golden = 0x9e3779b97f4a7c15;
    uint64_t mixed = (a + 1) * golden;
    mixed = (mixed ^ mixed >> 32 ^ b) * golden;
    mixed = (mixed ^ mixed >> 32 ^ c) * golden;
    return (int64_t)((mixed ^ mixed >> 32) * golden >> 32);
}

/* NCCL hangs on arguments that do not match, so those go to an algorithm that explains them. */
static int64_t imbalance_of(const struct pgs_op *op, int rank, int size)
{
    int64_t call = hash(op->coll << 16 | op->reduction.elem << 8 | op->reduction.op,
                        (uint64_t)op->root, op->bytes);
    int64_t sum = rank == 0 ? call * (size - 1) : -call;
    if (op->coll == PGS_ALLTOALLV)
        for (int peer = 0; peer < size; peer++)
            sum += hash(rank, peer, pgs_block_bytes(&op->send, peer)) -
                   hash(peer, rank, pgs_block_bytes(&op->recv, peer));
    else if (op->send.blocks && op->recv.blocks && !pgs_coll_reduces(op->coll))
        sum += pgs_block_bytes(&op->send, 0) != pgs_block_bytes(&op->recv, 0);
    return sum;
}

static void describe_buffer(int64_t *ballot, const struct pgs_buffer *buffer,
                            const struct pgs_context *context, const struct pgs_context *wanted)
{
    if (pgs_buffer_bytes(buffer) == 0)
        return;
    ballot[context ? WITH_DEVICE_BUFFER : WITH_HOST_BUFFER] = 1;
    ballot[WITH_LAYOUT] |= buffer->type.layout != NULL;
    ballot[WITH_OTHER_CONTEXT] |= context && context != wanted;
}

static void fill_ballot(struct pgs_gpu_team *gpu, int64_t *ballot)
{
    const struct pgs_op *op = gpu->task->op;
    /* A rank with nothing to send or receive still joins NCCL, on the GPU that it works with. */
    if (!gpu->surveyed)
        gpu->surveyed_context =
            gpu->context || !pgs_gpu_possible() ? gpu->context : pgs_context_in_use();
    const struct pgs_context *wanted = gpu->surveyed_context;

    for (int question = 0; question < QUESTIONS; question++)
        ballot[question] = 0;
    ballot[WITH_GPU] = wanted != NULL;
    ballot[WITH_OTHER_CONTEXT] = !wanted || !wanted->primary || wanted->replaced;
    describe_buffer(ballot, &op->send, gpu->send_context, wanted);
    describe_buffer(ballot, &op->recv, gpu->recv_context, wanted);
    ballot[IN_PLACE] = !pgs_nccl_takes_overlap(op);
    ballot[WITH_UNAWARE_HOST] = !pgs_host_takes_devices(pgs_coll_reduces(op->coll));
    ballot[FAILED] = gpu->task->error.code != PGS_OK;
    ballot[IMBALANCE] = imbalance_of(op, gpu->team->rank, gpu->team->facts.size);
    ballot[BYTES_SENT] = (int64_t)pgs_buffer_bytes(&op->send);
    ballot[TICKET] = gpu->team->rank == 0 ? pgs_now() : 0;
}

/* An algorithm that overlaps the device's copies with the exchange, where the routed one would need
 * a mirror of each whole buffer; otherwise NULL. */
static const struct pgs_algorithm *pipeline_for(const struct pgs_task *routed)
{
    const struct pgs_op *op = routed->op;
    const struct pgs_facts *facts = &routed->team->facts;
    if (routed->algorithm->takes_movers || pgs_settings.algorithm[0])
        return NULL;
    if (facts->nodes > 1)
        return op->coll == PGS_ALLTOALL || op->coll == PGS_ALLTOALLV ? &pgs_algorithm_exchange
                                                                     : NULL;
    return pgs_shm_stream.can_run(op, facts) ? &pgs_shm_stream : NULL;
}

static bool gains_from_slices(const struct pgs_task *routed)
{
    return (!routed->algorithm->takes_movers || pgs_coll_reduces(routed->op->coll)) &&
           !pgs_settings.algorithm[0] &&
           pgs_algorithm_sliced.can_run(routed->op, &routed->team->facts);
}

/* What all ranks run in place of the routed algorithm if they stage; NULL for nothing else. */
static const struct pgs_algorithm *steer(const struct pgs_gpu_team *gpu, const int64_t *tally)
{
    const struct pgs_algorithm *pipeline = pipeline_for(&gpu->inner);
    bool host_is_aware = !tally[WITH_UNAWARE_HOST];
    if (pipeline && pipeline != &pgs_algorithm_exchange)
        return pipeline;
    if (tally[IMBALANCE])
        return NULL;
    if (pipeline && !tally[IN_PLACE])
        return host_is_aware ? NULL : pipeline;
    bool host_takes_it = host_is_aware && gpu->inner.path == PGS_PATH_HOST;
    return !host_takes_it && gains_from_slices(&gpu->inner) ? &pgs_algorithm_sliced : NULL;
}

static const char *objection_to_nccl(const struct pgs_gpu_team *gpu, const int64_t *tally)
{
    if (gpu->nccl_is_off)
        return gpu->nccl_is_off;
    if (tally[WITH_HOST_BUFFER])
        return "no NCCL: some rank has a host buffer";
    if (tally[WITH_LAYOUT])
        return "no NCCL: derived datatype";
    if (tally[IN_PLACE])
        return "no NCCL: in place";
    if (tally[WITH_OTHER_CONTEXT])
        return "no NCCL: some rank uses another GPU or context";
    if (tally[IMBALANCE])
        return "no NCCL: the ranks' counts differ";
    return NULL;
}

static enum pgs_step count_ballots(struct pgs_gpu_team *gpu)
{
    const int64_t *tally = gpu->vote.tally;
    const struct pgs_op *op = gpu->task->op;
    gpu->uses_gpus |= tally[WITH_GPU] > 0;
    if (tally[FAILED]) {
        if (!gpu->task->error.code)
            pgs_fail(&gpu->task->error, PGS_ERR_PEER, "CUDA failed on another rank");
        return PGS_STEP_FAILED;
    }
    if (!tally[WITH_DEVICE_BUFFER])
        return pgs_gpu_go_on(gpu, pgs_staged_path);

    size_t size = (size_t)gpu->team->facts.size;
    gpu->bytes = op->coll == PGS_ALLTOALLV ? (size_t)tally[BYTES_SENT] / size / size : op->bytes;
    bool small = pgs_model_volume(op->coll, gpu->bytes, (int)size) < PGS_VOTE_FROM;
    gpu->steered = small ? NULL : steer(gpu, tally);
    if (pgs_settings.nccl == PGS_SWITCH_OFF || !pgs_nccl_has(op) ||
        (small && pgs_nccl_setting(gpu->task) != PGS_SWITCH_ON))
        return pgs_gpu_go_on(gpu, pgs_staged_path);
    gpu->why_staged = objection_to_nccl(gpu, tally);
    gpu->turn.ticket = tally[TICKET];
    return pgs_gpu_go_on(gpu, gpu->why_staged ? pgs_staged_path : pgs_nccl_path);
}

static enum pgs_step cast_ballot(struct pgs_gpu_team *gpu)
{
    fill_ballot(gpu, gpu->vote.tally);
    return pgs_gpu_ask(gpu, gpu->vote.tally, QUESTIONS, count_ballots);
}

static enum pgs_step report_failure(struct pgs_gpu_team *gpu)
{
    return pgs_gpu_give_up(gpu->task);
}

static enum pgs_step step(struct pgs_task *task)
{
    struct pgs_gpu_team *gpu = task->team->gpu;
    return gpu->vote.open ? after_vote_step(gpu, pgs_vote_step(&gpu->vote)) : gpu->phase(gpu);
}

static enum pgs_step start(struct pgs_task *task)
{
    task->team->gpu->task = task;
    return task->team->gpu->phase(task->team->gpu);
}

static bool inspect(struct pgs_task *task, struct pgs_rank_list *missing)
{
    struct pgs_gpu_team *gpu = task->team->gpu;
    if (!gpu->vote.open)
        return pgs_staged_path_inspect(gpu, missing);
    if (pgs_task_inspect(&gpu->vote.task, missing))
        return true;
    fail_with_vote(gpu);
    return false;
}

static bool abandon(struct pgs_task *task)
{
    struct pgs_gpu_team *gpu = task->team->gpu;
    struct pgs_task *voting = &gpu->vote.task;
    if (gpu->vote.open) {
        if (voting->algorithm->abandon)
            voting->algorithm->abandon(voting);
        pgs_vote_drop(&gpu->vote);
    }
    bool released = pgs_nccl_path_abandon(gpu);
    return pgs_staged_path_abandon(gpu) && released;
}

static const struct pgs_algorithm wrapper = {
    .name = "gpu", .start = start, .step = step, .inspect = inspect, .abandon = abandon};

static struct pgs_gpu_team *gpu_of(struct pgs_team *team)
{
    struct pgs_gpu_team *gpu = team->gpu;
    if (gpu)
        return gpu;
    if (!(gpu = calloc(1, sizeof *gpu)))
        pgs_job_abort("rank %d has no memory for a communicator's GPU state", pgs_job.rank);
    gpu->team = team;
    pthread_mutex_init(&gpu->lock, NULL);
    team->gpu = gpu;
    return gpu;
}

/* This and the next two read only what is equal on all ranks. */
PGS_INLINE bool is_large(const struct pgs_task *task)
{
    const struct pgs_op *op = task->op;
    const struct pgs_team *team = task->team;
    size_t least = pgs_nccl_setting(task) == PGS_SWITCH_ON ? 1 : PGS_VOTE_FROM;
    return (pgs_model_volume(op->coll, op->bytes, team->facts.size) >= least ||
            op->coll == PGS_ALLTOALLV) &&
           (PGS_COLL_BIT(op->coll) & PGS_NCCL_COLLS) && pgs_gpu_in_job &&
           team->state == PGS_TEAM_READY && team->facts.size > 1;
}

static bool nccl_could_win(const struct pgs_gpu_team *gpu, const struct pgs_task *task)
{
    const struct pgs_op *op = task->op;
    if (pgs_settings.nccl == PGS_SWITCH_OFF || gpu->nccl_is_off || !pgs_nccl_has(op))
        return false;
    return !gpu->surveyed || op->coll == PGS_ALLTOALLV ||
           pgs_model_choose(op->coll, op->bytes, gpu->team->facts.size, gpu->link,
                            pgs_nccl_setting(task))
               .nccl;
}

static bool calls_for_vote(const struct pgs_task *task)
{
    struct pgs_gpu_team *gpu = gpu_of(task->team);
    if (!nccl_could_win(gpu, task) && !pipeline_for(task) && !gains_from_slices(task))
        return false;
    size_t call = ++gpu->large_calls;
    return gpu->uses_gpus || pgs_nccl_setting(task) == PGS_SWITCH_ON || (call & (call - 1)) == 0 ||
           call % LONGEST_GAP == 0;
}

static void wrap_if_needed(struct pgs_task *task, bool large)
{
    bool votes = large && calls_for_vote(task);
    struct pgs_residence send = {0};
    struct pgs_residence recv = {0};
    bool ordered = task->team->control != NULL;
    bool located = !pgs_gpu_possible() ||
                   (pgs_residence_for_use(&task->op->send, ordered, &send, &task->error) &&
                    pgs_residence_for_use(&task->op->recv, ordered, &recv, &task->error));
    if (!votes && located && !send.context && !recv.context)
        return;

    struct pgs_gpu_team *gpu = gpu_of(task->team);
    gpu->inner = *task;
    gpu->send_context = send.context;
    gpu->recv_context = recv.context;
    gpu->context = send.context ? send.context : recv.context;
    gpu->steered = NULL;
    gpu->why_staged = large && !votes ? gpu->nccl_is_off : NULL;
    gpu->phase = votes ? cast_ballot : located ? pgs_staged_path : report_failure;
    task->algorithm = &wrapper;
}

void pgs_gpu_consider(struct pgs_task *task)
{
    bool large = is_large(task);
    if (large || pgs_gpu_possible())
        wrap_if_needed(task, large);
}
