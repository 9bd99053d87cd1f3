#include "tests/algos/shm/table.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "algos/select/select.h"
#include "tests/algos/shm/simulation.h"
#include "tests/support/suite.h"

static enum pgs_coll chosen_collective(void)
{
    for (enum pgs_coll coll = 0; coll < PGS_COLLS; coll++)
        if (strcasecmp(pgs_coll_name(coll), test_option("collective")) == 0)
            return coll;
    ck_abort_msg("there is no collective '%s'", test_option("collective"));
}

static enum placement chosen_placement(void)
{
    static const char *const names[PLACEMENTS] = {"blocks", "turns", "unbound"};
    const char *name = test_option("placement");
    for (enum placement placement = 0; placement < PLACEMENTS; placement++)
        if (!name || strcasecmp(names[placement], name) == 0)
            return placement;
    ck_abort_msg("--placement=%s is not valid; use blocks, turns or unbound", name);
}

/* The second of two calls, which finds the slots in use. */
static void print_row(struct plan plan, const struct pgs_algorithm *algorithm, bool chosen)
{
    struct pgs_team *team = node_new_team();
    const char *ran = NULL;
    simulate(team, plan, algorithm, NULL, NULL);
    const struct counts counts = simulate(team, plan, algorithm, NULL, &ran);
    node_free_team(team);
    if (strcmp(ran, algorithm->name) != 0)
        return; /* it needs shared buffers, or the kernel */
    printf("%c %-8s %10zu %8zu %8zu %8zu", chosen ? '*' : ' ', ran, counts.flag_reads, counts.chain,
           counts.rounds, counts.piece);
    for (int level = 0; level < PGS_PLACE_LEVELS; level++)
        printf(" %12zu", counts.crossed[level]);
    putchar('\n');
}

int print_counts(void)
{
    const struct plan plan = {chosen_collective(),
                              .count = (int)(test_number("bytes", 0) / (long)sizeof(uint32_t))};
    ck_assert_msg(plan.count >= 0, "--bytes must be from 0 to 8 GiB");
    const char *description = test_option("machine");
    machine_start(description ? description : CHIPLETS, (int)test_number("ranks", 128),
                  chosen_placement());
    test_assert_options_used();

    struct pgs_team *team = node_new_team();
    const struct pgs_op op = {.coll = plan.coll, .bytes = (size_t)plan.count * sizeof(uint32_t)};
    const char *chosen = NULL;
    simulate(team, plan, NULL, NULL, &chosen);
    printf("%10s %10s %8s %8s %8s %12s %12s %12s\n", "", "flag reads", "chain", "rounds", "piece",
           "packages", "NUMA nodes", "L3 caches");
    for (const struct pgs_algorithm *const *each = pgs_algorithms; *each; each++)
        if ((*each)->inspect == pgs_board_inspect && (*each)->can_run(&op, &team->facts))
            print_row(plan, *each, strcmp((*each)->name, chosen) == 0);
    node_free_team(team);
    machine_stop();
    return EXIT_SUCCESS;
}
