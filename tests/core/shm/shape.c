/* The tree over a node's ranks, on synthetic machines of 128 cores. */
#include <sched.h>
#include <stdlib.h>

#include "core/shm/shape.h"
#include "tests/support/suite.h"

#define CORES 128

static const struct machine {
    const char *description;
    int domains[PGS_PLACE_LEVELS]; /* how many packages, NUMA nodes and L3 caches it has */
} machines[] = {
    {"pack:2 numa:4 l3:2 core:8 pu:2", {2, 8, 16}},        /* chiplets */
    {"pack:2 l3:1 numa:4 core:16 pu:1", {2, 8, 2}},        /* NUMA nodes under one cache */
    {"pack:8 numa:1 l3:1 core:16 pu:1", {8, 8, 8}},        /* many sockets */
    {"pack:1 numa:1 core:128 pu:1", {1, 1, 0}},            /* no L3 */
    {"pack:2 [numa] l3:4 [numa] core:16 pu:1", {2, 8, 8}}, /* more memory on each package */
};

enum placement {
    IN_ORDER,
    ROUND_ROBIN, /* over the machine's eighths */
    SHUFFLED,
    SOME_UNBOUND,
    ALL_UNBOUND,
    PLACEMENTS
};

struct tree {
    int size;
    struct pgs_place places[CORES];
    struct pgs_branch branches[CORES];
    int rank_at[CORES];
};

static hwloc_topology_t load(const struct machine *machine)
{
    hwloc_topology_t topology;
    ck_assert_int_eq(hwloc_topology_init(&topology), 0);
    ck_assert_int_eq(hwloc_topology_set_synthetic(topology, machine->description), 0);
    ck_assert_int_eq(hwloc_topology_load(topology), 0);
    ck_assert_int_eq(hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE), CORES);
    return topology;
}

static hwloc_const_cpuset_t cpus_of(hwloc_topology_t topology, enum placement placement, int rank)
{
    if (placement == ALL_UNBOUND || (placement == SOME_UNBOUND && rank % 5 == 0))
        return hwloc_topology_get_topology_cpuset(topology);
    int core = rank;
    if (placement == ROUND_ROBIN)
        core = rank % 8 * (CORES / 8) + rank / 8;
    else if (placement == SHUFFLED)
        core = (rank * 37 + 11) % CORES;
    return hwloc_get_obj_by_type(topology, HWLOC_OBJ_CORE, (unsigned)core)->cpuset;
}

static void grow(struct tree *tree, hwloc_topology_t topology, enum placement placement, int size,
                 int radix)
{
    tree->size = size;
    for (int rank = 0; rank < size; rank++)
        tree->places[rank] = pgs_place_of(topology, cpus_of(topology, placement, rank));
    pgs_tree_build(tree->places, size, radix, tree->branches, tree->rank_at);
}

/* Whether two ranks share all domains down to `level`. */
static bool together(const struct tree *tree, int a, int b, int level)
{
    for (; level >= 0; level--)
        if (tree->places[a].domain[level] != tree->places[b].domain[level])
            return false;
    return true;
}

static void assert_depth_first(const struct tree *tree)
{
    ck_assert_int_eq(tree->branches[0].parent, -1);
    ck_assert_int_eq(tree->branches[0].weight, tree->size);
    for (int rank = 0; rank < tree->size; rank++) {
        const struct pgs_branch *branch = &tree->branches[rank];
        ck_assert_int_eq(tree->rank_at[branch->position], rank);
        int position = branch->position + 1;
        while (position < branch->position + branch->weight) {
            const struct pgs_branch *child = &tree->branches[tree->rank_at[position]];
            ck_assert_int_eq(child->parent, rank);
            position += child->weight;
        }
        ck_assert_int_eq(position, branch->position + branch->weight);
    }
}

static void assert_one_edge_leaves_each_domain(const struct tree *tree, int level)
{
    for (int rank = 0; rank < tree->size; rank++) {
        int leaving = 0;
        for (int other = 0; other < tree->size; other++) {
            int parent = tree->branches[other].parent;
            leaving += together(tree, rank, other, level) &&
                       (parent < 0 || !together(tree, rank, parent, level));
        }
        ck_assert_int_eq(leaving, 1);
    }
}

static int depth_of(const struct tree *tree)
{
    int deepest = 0;
    for (int rank = 0; rank < tree->size; rank++) {
        int depth = 0;
        for (int above = rank; above != 0; above = tree->branches[above].parent)
            depth++;
        deepest = depth > deepest ? depth : deepest;
    }
    return deepest;
}

static int children_of(const struct tree *tree, int rank)
{
    int children = 0;
    for (int other = 0; other < tree->size; other++)
        children += tree->branches[other].parent == rank;
    return children;
}

START_TEST(cores_are_placed_in_their_domains)
{
    hwloc_topology_t topology = load(&machines[_i]);
    struct tree tree;
    grow(&tree, topology, IN_ORDER, CORES, 2);
    for (int level = 0; level < PGS_PLACE_LEVELS; level++) {
        int domains = machines[_i].domains[level];
        for (int core = 0; core < CORES; core++) {
            int domain = tree.places[core].domain[level];
            ck_assert_int_eq(domain >= 0, domains > 0);
            if (domains > 0 && core > 0)
                ck_assert_int_eq(domain != tree.places[core - 1].domain[level],
                                 core % (CORES / domains) == 0);
        }
    }
    hwloc_topology_destroy(topology);
}
END_TEST

START_TEST(a_wide_binding_has_only_wide_domains)
{
    hwloc_topology_t topology = load(&machines[0]);
    hwloc_obj_t package = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE, 1);
    struct pgs_place place = pgs_place_of(topology, package->cpuset);
    ck_assert(place.domain[0] == 1 && place.domain[1] == -1 && place.domain[2] == -1);
    ck_assert_int_eq(pgs_place_of(topology, cpus_of(topology, ALL_UNBOUND, 0)).domain[0], -1);
    ck_assert_int_eq(pgs_place_of(NULL, NULL).domain[0], -1);
    hwloc_topology_destroy(topology);
}
END_TEST

START_TEST(one_edge_leaves_each_domain)
{
    static const int sizes[] = {1, 2, 7, 37, 100, CORES};
    hwloc_topology_t topology = load(&machines[_i]);
    for (enum placement placement = 0; placement < PLACEMENTS; placement++)
        for (size_t i = 0; i < PGS_COUNT_OF(sizes); i++)
            for (int radix = 2; radix <= 8; radix += 3) {
                test_context("%s, placement %d, %d ranks, radix %d", machines[_i].description,
                             placement, sizes[i], radix);
                struct tree tree;
                grow(&tree, topology, placement, sizes[i], radix);
                assert_depth_first(&tree);
                for (int level = 0; level < PGS_PLACE_LEVELS; level++)
                    assert_one_edge_leaves_each_domain(&tree, level);
            }
    hwloc_topology_destroy(topology);
}
END_TEST

START_TEST(the_tree_is_as_flat_as_the_radix_allows)
{
    hwloc_topology_t topology = load(&machines[0]);
    struct tree tree;

    /* Groups of 8 cores, 2 caches, 4 NUMA nodes and 2 packages, wherever the ranks sit. */
    for (enum placement placement = IN_ORDER; placement <= SHUFFLED; placement++) {
        grow(&tree, topology, placement, CORES, 8);
        ck_assert_int_eq(depth_of(&tree), 4);
        ck_assert_int_eq(children_of(&tree, 0), 7 + 1 + 3 + 1);
    }

    /* Groups of 8, 8 and 2 by the radix alone, and then a binomial tree. */
    grow(&tree, topology, ALL_UNBOUND, CORES, 8);
    ck_assert_int_eq(depth_of(&tree), 3);
    ck_assert_int_eq(children_of(&tree, 0), 7 + 7 + 1);
    grow(&tree, topology, ALL_UNBOUND, CORES, 2);
    for (int rank = 1; rank < CORES; rank++)
        ck_assert_int_eq(tree.branches[rank].parent, rank & (rank - 1));
    hwloc_topology_destroy(topology);
}
END_TEST

START_TEST(loading_reads_no_devices_and_keeps_the_binding)
{
    cpu_set_t before, after;
    ck_assert_int_eq(sched_getaffinity(0, sizeof before, &before), 0);
    hwloc_topology_t topology = pgs_topology();
    ck_assert_int_eq(sched_getaffinity(0, sizeof after, &after), 0);
    ck_assert(CPU_EQUAL(&before, &after));
    ck_assert(topology && topology == pgs_topology());
    ck_assert(!hwloc_get_next_pcidev(topology, NULL) && !hwloc_get_next_osdev(topology, NULL));
    pgs_topology_release();
}
END_TEST

static struct pgs_caches caches_of(const char *description)
{
    setenv("HWLOC_SYNTHETIC", description, 1);
    pgs_cpus_survey();
    struct pgs_caches caches = pgs_topology_caches();
    pgs_topology_release();
    unsetenv("HWLOC_SYNTHETIC");
    return caches;
}

START_TEST(caches_have_hwlocs_sizes_or_usual_ones)
{
    struct pgs_caches caches =
        caches_of("l3:1(size=3000000) l2:2(size=200000) l1d:1(size=10000) pu:1");
    ck_assert(caches.l1 == 10000 && caches.l2 == 200000 && caches.last == 3000000);
    caches = caches_of("core:2 pu:1");
    ck_assert(caches.l1 > 0 && caches.l2 > caches.l1 && caches.last > caches.l2);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("shape");
    TCase *places = test_case(suite, "places");
    tcase_add_loop_test(places, cores_are_placed_in_their_domains, 0, PGS_COUNT_OF(machines));
    tcase_add_test(places, a_wide_binding_has_only_wide_domains);
    tcase_add_test(places, loading_reads_no_devices_and_keeps_the_binding);
    tcase_add_test(places, caches_have_hwlocs_sizes_or_usual_ones);
    TCase *trees = test_case(suite, "trees");
    tcase_add_loop_test(trees, one_edge_leaves_each_domain, 0, PGS_COUNT_OF(machines));
    tcase_add_test(trees, the_tree_is_as_flat_as_the_radix_allows);
    return test_run(suite);
}
