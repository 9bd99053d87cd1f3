/* Long reduce_scatter. On every node, the rank in the same seat as a block's owner gets the node's
 * part of that block and sends it to the owner, who folds the parts in the order of the nodes.
 *
 * Restrictions: none. Where a node lacks a seat, the seats wrap around.
 * Cost: each rank sends (N - 1) b bytes, in N - 1 messages for each scratch area of P blocks. */
#include "algos/nodes/nodes.h"
#include "algos/nodes/partial.h"

/* One round: elements [at, at + most) of every block. */
struct round {
    struct pgs_plan *plan;
    struct pgs_partial partial;
    size_t at, most;
};

static size_t count_of(const struct round *round, int rank)
{
    size_t elements = pgs_block_bytes(&round->plan->op->send, rank) / round->partial.caller_unit;
    return pgs_piece(elements, round->at, round->most);
}

/* Lines up the pieces by the seat that gets them. All input of the round is read here, so in place
 * the output overwrites none that is still needed. */
static void pack(const struct round *round, char *packed)
{
    const struct pgs_plan *plan = round->plan;
    const struct pgs_map *map = &plan->map;
    for (int carrier = 0; carrier < map->seats; carrier++) {
        size_t share = 0;
        for (int node = 0; node < map->nodes; node++)
            for (int seat = carrier; seat < pgs_map_seats(map, node); seat += map->seats) {
                int owner = pgs_map_rank(map, node, seat);
                size_t count = count_of(round, owner);
                const char *block = pgs_block_start(&plan->op->send, owner);
                pgs_partial_begin(plan, packed, block + round->at * round->partial.caller_unit,
                                  count);
                packed += count * round->partial.unit;
                share += count;
            }
        pgs_shares_append(plan->shares[0], carrier, share);
    }
}

/* Sends off the parts that this rank carries. Returns the one that is its own. */
static const char *send_parts(const struct round *round, const char *part)
{
    const struct pgs_map *map = &round->plan->map;
    const char *own = NULL;
    for (int node = 0; node < map->nodes; node++)
        for (int seat = map->seat; seat < pgs_map_seats(map, node); seat += map->seats) {
            int owner = pgs_map_rank(map, node, seat);
            size_t bytes = count_of(round, owner) * round->partial.unit;
            if (node == map->node)
                own = part;
            else if (bytes > 0)
                pgs_plan_send(round->plan, owner, part, bytes);
            part += bytes;
        }
    return own;
}

static void finish_own(const struct round *round, const char *own, char *inbox)
{
    struct pgs_plan *plan = round->plan;
    const struct pgs_map *map = &plan->map;
    size_t count = count_of(round, map->rank);
    size_t bytes = count * round->partial.unit;
    for (int node = 0; node < map->nodes; node++)
        if (node != map->node)
            pgs_plan_receive(plan, pgs_map_rank(map, node, map->seat % pgs_map_seats(map, node)),
                             inbox + (size_t)node * bytes, bytes);
    pgs_plan_wait(plan);

    for (int node = 1; node < map->nodes; node++)
        pgs_partial_fold(plan, inbox, node == 1 && map->node == 0 ? own : inbox,
                         node == map->node ? own : inbox + (size_t)node * bytes, bytes);
    if (pgs_plan_turn(plan))
        pgs_partial_end(plan, plan->op->recv.base + round->at * round->partial.caller_unit, inbox,
                        count);
}

/* `at` counts elements. */
static size_t schedule(struct pgs_plan *plan, size_t at)
{
    const struct pgs_map *map = &plan->map;
    struct round round = {.plan = plan, .partial = pgs_partial_of(plan->op), .at = at};
    round.most = plan->area / round.partial.unit / (size_t)map->size;

    if (pgs_plan_turn(plan))
        pack(&round, plan->scratch[0]);
    pgs_partial_scatter(plan, plan->scratch[0], plan->scratch[1],
                        (size_t)plan->shares[0].counts[map->seat]);
    const char *own = send_parts(&round, plan->scratch[1]);
    if (count_of(&round, map->rank) > 0)
        finish_own(&round, own, plan->scratch[0]);
    return pgs_next_round(at + round.most, plan->op->bytes / round.partial.caller_unit);
}

PGS_PLAN_ALGORITHM(pgs_nodes_reduce_scatter, "nodes-reduce-scatter",
                   PGS_COLL_BIT(PGS_REDUCE_SCATTER_BLOCK) | PGS_COLL_BIT(PGS_REDUCE_SCATTER));
