#include "shim/route/route.h"

#include "algos/schedules/schedules.h"
#include "algos/select/select.h"
#include "core/host/quirks.h"
#include "core/settings/settings.h"
#include "gpu/gpu.h"

static bool may_reduce_wrongly(struct pgs_reduction reduction)
{
    if (reduction.op == PGS_SUM)
        return pgs_elem_size(reduction.elem) < 4 && pgs_host_has(PGS_QUIRK_NARROW_SUM);
    if (reduction.op != PGS_MIN && reduction.op != PGS_MAX)
        return false;
    if (reduction.elem == PGS_I64)
        return pgs_host_has(PGS_QUIRK_OFFSET_MAX);
    return reduction.elem >= PGS_U8 && reduction.elem <= PGS_U64 &&
           pgs_host_has(PGS_QUIRK_UNSIGNED_MAX);
}

bool pgs_has_room_for_inputs(const struct pgs_op *op, int size)
{
    return op->reduction.op != PGS_USER || pgs_coll_is_personalized(op->coll) ||
           op->bytes <= 256 * PGS_MIB / (size_t)size;
}

/* Whether a call is in place, and its datatypes, are each rank's secret, so all calls of a shape
 * count. */
bool pgs_host_may_err(const struct pgs_op *op, const struct pgs_facts *facts)
{
    if (pgs_coll_reduces(op->coll) &&
        (pgs_settings.reproducible || may_reduce_wrongly(op->reduction)))
        return true;
    if (op->reduction.op == PGS_USER && pgs_coll_is_personalized(op->coll) &&
        pgs_host_has(PGS_QUIRK_USER_REDUCE_SCATTER))
        return true;
    switch (op->coll) {
    case PGS_REDUCE:
        if (pgs_elem_has_holes(op->reduction.elem) && pgs_host_has(PGS_QUIRK_REDUCE_OF_PAIRS))
            return true;
        return op->root != 0 && op->bytes > 2 * PGS_KIB &&
               pgs_has_room_for_inputs(op, facts->size) && pgs_host_has(PGS_QUIRK_IN_PLACE_REDUCE);
    case PGS_REDUCE_SCATTER:
        return op->bytes * (size_t)facts->size > 64 * PGS_KIB &&
               pgs_host_has(PGS_QUIRK_IN_PLACE_REDUCE_SCATTER);
    case PGS_ALLGATHERV:
        return (facts->size == 1 && pgs_host_has(PGS_QUIRK_ONE_RANK_ALLGATHERV)) ||
               (facts->size > 2 && pgs_host_has(PGS_QUIRK_MIXED_ALLGATHERV)) ||
               (op->bytes >= 8 * PGS_KIB && pgs_host_has(PGS_QUIRK_LONG_MIXED_ALLGATHERV));
    case PGS_ALLTOALLW:
        return facts->size == 1 && pgs_host_has(PGS_QUIRK_ONE_RANK_ALLTOALLW);
    default:
        return false;
    }
}

/* With whole vectors, a rank applies the op to each input in turn, where the host needs log n
 * steps. */
static bool host_applies_user_op_better(const struct pgs_op *op, const struct pgs_facts *facts)
{
    if (op->reduction.op != PGS_USER || pgs_settings.algorithm[0])
        return false;
    const bool reduces_all = op->coll == PGS_REDUCE || op->coll == PGS_ALLREDUCE;
    return !pgs_has_room_for_inputs(op, facts->size) ||
           (reduces_all && facts->size > 4 && op->bytes > 32 * PGS_KIB);
}

struct pgs_route pgs_route(const struct pgs_op *op, const struct pgs_facts *facts,
                           enum pgs_form form)
{
    const bool host_may_err = pgs_host_may_err(op, facts) && !facts->foreign;
    const char *reason = facts->host_reason;
    /* Only the host's own call advances while the program sits in plain MPI. */
    if (form == PGS_FORM_ASYNCHRONOUS && !facts->threaded)
        reason = "no progress thread";
    if (!reason && form == PGS_FORM_MPI && !host_may_err && host_applies_user_op_better(op, facts))
        reason = "user op on a long vector";
    if (!reason) {
        const struct pgs_algorithm *algorithm =
            pgs_select(op, facts, host_may_err ? PGS_NEED_OWN : PGS_NEED_ANY);
        if (algorithm != &pgs_host_collective)
            return (struct pgs_route){algorithm, algorithm->name};
        reason = "selection rules";
    }
    bool as_called = form == PGS_FORM_MPI && !host_may_err;
    return (struct pgs_route){as_called ? &pgs_host_original : &pgs_host_collective, reason};
}

/* Up to here, a rank may as well exchange a message with every other. */
#define FEW_RANKS 16

/* Rank 0 of a funnel reads all inputs, and in a scan or an allgather it hands them out again. */
static bool fits_the_funnel(const struct pgs_op *op, size_t size)
{
    switch (op->coll) {
    case PGS_REDUCE:
    case PGS_ALLREDUCE:
        return op->bytes <= 64 * PGS_KIB / size;
    case PGS_REDUCE_SCATTER_BLOCK:
        return op->bytes <= 64 * PGS_KIB / size / size;
    default:
        return (op->coll == PGS_ALLGATHER || pgs_coll_scans(op->coll)) &&
               op->bytes <= 4 * PGS_KIB / size;
    }
}

/* The other schedules have every rank send n messages, where a host needs only log n steps for
 * small blocks. In the ragged forms it too needs n, and a root alone can take that many. */
static bool host_scales_better(const struct pgs_op *op)
{
    if (op->coll == PGS_BARRIER || pgs_coll_has_one_sided_size(op->coll) ||
        pgs_coll_is_ragged(op->coll))
        return false;
    return pgs_coll_scans(op->coll) ||
           op->bytes < (op->coll == PGS_REDUCE || op->coll == PGS_ALLREDUCE ? 64 : 8) * PGS_KIB;
}

const struct pgs_algorithm *pgs_route_schedule(const struct pgs_op *op,
                                               const struct pgs_facts *facts)
{
    const bool host_is_forced = pgs_settings.algorithm[0] &&
                                pgs_algorithm_named(pgs_settings.algorithm) == &pgs_host_collective;
    const bool are_many = facts->size > FEW_RANKS;
    const bool funnels = are_many && fits_the_funnel(op, (size_t)facts->size);
    if ((host_is_forced || (are_many && !funnels && host_scales_better(op))) &&
        !pgs_host_may_err(op, facts))
        return NULL;
    if (funnels)
        return &pgs_schedule_funnel;
    if (op->coll == PGS_BARRIER)
        return &pgs_schedule_barrier;
    if (op->coll == PGS_BCAST)
        return &pgs_schedule_bcast;
    return pgs_coll_reduces(op->coll) ? &pgs_schedule_reduce : &pgs_schedule_blocks;
}

/* With GPUs, the size decides whether the ranks vote. */
bool pgs_route_trusts_bytes(const struct pgs_op *op, const struct pgs_facts *facts)
{
    return !facts->host_reason && facts->size > 1 && pgs_coll_has_one_sided_size(op->coll) &&
           (pgs_gpu_in_job || pgs_site_rules_tell_sizes_apart(op->coll, facts));
}
