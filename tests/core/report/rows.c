/* Adding up rows, at a size that no test can start. */
#include <stdlib.h>

#include "core/report/summary.h"
#include "core/report/tally.h"
#include "tests/support/suite.h"

#define RANKS 10000
#define GROUP 128 /* ranks, so that there are no more than PGS_TRAFFIC_GROUPS */
#define SITES 30

/* It has sent to all, and has waited for its neighbour. Only odd ranks have called MPI_Send. */
static struct pgs_rows rows_of_rank(int rank)
{
    const struct pgs_totals totals = {.count = 1, .bytes = 8, .ns = 1000 + rank, .waited_ns = 400};
    struct pgs_rows rows = {0};
    pgs_rows_add(&rows, &(struct pgs_row){PGS_ROW_RANK, .number = rank, .other = 50000,
                                          .name = "node", .totals = totals});
    pgs_rows_add(&rows, &(struct pgs_row){PGS_ROW_LATE, .number = rank ^ 1, .totals.ns = rank});
    for (int thread = 0; thread < 2; thread++)
        pgs_rows_add(&rows, &(struct pgs_row){PGS_ROW_CALL, .name = "MPI_Bcast", .totals = totals});
    if (rank % 2)
        pgs_rows_add(&rows, &(struct pgs_row){PGS_ROW_CALL, .name = "MPI_Send", .totals = totals});
    for (int site = 0; site < SITES; site++)
        pgs_rows_add(&rows, &(struct pgs_row){PGS_ROW_SITE, .number = site, .name = "MPI_Bcast",
                                              .detail = "/opt/app", .totals = totals});
    for (int to = 0; to <= RANKS / GROUP; to++)
        pgs_rows_add(&rows, &(struct pgs_row){PGS_ROW_TRAFFIC, .number = rank / GROUP, .other = to,
                                              .totals = totals});
    pgs_rows_close(&rows, rank);
    return rows;
}

static void add_through_a_file(struct pgs_rows *sum, struct pgs_rows rows)
{
    static char room[64 * 1024];
    FILE *file = fmemopen(room, sizeof room, "w+");
    pgs_rows_write(file, &rows);
    rewind(file);
    pgs_rows_read(file, sum);
    fclose(file);
    pgs_rows_free(&rows);
}

START_TEST(ten_thousand_ranks_add_up_in_little_memory)
{
    struct pgs_rows rows = {0};
    for (int rank = RANKS - 1; rank >= 0; rank--)
        add_through_a_file(&rows, rows_of_rank(rank));
    const struct pgs_summary summary = pgs_summarize(&rows, true);
    ck_assert_uint_lt(rows.capacity * sizeof *rows.row, 8 * PGS_MIB);
    ck_assert_int_eq(summary.ranks, RANKS);
    ck_assert_uint_eq(summary.waited_ns, 400 * RANKS);
    ck_assert_int_eq(summary.latest->number, RANKS - 2);
    ck_assert_uint_eq(pgs_rows_of(&rows, PGS_ROW_SITE).count, SITES);
    ck_assert_uint_eq(pgs_rows_of(&rows, PGS_ROW_TRAFFIC).row[0].totals.bytes, 8 * GROUP);

    const struct pgs_row *bcast = pgs_rows_of(&rows, PGS_ROW_CALL).row;
    const struct pgs_range moving = pgs_summary_range(&summary, bcast, bcast->moving);
    ck_assert(moving.least == 2 * 600 && moving.least_rank == 0);
    ck_assert(moving.most == 2 * (600 + RANKS - 1) && moving.most_rank == RANKS - 1);
    const struct pgs_range sending = pgs_summary_range(&summary, bcast + 1, bcast[1].time);
    ck_assert(sending.least == 0 && sending.least_rank == -1);
    pgs_rows_free(&rows);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("rows");
    tcase_add_test(test_case(suite, "sums"), ten_thousand_ranks_add_up_in_little_memory);
    return test_run(suite);
}
