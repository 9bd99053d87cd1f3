/* Which ranks count as short of CPUs, for ways of placing up to four ranks. */
#include <string.h>

#include "core/machine/crowd.h"
#include "tests/support/suite.h"

#define MOST_RANKS 4

static const struct placement {
    const char *crowded; /* y or n for each rank */
    unsigned cpus[MOST_RANKS];
    double quota[MOST_RANKS];
    int cgroup[MOST_RANKS];
} placements[] = {
    {.crowded = "nn", .cpus = {0x3, 0x3}},
    {.crowded = "yyy", .cpus = {0x3, 0x3, 0x3}},
    {.crowded = "nnnn", .cpus = {0x1, 0x2, 0x4, 0x8}},
    {.crowded = "yyn", .cpus = {0x1, 0x1, 0x2}},  /* only two share */
    {.crowded = "yyn", .cpus = {0x1, 0x1, 0xff}}, /* a free rank does not help those */
    {.crowded = "yyy", .cpus = {0x1, 0x2, 0x3}},  /* bound and unbound together */
    {.crowded = "yy", .cpus = {0xff, 0xff}, .quota = {1.5, 1.5}, .cgroup = {1, 1}},
    {.crowded = "nn", .cpus = {0xff, 0xff}, .quota = {2, 2}, .cgroup = {1, 1}},
    {.crowded = "nn", .cpus = {0xff, 0xff}, .quota = {1, 1}, .cgroup = {1, 2}}, /* one each */
};

START_TEST(ranks_are_crowded_by_masks_or_quota)
{
    const struct placement *placement = &placements[_i];
    int count = (int)strlen(placement->crowded);
    struct pgs_allowance ranks[MOST_RANKS] = {0};
    for (int rank = 0; rank < count; rank++) {
        for (int cpu = 0; cpu < 8; cpu++)
            if (placement->cpus[rank] >> cpu & 1)
                CPU_SET(cpu, &ranks[rank].cpus);
        ranks[rank].quota = placement->quota[rank];
        ranks[rank].cgroup = (uint64_t)placement->cgroup[rank];
    }
    for (int rank = 0; rank < count; rank++)
        ck_assert_int_eq(pgs_ranks_per_cpu(ranks, count, rank) > 1,
                         placement->crowded[rank] == 'y');
}
END_TEST

START_TEST(a_few_crowded_ranks_do_not_speak_for_a_large_team)
{
    ck_assert(!pgs_crowd_prevails(0, 2) && pgs_crowd_prevails(1, 2) && pgs_crowd_prevails(1, 8));
    ck_assert(!pgs_crowd_prevails(2, 128) && pgs_crowd_prevails(16, 128));
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("crowd");
    tcase_add_loop_test(test_case(suite, "placements"), ranks_are_crowded_by_masks_or_quota, 0,
                        PGS_COUNT_OF(placements));
    tcase_add_test(test_case(suite, "teams"), a_few_crowded_ranks_do_not_speak_for_a_large_team);
    return test_run(suite);
}
