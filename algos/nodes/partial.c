/* Converts between the caller's elements and those of partial results. */
#include "algos/nodes/partial.h"

#include <string.h>

void pgs_partial_begin(const struct pgs_plan *plan, void *out, const void *in, size_t count)
{
    struct pgs_partial partial = pgs_partial_of(plan->op);
    if (pgs_partial_is_wider(partial))
        pgs_half_widen(plan->op->reduction.elem, out, in, count);
    else if (count > 0)
        memcpy(out, in, count * partial.unit);
}

void pgs_partial_end(const struct pgs_plan *plan, void *out, void *in, size_t count)
{
    pgs_partial_finish(plan->op, plan->map.size, out, in, count);
}

const char *pgs_partial_input(struct pgs_plan *plan, size_t first, size_t count, char *spare)
{
    struct pgs_partial partial = pgs_partial_of(plan->op);
    const char *input = plan->op->send.base + first * partial.caller_unit;
    if (!pgs_partial_is_wider(partial))
        return input;
    if (pgs_plan_turn(plan))
        pgs_partial_begin(plan, spare, input, count);
    return spare;
}

void pgs_partial_scatter(struct pgs_plan *plan, const void *in, void *out, size_t count)
{
    struct pgs_partial partial = pgs_partial_of(plan->op);
    struct pgs_shares shares = {.counts = plan->shares[0].counts};
    pgs_plan_inside(plan, &(struct pgs_op){.coll = PGS_REDUCE_SCATTER,
                                           .root = PGS_NO_ROOT,
                                           .reduction = partial.reduction,
                                           .send = pgs_shared_blocks(in, shares, partial.unit),
                                           .recv = pgs_even_blocks(out, count, partial.unit)});
}

void pgs_partial_fold(struct pgs_plan *plan, void *out, const void *left, const void *right,
                      size_t bytes)
{
    if (!pgs_plan_turn(plan))
        return;
    pgs_kernel *kernel = pgs_kernel_for(pgs_partial_of(plan->op).reduction);
    kernel(out, (const void *[]){left, right}, 2, bytes);
}
