#include "gpu/stage.h"

#include <pthread.h>
#include <stdlib.h>

#include "core/engine/wait.h"
#include "core/host/quirks.h"
#include "core/settings/settings.h"
#include "gpu/bounce.h"
#include "gpu/residence.h"

/* Less than this is not worth a pipeline, and goes straight to or from pageable memory. */
#define BOUNCED_FROM (128 * PGS_KIB)

struct side {
    struct pgs_buffer buffer; /* without blocks when the side is not staged */
    struct pgs_lease lease;   /* the sending side's serves both if they are shared */
    uintptr_t shift;          /* from an address in the buffer to its place in host memory */
    bool packed;
    bool bounces; /* that memory is pageable, and large */
    struct {
        bool due;
        enum pgs_lane lane;
        size_t bytes;
    } move; /* that waits for its turn to bounce */
};

struct pgs_stage {
    struct pgs_copier copier;
    struct pgs_bounce bounce;
    struct side sides[PGS_SIDES];
    bool keeps_recv;
    int64_t *arrays; /* its own counts and displacements, from malloc; or NULL */
    struct pgs_op op;
    struct pgs_stage *next_spare;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pgs_stage *spares;

static struct pgs_stage *take_spare(void)
{
    pthread_mutex_lock(&lock);
    struct pgs_stage *stage = spares;
    if (stage)
        spares = stage->next_spare;
    pthread_mutex_unlock(&lock);
    return stage ? stage : calloc(1, sizeof *stage);
}

/* Retains the layout, because the program may free a datatype while its request is pending. */
static void adopt(struct side *side, const struct pgs_buffer *buffer, bool packed)
{
    side->buffer = buffer && buffer->blocks > 0 ? *buffer : (struct pgs_buffer){0};
    side->shift = 0;
    side->packed = packed && side->buffer.type.layout;
    side->bounces = side->move.due = false;
    pgs_layout_retain(side->buffer.type.layout);
}

/* Takes one piece of host memory for `count` sides. */
static bool make_room(struct side *sides, int count, struct pgs_context *context,
                      struct pgs_error *error)
{
    struct pgs_span span = {0};
    for (struct side *side = sides; side < sides + count; side++)
        pgs_span_add(&span, &side->buffer);
    if (sides->packed) {
        span.low = (uintptr_t)sides->buffer.base;
        span.high = span.low + pgs_buffer_bytes(&sides->buffer);
    }
    /* The data keeps its alignment, which the host's reductions may count on. */
    size_t lead = span.low % PGS_LEASE_ALIGNMENT;
    if (!pgs_lease_take(&sides->lease, lead + span.high - span.low, context, error))
        return false;
    for (struct side *side = sides; side < sides + count; side++) {
        side->shift = (uintptr_t)sides->lease.start + lead - span.low;
        side->bounces = !sides->lease.pooled && sides->lease.bytes >= BOUNCED_FROM;
    }
    return true;
}

static bool furnish(struct pgs_stage *stage, const struct pgs_stage_plan *plan,
                    struct pgs_context *const *contexts, struct pgs_error *error)
{
    struct pgs_context *either = contexts[PGS_SIDE_SEND];
    if (!either)
        either = contexts[PGS_SIDE_RECV];
    pgs_copier_init(&stage->copier, contexts[PGS_SIDE_SEND], contexts[PGS_SIDE_RECV]);
    stage->keeps_recv = plan->keeps_recv || plan->neighbors;
    for (int side = 0; side < PGS_SIDES; side++)
        adopt(&stage->sides[side], contexts[side] || plan->shared ? plan->buffers[side] : NULL,
              plan->packed);
    if (plan->shared)
        return make_room(stage->sides, PGS_SIDES, either, error);
    for (int side = 0; side < PGS_SIDES; side++)
        if (contexts[side] && !make_room(&stage->sides[side], 1, either, error))
            return false;
    return true;
}

static bool prepare(struct pgs_stage **stage, const struct pgs_stage_plan *plan,
                    struct pgs_error *error)
{
    struct pgs_context *contexts[PGS_SIDES];
    for (int side = 0; side < PGS_SIDES; side++) {
        struct pgs_residence residence = {0};
        if (plan->buffers[side] &&
            !pgs_residence_for_use(plan->buffers[side], plan->ordered, &residence, error))
            return false;
        contexts[side] = residence.context;
    }
    if (!contexts[PGS_SIDE_SEND] && !contexts[PGS_SIDE_RECV])
        return true;
    struct pgs_stage *made = take_spare();
    if (!made)
        return pgs_fail(error, PGS_ERR_NO_MEMORY, "no memory to stage a device buffer");
    if (!furnish(made, plan, contexts, error)) {
        pgs_stage_close(made);
        return false;
    }
    *stage = made;
    return true;
}

/* `ranks` is NULL, or has one for each block. Returns the rest of `room`. */
static int64_t *copy_arrays(struct pgs_buffer *buffer, const int *ranks, int64_t *room)
{
    int64_t *counts = room, *displs = room + buffer->blocks, next = 0;
    for (int block = 0; block < buffer->blocks; block++) {
        const int64_t count = (int64_t)pgs_block_count(buffer, block);
        displs[block] = buffer->displs.values ? pgs_ints_at(buffer->displs, block) : next;
        counts[block] = ranks && ranks[block] == MPI_PROC_NULL ? 0 : count;
        next += count;
    }
    buffer->counts = (struct pgs_ints){counts, true};
    buffer->displs = (struct pgs_ints){displs, true};
    return displs + buffer->blocks;
}

/* The program may free its arrays while a request is pending, and a block beyond the edge of a grid
 * is none of the call's business. */
bool pgs_stage_prepare(struct pgs_stage **stage, const struct pgs_stage_plan *plan,
                       struct pgs_error *error)
{
    const bool on_grid = plan->neighbors && plan->neighbors->degrees.topology == MPI_CART;
    struct pgs_stage_plan own = *plan;
    struct pgs_buffer copies[PGS_SIDES];
    size_t blocks = 0;
    *stage = NULL;
    for (int side = 0; side < PGS_SIDES; side++) {
        const struct pgs_buffer *buffer = plan->buffers[side];
        if (!buffer || buffer->blocks == 0 ||
            !(buffer->counts.values ? on_grid || plan->outlives_call
                                    : on_grid && buffer->blocks > 1))
            continue;
        copies[side] = *buffer;
        if (!buffer->counts.values)
            copies[side].types = NULL;
        own.buffers[side] = &copies[side];
        blocks += (size_t)buffer->blocks;
    }
    if (blocks == 0)
        return prepare(stage, plan, error);

    int64_t *arrays = malloc(2 * blocks * sizeof *arrays), *room = arrays;
    if (!arrays)
        return pgs_fail(error, PGS_ERR_NO_MEMORY, "no memory to stage a device buffer");
    for (int side = 0; side < PGS_SIDES; side++) /* on a grid, both have the same neighbours */
        if (own.buffers[side] == &copies[side])
            room = copy_arrays(&copies[side], on_grid ? plan->neighbors->ranks : NULL, room);
    const bool prepared = prepare(stage, &own, error);
    if (*stage)
        (*stage)->arrays = arrays;
    else
        free(arrays);
    return prepared;
}

bool pgs_stage_holds(const struct pgs_stage *stage, enum pgs_side side)
{
    return stage->sides[side].buffer.blocks > 0;
}

char *pgs_stage_base(const struct pgs_stage *stage, enum pgs_side side, const void *base)
{
    return (char *)((uintptr_t)base + stage->sides[side].shift);
}

static struct pgs_buffer stand_in_for(const struct side *side)
{
    struct pgs_buffer host = side->buffer;
    host.base = (char *)((uintptr_t)host.base + side->shift);
    if (side->packed) {
        host.type = (struct pgs_type){host.type.size, .extent = (ptrdiff_t)host.type.size};
        host.displs.values = NULL;
        host.types = NULL;
    }
    return host;
}

static void redirect(const struct pgs_stage *stage, enum pgs_side side, struct pgs_buffer *buffer)
{
    if (buffer->blocks > 0 && stage->sides[side].packed)
        *buffer = stand_in_for(&stage->sides[side]);
    else if (buffer->blocks > 0)
        buffer->base = pgs_stage_base(stage, side, buffer->base);
}

void pgs_stage_redirect(const struct pgs_stage *stage, struct pgs_op *op)
{
    redirect(stage, PGS_SIDE_SEND, &op->send);
    redirect(stage, PGS_SIDE_RECV, &op->recv);
}

struct transfer {
    struct pgs_mover *mover;
    enum pgs_lane lane;
    uintptr_t shift;
};

static void mirror_run(const struct pgs_run *device, void *context)
{
    const struct transfer *transfer = context;
    struct pgs_run host = *device;
    host.start = (char *)((uintptr_t)device->start + transfer->shift);
    if (transfer->lane == PGS_LANE_OUT)
        transfer->mover->copy(transfer->mover, PGS_LANE_OUT, &host, device);
    else
        transfer->mover->copy(transfer->mover, PGS_LANE_IN, device, &host);
}

static void move_directly(struct pgs_stage *stage, enum pgs_side index, enum pgs_lane lane,
                          size_t bytes)
{
    struct side *side = &stage->sides[index];
    struct transfer transfer = {&stage->copier.mover, lane, side->shift};
    if (!side->packed) {
        pgs_buffer_walk(&side->buffer, bytes, mirror_run, &transfer);
        return;
    }
    struct pgs_buffer device = side->buffer;
    char *host = pgs_stage_base(stage, index, device.base);
    device.mover = transfer.mover;
    for (int block = 0; block < device.blocks; host += pgs_block_bytes(&device, block++)) {
        const size_t part = pgs_min(bytes, pgs_block_bytes(&device, block));
        if (lane == PGS_LANE_OUT)
            pgs_block_read(&device, block, 0, host, part);
        else
            pgs_block_write(&device, block, 0, host, part);
    }
}

static void move(struct pgs_stage *stage, enum pgs_side index, enum pgs_lane lane, size_t bytes)
{
    struct side *side = &stage->sides[index];
    side->move.due = side->bounces && bytes >= BOUNCED_FROM;
    side->move.lane = lane;
    side->move.bytes = bytes;
    if (!side->move.due)
        move_directly(stage, index, lane, bytes);
}

/* The slots are taken only now, so that the stages of a long list of requests use them in turn. */
static void begin_due_move(struct pgs_stage *stage)
{
    for (int index = 0; index < PGS_SIDES && !stage->bounce.lease.start; index++) {
        struct side *side = &stage->sides[index];
        if (!side->move.due)
            continue;
        struct pgs_mirror mirror = {&side->buffer, stand_in_for(side)};
        if (!pgs_bounce_begin(&stage->bounce, &stage->copier, &mirror, side->move.lane,
                              side->move.bytes))
            move_directly(stage, index, side->move.lane, side->move.bytes);
        side->move.due = false;
    }
}

void pgs_stage_fill(struct pgs_stage *stage)
{
    move(stage, PGS_SIDE_SEND, PGS_LANE_OUT, SIZE_MAX);
    if (stage->keeps_recv)
        move(stage, PGS_SIDE_RECV, PGS_LANE_OUT, SIZE_MAX);
}

void pgs_stage_drain(struct pgs_stage *stage, size_t bytes)
{
    move(stage, PGS_SIDE_RECV, PGS_LANE_IN, bytes);
}

enum pgs_step pgs_stage_step(struct pgs_stage *stage, struct pgs_error *error)
{
    begin_due_move(stage);
    if (stage->bounce.lease.start)
        return pgs_bounce_step(&stage->bounce, &stage->copier) == PGS_STEP_IDLE ? PGS_STEP_IDLE
                                                                                : PGS_STEP_MOVED;
    enum pgs_step step = pgs_copier_settle(&stage->copier, error);
    stage->copier.mover.error.code = PGS_OK; /* a persistent request may start again */
    return step;
}

struct stage_wait {
    struct pgs_stage *stage;
    struct pgs_error *error;
    enum pgs_step step;
};

static enum pgs_step poll_stage(void *context)
{
    struct stage_wait *wait = context;
    return wait->step = pgs_stage_step(wait->stage, wait->error);
}

bool pgs_stage_wait(struct pgs_stage *stage, struct pgs_error *error)
{
    struct stage_wait wait = {.stage = stage, .error = error};
    pgs_wait(poll_stage, &wait, PGS_FOREVER);
    return wait.step == PGS_STEP_DONE;
}

void pgs_stage_close(struct pgs_stage *stage)
{
    if (!stage)
        return;
    pgs_copier_wait(&stage->copier);
    pgs_lease_end(&stage->bounce.lease);
    free(stage->arrays);
    stage->arrays = NULL;
    for (struct side *side = stage->sides; side < stage->sides + PGS_SIDES; side++) {
        pgs_lease_end(&side->lease);
        pgs_layout_release(side->buffer.type.layout);
    }
    pthread_mutex_lock(&lock);
    stage->next_spare = spares;
    spares = stage;
    pthread_mutex_unlock(&lock);
}

struct pgs_stage_plan pgs_stage_plan_of(const struct pgs_op *op)
{
    /* In place, the root of a scatter receives nothing: its block must not be written back. */
    bool receives = !(op->in_place && pgs_coll_fans_out(op->coll));
    return (struct pgs_stage_plan){.buffers = {&op->send, receives ? &op->recv : NULL},
                                   .shared = op->in_place};
}

bool pgs_stage_mirror(struct pgs_stage **stage, const struct pgs_op *op, bool ordered,
                      struct pgs_error *error)
{
    struct pgs_stage_plan plan = pgs_stage_plan_of(op);
    plan.ordered = ordered;
    if (!pgs_stage_prepare(stage, &plan, error))
        return false;
    struct pgs_stage *made = *stage;
    if (!made)
        return true;
    made->op = *op;
    pgs_stage_redirect(made, &made->op);
    pgs_stage_fill(made);
    return true;
}

bool pgs_stage_open(struct pgs_stage **stage, const struct pgs_op *op, bool ordered,
                    struct pgs_error *error)
{
    *stage = NULL;
    return pgs_host_takes_devices(pgs_coll_reduces(op->coll)) ||
           pgs_stage_mirror(stage, op, ordered, error);
}

const struct pgs_op *pgs_stage_op(const struct pgs_stage *stage)
{
    return &stage->op;
}

/* A host that was built with the support can have it switched off, as conda-forge's Open MPI has.
 */
static bool ask_host(void)
{
    int (*query)(void) = (int (*)(void))pgs_host_next_symbol("MPIX_Query_cuda_support");
    if (!query || query() != 1)
        return false;
    void *switched_on = NULL;
    if (pgs_loaded_symbols("opal_cuda_support", &switched_on, 1))
        return *(const bool *)switched_on;
    return !pgs_host_has(PGS_QUIRK_CUDA_QUERY_IS_CONSTANT);
}

static bool host_is_aware(void)
{
    static atomic_int answer = -1;
    if (answer < 0)
        answer = ask_host();
    return answer;
}

bool pgs_host_takes_devices(bool nonblocking_reduction)
{
    if (pgs_settings.host_cuda == PGS_SWITCH_OFF ||
        (nonblocking_reduction && pgs_host_has(PGS_QUIRK_NO_DEVICE_IREDUCE)))
        return false;
    return pgs_settings.host_cuda == PGS_SWITCH_ON || host_is_aware();
}

void pgs_stages_release(void)
{
    while (spares) {
        struct pgs_stage *next = spares->next_spare;
        free(spares);
        spares = next;
    }
}
