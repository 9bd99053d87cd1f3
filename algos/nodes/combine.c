/* The first nodes pair up until a power of two remain, the players. Those double (each step swaps
 * the whole vector), or for long vectors halve and then double (Rabenseifner's algorithm). */
#include "algos/nodes/combine.h"

/* From this size on, moving less data is worth twice the messages. */
#define HALVING_BYTES (32 * PGS_KIB)

struct game {
    struct pgs_plan *plan;
    int lane;
    char *data, *spare;
    size_t unit;
    int players, pairs;
    int root_node; /* -1 when every node wants the result */
    int me, root;  /* as players; `root` is -1 likewise */
};

/* Elements of the vector. */
struct range {
    size_t first, count;
};

static int member_on(const struct game *game, int node)
{
    const struct pgs_map *map = &game->plan->map;
    if (game->lane == PGS_LEADERS)
        return pgs_map_leader(map, node, game->plan->op->root);
    return pgs_map_rank(map, node, game->lane * pgs_map_seats(map, node) / map->most);
}

static int player_for(const struct game *game, int node)
{
    return node < 2 * game->pairs ? node / 2 : node - game->pairs;
}

/* The first node plays for a pair, unless the second has the root. */
static int node_of(const struct game *game, int player)
{
    if (player == game->root)
        return game->root_node;
    return player < game->pairs ? 2 * player : player + game->pairs;
}

static void give(const struct game *game, int node, struct range range)
{
    if (range.count > 0)
        pgs_plan_send(game->plan, member_on(game, node), game->data + range.first * game->unit,
                      range.count * game->unit);
}

/* Takes the other node's elements, which are final, in place of this one's. */
static void take(const struct game *game, int node, struct range range)
{
    if (range.count > 0)
        pgs_plan_receive(game->plan, member_on(game, node), game->data + range.first * game->unit,
                         range.count * game->unit);
    pgs_plan_wait(game->plan);
}

/* Takes the other node's elements and folds them with this one's. */
static void absorb(const struct game *game, int node, struct range range)
{
    char *mine = game->data + range.first * game->unit;
    size_t bytes = range.count * game->unit;
    bool lower = game->plan->map.node < node;
    if (bytes > 0)
        pgs_plan_receive(game->plan, member_on(game, node), game->spare, bytes);
    pgs_plan_wait(game->plan);
    pgs_partial_fold(game->plan, mine, lower ? mine : game->spare, lower ? game->spare : mine,
                     bytes);
}

/* Whether, of two players that differ in `bit`, this one is on the root's side. */
static bool is_nearer_root(const struct game *game, int bit)
{
    return ((game->me ^ game->root) & bit) == 0;
}

static void play_whole(const struct game *game, struct range all)
{
    for (int bit = 1; bit < game->players; bit *= 2) {
        int other = node_of(game, game->me ^ bit);
        bool leaves = game->root >= 0 && !is_nearer_root(game, bit);
        if (game->root < 0 || leaves)
            give(game, other, all);
        if (leaves)
            return;
        absorb(game, other, all);
    }
}

/* What `player` is left with after the steps up to `last_bit`. */
static struct range part_of(struct range range, int player, int last_bit)
{
    for (int bit = 1; bit <= last_bit; bit *= 2) {
        size_t half = range.count / 2;
        range = player & bit ? (struct range){range.first + half, range.count - half}
                             : (struct range){range.first, half};
    }
    return range;
}

static void play_halves(const struct game *game, struct range all)
{
    for (int bit = 1; bit < game->players; bit *= 2) {
        int other = node_of(game, game->me ^ bit);
        give(game, other, part_of(all, game->me ^ bit, bit));
        absorb(game, other, part_of(all, game->me, bit));
    }
    for (int bit = game->players / 2; bit > 0; bit /= 2) {
        int other = node_of(game, game->me ^ bit);
        bool leaves = game->root >= 0 && !is_nearer_root(game, bit);
        if (game->root < 0 || leaves)
            give(game, other, part_of(all, game->me, bit));
        if (leaves)
            return;
        take(game, other, part_of(all, game->me ^ bit, bit));
    }
}

static void play(const struct game *game, struct range all)
{
    size_t bytes = all.count * game->unit;
    if (game->players > 2 && bytes >= pgs_min(HALVING_BYTES, game->plan->area / 8))
        play_halves(game, all);
    else
        play_whole(game, all);
}

void pgs_combine(struct pgs_plan *plan, int lane, char *data, char *spare, size_t count)
{
    const struct pgs_map *map = &plan->map;
    bool rooted = plan->op->root != PGS_NO_ROOT;
    struct game game = {.plan = plan,
                        .lane = lane,
                        .unit = pgs_partial_of(plan->op).unit,
                        .players = pgs_power_of_two_within(map->nodes),
                        .root_node = rooted ? pgs_map_node_of(map, plan->op->root) : -1};
    game.data = data;
    game.spare = spare;
    game.pairs = map->nodes - game.players;
    game.me = player_for(&game, map->node);
    game.root = rooted ? player_for(&game, game.root_node) : -1;

    struct range all = {0, count};
    int partner = map->node ^ 1;
    if (game.me >= game.pairs) {
        play(&game, all);
    } else if (node_of(&game, game.me) == map->node) {
        absorb(&game, partner, all);
        play(&game, all);
        if (!rooted)
            give(&game, partner, all);
    } else {
        give(&game, partner, all);
        pgs_plan_wait(plan);
        if (!rooted)
            take(&game, partner, all);
    }
    pgs_plan_wait(plan);
}
