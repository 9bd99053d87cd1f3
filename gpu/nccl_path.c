/* The phases from a vote for NCCL to the end of the collective. Each ends in another vote, so the
 * ranks leave the path together: for staging while the input is intact, and else with an error.
 *
 * NCCL connects when it first uses an algorithm, which it picks by the kind and size of a call. A
 * start that succeeds therefore proves little, and the first call of each kind and size is run so
 * that it can still be staged. */
#include <stdlib.h>
#include <string.h>

#include "core/host/job.h"
#include "gpu/allowance.h"
#include "gpu/context.h"
#include "gpu/model.h"
#include "gpu/stage.h"
#include "gpu/team.h"

#define MILLISECOND ((int64_t)1000000)

/* How long a rank waits for NCCL before it asks whether a peer has failed. */
#define PATIENCE (10 * MILLISECOND)

/* NCCL waits for ever if it picks a network interface that does not connect the nodes. */
#define LONGEST_START (300000 * MILLISECOND)

static enum pgs_step decide(struct pgs_gpu_team *gpu);

bool pgs_nccl_has(const struct pgs_op *op)
{
    return !pgs_coll_reduces(op->coll) ||
           (!pgs_settings.reproducible && pgs_clique_reduces(op->reduction));
}

bool pgs_nccl_takes_overlap(const struct pgs_op *op)
{
    return !op->in_place || !pgs_coll_is_personalized(op->coll) || op->coll == PGS_SCATTER;
}

enum pgs_switch pgs_nccl_setting(const struct pgs_task *task)
{
    bool forced = task->in_stream_order && pgs_settings.nccl == PGS_SWITCH_AUTO;
    return forced ? PGS_SWITCH_ON : pgs_settings.nccl;
}

static const char failed_before[] = "no NCCL: it failed in an earlier call";

static bool leave(struct pgs_gpu_team *gpu, const char *why, bool agreed)
{
    gpu->nccl_is_off = why;
    bool released = pgs_clique_leave(&gpu->clique, agreed);
    pgs_turn_end(&gpu->turn);
    return released;
}

static void forget_input(struct pgs_gpu_team *gpu)
{
    pgs_stage_close(gpu->saved_input);
    gpu->saved_input = NULL;
}

bool pgs_nccl_path_abandon(struct pgs_gpu_team *gpu)
{
    forget_input(gpu);
    return leave(gpu, failed_before, false);
}

static enum pgs_step restore_input(struct pgs_gpu_team *gpu)
{
    enum pgs_step step =
        gpu->saved_input ? pgs_stage_step(gpu->saved_input, &gpu->task->error) : PGS_STEP_DONE;
    if (!pgs_step_is_final(step))
        return step;
    forget_input(gpu);
    return step == PGS_STEP_DONE ? pgs_gpu_go_on(gpu, pgs_staged_path) : pgs_gpu_give_up(gpu->task);
}

/* For good. A rank whose own attempt failed says how. */
static enum pgs_step stage_instead(struct pgs_gpu_team *gpu, const char *why, bool noteworthy)
{
    struct pgs_error *error = &gpu->task->error;
    if (error->code && (noteworthy || pgs_settings.nccl == PGS_SWITCH_ON))
        pgs_say("rank %d cannot use NCCL, so device buffers go through host memory: %s",
                pgs_job.rank, error->text);
    error->code = PGS_OK;
    if (!leave(gpu, why, true)) {
        pgs_fail(error, PGS_ERR_DEVICE, "NCCL has failed, and does not let go of the buffers");
        return pgs_gpu_give_up(gpu->task);
    }
    gpu->why_staged = why;
    if (gpu->saved_input)
        pgs_stage_drain(gpu->saved_input, SIZE_MAX);
    return pgs_gpu_go_on(gpu, restore_input);
}

static enum pgs_step failed_to_start(struct pgs_gpu_team *gpu)
{
    return stage_instead(gpu, "no NCCL: it failed to start", true);
}

/* The survey: every rank learns all GPUs, and classes its own links. */

enum {
    UUID_HIGH,
    UUID_LOW,
    PCI_ID,
    HOST_ID,
    IDENTITY
};

enum {
    SURVEY_FAILED = PGS_LINKS,
    SURVEY_QUESTIONS
};

/* NCCL takes ranks whose NCCL_HOSTID differs for different hosts, even if they share a GPU. */
static int64_t hash_of_host_id(void)
{
    uint32_t hash = 0;
    for (const char *text = getenv("NCCL_HOSTID"); text && *text; text++)
        hash = (hash ^ (unsigned char)*text) * 16777619; /* FNV's prime */
    return hash;
}

static bool identify(CUdevice device, int64_t *identity, struct pgs_error *error)
{
    CUuuid uuid;
    int domain = 0;
    int bus = 0;
    int slot = 0;
    if (!PGS_CUDA(error, cuDeviceGetUuid, &uuid, device) ||
        !PGS_CUDA(error, cuDeviceGetAttribute, &domain, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID,
                  device) ||
        !PGS_CUDA(error, cuDeviceGetAttribute, &bus, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, device) ||
        !PGS_CUDA(error, cuDeviceGetAttribute, &slot, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID, device))
        return false;
    memcpy(&identity[UUID_HIGH], uuid.bytes, sizeof uuid.bytes);
    identity[PCI_ID] = pgs_pci_id_of(domain, bus, slot);
    identity[HOST_ID] = hash_of_host_id();
    return true;
}

static void class_links(const struct pgs_gpu_team *gpu, int64_t *links)
{
    const struct pgs_team *team = gpu->team;
    const int64_t *mine = &gpu->identities[IDENTITY * team->rank];
    for (int peer = 0; peer < team->facts.size; peer++) {
        const int64_t *theirs = &gpu->identities[IDENTITY * peer];
        if (peer == team->rank)
            continue;
        bool same_host = mine[HOST_ID] == theirs[HOST_ID];
        if (same_host && mine[UUID_HIGH] == theirs[UUID_HIGH] && mine[UUID_LOW] == theirs[UUID_LOW])
            links[PGS_LINK_SAME_GPU] = 1;
        else if (!same_host || team->members[peer].node != team->members[team->rank].node)
            links[PGS_LINK_ACROSS_NODES] = 1;
        else
            links[pgs_link_here(mine[PCI_ID], theirs[PCI_ID])] = 1;
    }
}

static enum pgs_step agree_on_link(struct pgs_gpu_team *gpu)
{
    if (gpu->vote.tally[SURVEY_FAILED])
        return failed_to_start(gpu);
    gpu->surveyed = true;
    gpu->link = PGS_LINK_NVLINK;
    for (int link = 0; link < PGS_LINKS; link++)
        if (gpu->vote.tally[link])
            gpu->link = pgs_link_worse(gpu->link, link);
    if (gpu->link == PGS_LINK_SAME_GPU)
        return stage_instead(gpu, "no NCCL: ranks share a GPU", false);
    return decide(gpu);
}

static enum pgs_step share_links(struct pgs_gpu_team *gpu)
{
    int64_t *tally = memset(gpu->vote.tally, 0, sizeof gpu->vote.tally);
    if (gpu->task->error.code)
        tally[SURVEY_FAILED] = 1;
    else
        class_links(gpu, tally);
    free(gpu->identities);
    gpu->identities = NULL;
    return pgs_gpu_ask(gpu, tally, SURVEY_QUESTIONS, agree_on_link);
}

static enum pgs_step survey(struct pgs_gpu_team *gpu)
{
    size_t count = IDENTITY * (size_t)gpu->team->facts.size;
    gpu->identities = calloc(count, sizeof *gpu->identities);
    if (!gpu->identities) {
        pgs_fail(&gpu->task->error, PGS_ERR_NO_MEMORY, "no memory for the list of GPUs");
        return pgs_gpu_give_up(gpu->task);
    }
    identify(gpu->surveyed_context->device, &gpu->identities[IDENTITY * gpu->team->rank],
             &gpu->task->error);
    return pgs_gpu_ask(gpu, gpu->identities, count, share_links);
}

/* Watching. NCCL does not tell a rank that its peer has failed, so while it starts or runs, the
 * ranks keep voting until all have finished or one has failed. */

enum {
    STILL_BUSY,
    HAS_FAILED,
    WATCH_QUESTIONS
};

static enum pgs_step watch(struct pgs_gpu_team *gpu, pgs_phase *then)
{
    if (gpu->own_part == PGS_STEP_IDLE)
        gpu->own_part = pgs_clique_step(&gpu->clique, &gpu->task->error);
    if (gpu->own_part == PGS_STEP_IDLE && pgs_now() - gpu->voted_at < PATIENCE)
        return PGS_STEP_IDLE;
    gpu->voted_at = pgs_now();
    if (gpu->own_part == PGS_STEP_IDLE && !gpu->clique.event &&
        gpu->voted_at - gpu->began_at > LONGEST_START) {
        pgs_fail(&gpu->task->error, PGS_ERR_TIMEOUT,
                 "it has not connected after %d s; check NCCL_SOCKET_IFNAME",
                 (int)(LONGEST_START / MILLISECOND / 1000));
        gpu->own_part = PGS_STEP_FAILED;
    }
    gpu->vote.tally[STILL_BUSY] = gpu->own_part == PGS_STEP_IDLE;
    gpu->vote.tally[HAS_FAILED] = gpu->own_part == PGS_STEP_FAILED;
    return pgs_gpu_ask(gpu, gpu->vote.tally, WATCH_QUESTIONS, then);
}

static enum pgs_step begin_watch(struct pgs_gpu_team *gpu, bool under_way, pgs_phase *watcher)
{
    gpu->own_part = under_way ? PGS_STEP_IDLE : PGS_STEP_FAILED;
    gpu->began_at = gpu->voted_at = pgs_now();
    return pgs_gpu_go_on(gpu, watcher);
}

/* The collective. */

static enum pgs_step watch_collective(struct pgs_gpu_team *gpu);

/* All sizes of an alltoallv are one class, since no rank knows its size without a vote. */
static uint64_t size_class(const struct pgs_op *op)
{
    return (uint64_t)1 << __builtin_clzll(op->bytes | 1);
}

bool pgs_nccl_has_proved(const struct pgs_gpu_team *gpu, const struct pgs_op *op)
{
    return gpu->proven[op->coll] & size_class(op);
}

/* Only a reduction overwrites its input. */
static enum pgs_step recover(struct pgs_gpu_team *gpu)
{
    if (!pgs_nccl_has_proved(gpu, gpu->task->op))
        return failed_to_start(gpu);
    if (!pgs_coll_reduces(gpu->task->op->coll))
        return stage_instead(gpu, failed_before, true);
    if (!gpu->task->error.code)
        pgs_fail(&gpu->task->error, PGS_ERR_PEER, "NCCL failed on another rank");
    leave(gpu, failed_before, true);
    return PGS_STEP_FAILED;
}

static enum pgs_step judge_collective(struct pgs_gpu_team *gpu)
{
    if (gpu->vote.tally[HAS_FAILED])
        return recover(gpu);
    if (!gpu->vote.tally[STILL_BUSY]) {
        gpu->proven[gpu->task->op->coll] |= size_class(gpu->task->op);
        forget_input(gpu);
        pgs_turn_end(&gpu->turn);
        return PGS_STEP_DONE;
    }
    gpu->phase = watch_collective;
    return PGS_STEP_IDLE;
}

static enum pgs_step watch_collective(struct pgs_gpu_team *gpu)
{
    return watch(gpu, judge_collective);
}

static enum pgs_step launch(struct pgs_gpu_team *gpu)
{
    struct pgs_task *task = gpu->task;
    task->path = PGS_PATH_NCCL;
    task->detail = pgs_link_name(gpu->link);
    bool launched = pgs_clique_launch(&gpu->clique, task->op, gpu->team->rank,
                                      gpu->team->facts.size, &task->error);
    return begin_watch(gpu, launched, watch_collective);
}

/* The part that the result replaces. */
static enum pgs_step save_input(struct pgs_gpu_team *gpu)
{
    const struct pgs_buffer *output = &gpu->task->op->recv;
    struct pgs_op covered = {
        .coll = PGS_ALLREDUCE, .in_place = true, .send = *output, .recv = *output};
    enum pgs_step step = PGS_STEP_FAILED;
    if (gpu->saved_input || pgs_stage_mirror(&gpu->saved_input, &covered, true, &gpu->task->error))
        step =
            gpu->saved_input ? pgs_stage_step(gpu->saved_input, &gpu->task->error) : PGS_STEP_DONE;
    if (step != PGS_STEP_FAILED)
        return step == PGS_STEP_DONE ? launch(gpu) : step;
    forget_input(gpu);
    return begin_watch(gpu, false, watch_collective);
}

static enum pgs_step run_collective(struct pgs_gpu_team *gpu)
{
    const struct pgs_op *op = gpu->task->op;
    bool at_risk =
        pgs_coll_reduces(op->coll) && op->recv.blocks > 0 && !pgs_nccl_has_proved(gpu, op) &&
        (uintptr_t)op->recv.base - (uintptr_t)op->send.base < pgs_buffer_bytes(&op->send);
    return pgs_gpu_go_on(gpu, at_risk ? save_input : launch);
}

/* Starting NCCL. */

enum {
    LACKS_LIBRARY,
    LACKS_ID,
    ID, /* from rank 0; the others add zeros */
    ID_QUESTIONS = ID + PGS_CLIQUE_ID_BYTES / sizeof(int64_t)
};

static enum pgs_step watch_start(struct pgs_gpu_team *gpu);

static enum pgs_step judge_start(struct pgs_gpu_team *gpu)
{
    if (gpu->vote.tally[HAS_FAILED])
        return failed_to_start(gpu);
    if (!gpu->vote.tally[STILL_BUSY])
        return run_collective(gpu);
    gpu->phase = watch_start;
    return PGS_STEP_IDLE;
}

static enum pgs_step watch_start(struct pgs_gpu_team *gpu)
{
    return watch(gpu, judge_start);
}

static enum pgs_step join(struct pgs_gpu_team *gpu)
{
    const int64_t *tally = gpu->vote.tally;
    if (tally[LACKS_LIBRARY])
        return stage_instead(gpu, "no NCCL: some rank lacks the library",
                             pgs_settings.nccl_library[0]);
    if (tally[LACKS_ID])
        return failed_to_start(gpu);
    bool joined = pgs_clique_join(&gpu->clique, gpu->surveyed_context, &tally[ID], gpu->team->rank,
                                  gpu->team->facts.size, &gpu->task->error);
    return begin_watch(gpu, joined, watch_start);
}

static enum pgs_step share_id(struct pgs_gpu_team *gpu)
{
    _Static_assert(ID_QUESTIONS <= PGS_COUNT_OF(gpu->vote.tally), "the id must fit");
    int64_t *tally = memset(gpu->vote.tally, 0, sizeof gpu->vote.tally);
    struct pgs_error *error = &gpu->task->error;
    if (!pgs_clique_load(error))
        tally[LACKS_LIBRARY] = 1;
    else if (gpu->team->rank == 0)
        tally[LACKS_ID] = !pgs_clique_make_id(gpu->surveyed_context, &tally[ID], error);
    return pgs_gpu_ask(gpu, tally, ID_QUESTIONS, join);
}

/* The turn: see turn.h. */

enum {
    HOLDS_TURN,
    BEHIND_STREAM_ORDER,
    LACKS_ALLOWANCE,
    TURN_QUESTIONS
};

static enum pgs_step ask_for_turn(struct pgs_gpu_team *gpu);

static enum pgs_step stage_this_call(struct pgs_gpu_team *gpu, const char *why)
{
    pgs_turn_end(&gpu->turn);
    gpu->why_staged = why;
    return pgs_gpu_go_on(gpu, pgs_staged_path);
}

static enum pgs_step count_turns(struct pgs_gpu_team *gpu)
{
    if (gpu->vote.tally[LACKS_ALLOWANCE])
        return stage_this_call(gpu, "no NCCL: too many communicators");
    if (gpu->vote.tally[HOLDS_TURN] == gpu->team->facts.size)
        return gpu->clique.comm ? run_collective(gpu) : share_id(gpu);
    /* A peer may make the call that those wait for only once this one has ended. */
    if (gpu->vote.tally[BEHIND_STREAM_ORDER] && !gpu->task->in_stream_order)
        return stage_this_call(gpu, "no NCCL: busy with calls in stream order");
    pgs_turn_yield(&gpu->turn);
    gpu->phase = ask_for_turn;
    return PGS_STEP_IDLE;
}

static enum pgs_step ask_for_turn(struct pgs_gpu_team *gpu)
{
    gpu->vote.tally[HOLDS_TURN] = pgs_turn_try(&gpu->turn);
    gpu->vote.tally[BEHIND_STREAM_ORDER] = pgs_turn_is_shared();
    gpu->vote.tally[LACKS_ALLOWANCE] = !gpu->clique.comm &&
                                       pgs_nccl_setting(gpu->task) != PGS_SWITCH_ON &&
                                       !pgs_allowance_covers_a_start();
    return pgs_gpu_ask(gpu, gpu->vote.tally, TURN_QUESTIONS, count_turns);
}

static enum pgs_step decide(struct pgs_gpu_team *gpu)
{
    struct pgs_verdict verdict =
        pgs_model_choose(gpu->task->op->coll, gpu->bytes, gpu->team->facts.size, gpu->link,
                         pgs_nccl_setting(gpu->task));
    if (!verdict.nccl)
        return pgs_gpu_go_on(gpu, pgs_staged_path);
    pgs_allowance_earn(verdict.gain_us);
    return pgs_gpu_go_on(gpu, ask_for_turn);
}

enum pgs_step pgs_nccl_path(struct pgs_gpu_team *gpu)
{
    return gpu->surveyed ? decide(gpu) : survey(gpu);
}
