#include "gpu/copier.h"

#include "gpu/context.h"

static struct pgs_copier_lane *lane_of(struct pgs_mover *mover, enum pgs_lane lane)
{
    return &((struct pgs_copier *)mover)->lanes[lane];
}

/* The driver may refuse a pitch; one that is negative or below the width it never takes. */
static bool copy_at_once(const struct pgs_run *to, const struct pgs_run *from, CUstream stream)
{
    if (to->pitch < (ptrdiff_t)to->width || from->pitch < (ptrdiff_t)to->width)
        return false;
    CUDA_MEMCPY2D rows = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                          .srcDevice = (uintptr_t)from->start,
                          .srcPitch = (size_t)from->pitch,
                          .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                          .dstDevice = (uintptr_t)to->start,
                          .dstPitch = (size_t)to->pitch,
                          .WidthInBytes = to->width,
                          .Height = to->rows};
    return PGS_CUDA(NULL, cuMemcpy2DAsync, &rows, stream);
}

static void copy_rows(const struct pgs_run *to, const struct pgs_run *from, CUstream stream,
                      struct pgs_error *error)
{
    if (to->rows > 1 && copy_at_once(to, from, stream))
        return;
    for (size_t row = 0; row < to->rows; row++)
        if (!PGS_CUDA(error, cuMemcpyAsync, (uintptr_t)to->start + row * (uintptr_t)to->pitch,
                      (uintptr_t)from->start + row * (uintptr_t)from->pitch, to->width, stream))
            return;
}

static void copy(struct pgs_mover *mover, enum pgs_lane index, const struct pgs_run *to,
                 const struct pgs_run *from)
{
    struct pgs_copier_lane *lane = lane_of(mover, index);
    if (mover->error.code || to->width == 0 || !pgs_context_enter(lane->context, &mover->error))
        return;
    CUstream stream = pgs_context_lane(lane->context, index, &mover->error);
    if (stream) {
        lane->copied = true;
        copy_rows(to, from, stream, &mover->error);
    }
    pgs_context_leave(&mover->error);
}

static void fence(struct pgs_mover *mover, enum pgs_lane index)
{
    struct pgs_copier_lane *lane = lane_of(mover, index);
    CUevent event = NULL;
    if (lane->copied && !mover->error.code && pgs_context_enter(lane->context, &mover->error)) {
        event = pgs_event_record(lane->context, lane->context->lanes[index], &mover->error);
        lane->copied = !event;
        pgs_context_leave(&mover->error);
    }
    lane->events[lane->fenced++ % PGS_MOVER_DEPTH] = event;
}

static void pass_next_fence(struct pgs_copier_lane *lane)
{
    CUevent event = lane->events[lane->passed++ % PGS_MOVER_DEPTH];
    if (event)
        pgs_event_recycle(lane->context, event);
}

static size_t passed(struct pgs_mover *mover, enum pgs_lane index)
{
    struct pgs_copier_lane *lane = lane_of(mover, index);
    while (lane->passed < lane->fenced && !mover->error.code) {
        CUevent event = lane->events[lane->passed % PGS_MOVER_DEPTH];
        bool reached = true;
        if (event && !(pgs_event_poll(lane->context, event, &reached, &mover->error) && reached))
            break;
        pass_next_fence(lane);
    }
    if (mover->error.code)
        pgs_copier_wait((struct pgs_copier *)mover); /* a passed fence frees its memory for reuse */
    return lane->passed;
}

void pgs_copier_init(struct pgs_copier *copier, struct pgs_context *send, struct pgs_context *recv)
{
    copier->mover.copy = copy;
    copier->mover.fence = fence;
    copier->mover.passed = passed;
    copier->mover.error.code = PGS_OK;
    for (int index = 0; index < PGS_LANES; index++) {
        struct pgs_copier_lane *lane = &copier->lanes[index];
        lane->context = !recv || (send && index == PGS_LANE_OUT) ? send : recv;
        lane->fenced = lane->passed = 0;
        lane->copied = false;
    }
}

enum pgs_step pgs_copier_settle(struct pgs_copier *copier, struct pgs_error *error)
{
    bool settled = true;
    for (int index = 0; index < PGS_LANES; index++) {
        struct pgs_copier_lane *lane = &copier->lanes[index];
        if (lane->copied && lane->fenced - lane->passed < PGS_MOVER_DEPTH)
            fence(&copier->mover, index);
        if (passed(&copier->mover, index) < lane->fenced || lane->copied)
            settled = false;
    }
    if (copier->mover.error.code) {
        pgs_copier_wait(copier);
        *error = copier->mover.error;
        return PGS_STEP_FAILED;
    }
    return settled ? PGS_STEP_DONE : PGS_STEP_IDLE;
}

void pgs_copier_wait(struct pgs_copier *copier)
{
    for (int index = 0; index < PGS_LANES; index++) {
        struct pgs_copier_lane *lane = &copier->lanes[index];
        CUstream stream =
            lane->copied || lane->passed < lane->fenced ? lane->context->lanes[index] : NULL;
        if (stream && pgs_context_enter(lane->context, NULL)) {
            pgs_driver.cuStreamSynchronize(stream); /* holds only copies, so it cannot hang */
            pgs_context_leave(NULL);
        }
        while (lane->passed < lane->fenced)
            pass_next_fence(lane);
        lane->copied = false;
    }
}
