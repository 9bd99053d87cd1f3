/* The other nodes are dealt out among a node's seats, and a seat carries all that passes between
 * its node and those that it was dealt. The slots go from their senders to the carriers, from
 * carrier to carrier, and on to their receivers. */
#include "algos/nodes/merge.h"

#include <string.h>

/* Seat s carries the nodes that lie s + 1, s + 1 + seats, ... places after its own. */
static int carrier_on(const struct pgs_map *map, int node, int other)
{
    int distance = pgs_map_after(map, other, -node);
    return pgs_map_rank(map, node, (distance - 1) % pgs_map_seats(map, node));
}

/* The members of the nodes that a seat of this node carries. */
static size_t load_of(const struct pgs_map *map, int carrier)
{
    size_t load = 0;
    for (int distance = carrier + 1; distance < map->nodes; distance += map->seats)
        load += (size_t)pgs_map_seats(map, pgs_map_after(map, map->node, distance));
    return load;
}

/* Shares for a trip between the ranks and their carriers: first what this rank has with each
 * carrier, then what it has as a carrier with each rank. `extra` slots go with each share. */
static void share_out(const struct pgs_plan *plan, size_t extra)
{
    size_t mine = load_of(&plan->map, plan->map.seat);
    for (int seat = 0; seat < plan->map.seats; seat++) {
        pgs_shares_append(plan->shares[0], seat, load_of(&plan->map, seat) + extra);
        pgs_shares_append(plan->shares[1], seat, mine + extra);
    }
}

static void trip(struct pgs_plan *plan, size_t slot, struct pgs_shares out, struct pgs_shares in)
{
    pgs_plan_inside(plan, &(struct pgs_op){.coll = PGS_ALLTOALLV,
                                           .root = PGS_NO_ROOT,
                                           .send = pgs_shared_blocks(plan->scratch[0], out, slot),
                                           .recv = pgs_shared_blocks(plan->scratch[1], in, slot)});
}

/* A carrier gets the slot that is meant for itself, and then those for the nodes that it carries.
 */
static void fill_slots(struct pgs_plan *plan, const struct pgs_merge *merge)
{
    const struct pgs_map *map = &plan->map;
    char *slot = plan->scratch[0];
    for (int carrier = 0; carrier < map->seats; carrier++) {
        merge->fill(plan, merge, pgs_map_rank(map, map->node, carrier), slot);
        slot += merge->slot;
        for (int distance = carrier + 1; distance < map->nodes; distance += map->seats) {
            int node = pgs_map_after(map, map->node, distance);
            for (int seat = 0; seat < pgs_map_seats(map, node); seat++, slot += merge->slot)
                merge->fill(plan, merge, pgs_map_rank(map, node, seat), slot);
        }
    }
}

/* Turns `rows` rows of `columns` slots, which begin `pitch` slots apart, into columns. */
static void transpose(char *to, const char *from, size_t rows, size_t columns, size_t pitch,
                      size_t slot)
{
    for (size_t column = 0; column < columns; column++)
        for (size_t row = 0; row < rows; row++, to += slot)
            memcpy(to, from + (row * pitch + column) * slot, slot);
}

/* Closes the gaps between `count` slots. Returns the bytes that are left. */
static size_t squeeze(const struct pgs_merge *merge, char *slots, size_t count)
{
    char *end = slots;
    for (const char *slot = slots; count-- > 0; slot += merge->slot) {
        size_t bytes = merge->used(merge, slot);
        memmove(end, slot, bytes);
        end += bytes;
    }
    return (size_t)(end - slots);
}

/* Copies `count` slots of a message to their full distance. Returns where the next one starts. */
static const char *spread(const struct pgs_merge *merge, char *to, const char *from, size_t count)
{
    if (!merge->used) {
        memcpy(to, from, count * merge->slot);
        return from + count * merge->slot;
    }
    for (; count-- > 0; to += merge->slot) {
        size_t bytes = merge->used(merge, from);
        memcpy(to, from, bytes);
        from += bytes;
    }
    return from;
}

/* Swaps a message with each node that this rank carries. One that it sends holds, for each receiver
 * in turn, the slots of all senders. */
static void carry(struct pgs_plan *plan, const struct pgs_merge *merge)
{
    const struct pgs_map *map = &plan->map;
    size_t offset = 0;
    for (int distance = map->seat + 1; distance < map->nodes; distance += map->seats) {
        int node = pgs_map_after(map, map->node, distance);
        int peer = carrier_on(map, node, map->node);
        size_t slots = (size_t)pgs_map_seats(map, node) * (size_t)map->seats;
        size_t bytes = slots * merge->slot;
        (merge->used ? pgs_plan_receive_up_to : pgs_plan_receive)(plan, peer,
                                                                  plan->scratch[1] + offset, bytes);
        if (merge->used && pgs_plan_turn(plan))
            bytes = squeeze(merge, plan->scratch[0] + offset, slots);
        pgs_plan_send(plan, peer, plan->scratch[0] + offset, bytes);
        offset += slots * merge->slot;
    }
    pgs_plan_wait(plan);
}

/* Brings together each receiver's slots from all the messages that came. */
static void sort_by_receiver(const struct pgs_plan *plan, const struct pgs_merge *merge)
{
    const struct pgs_map *map = &plan->map;
    size_t pitch = load_of(map, map->seat) * merge->slot;
    size_t column = 0;
    for (int distance = map->seat + 1; distance < map->nodes; distance += map->seats) {
        size_t senders = (size_t)pgs_map_seats(map, pgs_map_after(map, map->node, distance));
        const char *from = plan->scratch[1] + column * (size_t)map->seats;
        for (int seat = 0; seat < map->seats; seat++)
            from = spread(merge, plan->scratch[0] + (size_t)seat * pitch + column, from, senders);
        column += senders * merge->slot;
    }
}

static void empty_far_slots(struct pgs_plan *plan, const struct pgs_merge *merge)
{
    const struct pgs_map *map = &plan->map;
    const char *slot = plan->scratch[1];
    for (int carrier = 0; carrier < map->seats; carrier++)
        for (int distance = carrier + 1; distance < map->nodes; distance += map->seats) {
            int node = pgs_map_after(map, map->node, distance);
            for (int seat = 0; seat < pgs_map_seats(map, node); seat++, slot += merge->slot)
                merge->empty(plan, merge, pgs_map_rank(map, node, seat), slot);
        }
}

/* Of each sender's row, the first slot has arrived and the others travel on. */
static void split_rows(struct pgs_plan *plan, const struct pgs_merge *merge)
{
    const struct pgs_map *map = &plan->map;
    size_t load = load_of(map, map->seat);
    for (int seat = 0; seat < map->seats; seat++)
        merge->empty(plan, merge, pgs_map_rank(map, map->node, seat),
                     plan->scratch[1] + (size_t)seat * (load + 1) * merge->slot);
    transpose(plan->scratch[0], plan->scratch[1] + merge->slot, (size_t)map->seats, load, load + 1,
              merge->slot);
}

void pgs_merge_exchange(struct pgs_plan *plan, const struct pgs_merge *merge)
{
    if (pgs_plan_turn(plan)) {
        fill_slots(plan, merge);
        share_out(plan, 1);
    }
    trip(plan, merge->slot, plan->shares[0], plan->shares[1]);
    if (pgs_plan_turn(plan))
        split_rows(plan, merge);
    carry(plan, merge);
    if (pgs_plan_turn(plan)) {
        sort_by_receiver(plan, merge);
        share_out(plan, 0);
    }
    trip(plan, merge->slot, plan->shares[1], plan->shares[0]);
    if (pgs_plan_turn(plan))
        empty_far_slots(plan, merge);
}
