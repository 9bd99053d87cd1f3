/* Long reduce and allreduce. The vector is cut into lanes. A node's ranks reduce-scatter it, each
 * combines its lane with the ranks that have that lane on the other nodes, and the node gathers the
 * lanes again. So every rank folds, and every rank drives the network.
 *
 * Restrictions: none. Where nodes are uneven, the ranks of a smaller one take several lanes each.
 * Cost: each rank sends under 2b / n bytes in 2 log N messages, and b / n more unless N is a power
 * of two. */
#include "algos/nodes/combine.h"
#include "algos/nodes/nodes.h"

/* The elements of one round. */
struct cut {
    size_t count;
    size_t width; /* of a lane; the last ones may be short or empty */
};

static struct cut cut_at(const struct pgs_plan *plan, struct pgs_partial partial, size_t total,
                         size_t at)
{
    /* An area holds all lanes if the input must be widened, and else only one rank's. */
    size_t lanes = (size_t)plan->map.most;
    size_t fewest = (size_t)plan->task->team->facts.fewest_per_node;
    size_t held = pgs_partial_is_wider(partial) ? lanes : pgs_div_up(lanes, fewest);
    size_t count = pgs_piece(total, at, plan->area / partial.unit / held * lanes);
    return (struct cut){count, pgs_div_up(count, lanes)};
}

static size_t lane_start(struct cut cut, int lane)
{
    return pgs_min((size_t)lane * cut.width, cut.count);
}

static size_t share_of(const struct pgs_map *map, struct cut cut, int seat)
{
    return lane_start(cut, pgs_lane_of_seat(map, seat + 1)) -
           lane_start(cut, pgs_lane_of_seat(map, seat));
}

/* All ranks take their lanes in rising order, so none can wait for another in a circle. */
static void combine_lanes(struct pgs_plan *plan, struct cut cut, size_t unit)
{
    const struct pgs_map *map = &plan->map;
    char *data = plan->scratch[0];
    for (int lane = pgs_lane_of_seat(map, map->seat); lane < pgs_lane_of_seat(map, map->seat + 1);
         lane++) {
        size_t count = lane_start(cut, lane + 1) - lane_start(cut, lane);
        pgs_combine(plan, lane, data, plan->scratch[1], count);
        data += count * unit;
    }
}

static void collect_lanes(struct pgs_plan *plan, struct pgs_partial partial, size_t at, size_t mine)
{
    const struct pgs_op *op = plan->op;
    bool rooted = op->coll == PGS_REDUCE;
    size_t unit = partial.caller_unit;
    char *result = plan->scratch[pgs_partial_is_wider(partial)];
    char *output = op->recv.blocks ? op->recv.base + at * unit : NULL;
    if (pgs_plan_turn(plan))
        pgs_partial_end(plan, result, plan->scratch[0], mine);
    pgs_plan_inside(plan,
                    &(struct pgs_op){.coll = rooted ? PGS_GATHERV : PGS_ALLGATHERV,
                                     .root = rooted ? plan->map.seat_of[op->root] : PGS_NO_ROOT,
                                     .send = pgs_even_blocks(result, mine, unit),
                                     .recv = pgs_shared_blocks(output, plan->shares[0], unit)});
}

/* `at` counts elements. */
static size_t schedule(struct pgs_plan *plan, size_t at)
{
    const struct pgs_op *op = plan->op;
    const struct pgs_map *map = &plan->map;
    struct pgs_partial partial = pgs_partial_of(op);
    size_t total = op->bytes / partial.caller_unit;
    struct cut cut = cut_at(plan, partial, total, at);
    size_t mine = share_of(map, cut, map->seat);

    if (pgs_plan_turn(plan))
        for (int seat = 0; seat < map->seats; seat++)
            pgs_shares_append(plan->shares[0], seat, share_of(map, cut, seat));
    pgs_partial_scatter(plan, pgs_partial_input(plan, at, cut.count, plan->scratch[1]),
                        plan->scratch[0], mine);
    combine_lanes(plan, cut, partial.unit);
    if (op->coll == PGS_ALLREDUCE || pgs_map_node_of(map, op->root) == map->node)
        collect_lanes(plan, partial, at, mine);
    return pgs_next_round(at + cut.count, total);
}

PGS_PLAN_ALGORITHM(pgs_nodes_lanes, "nodes-lanes",
                   PGS_COLL_BIT(PGS_ALLREDUCE) | PGS_COLL_BIT(PGS_REDUCE));
