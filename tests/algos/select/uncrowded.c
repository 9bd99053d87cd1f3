/* What the built-in rules choose for three or more ranks that have a core each. Each call is
 * checked byte for byte, and must have run on the algorithm of its row. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "tests/shim/mpi/call.h"
#include "tests/shim/mpi/memory.h"
#include "tests/support/mpi_suite.h"

#define KIB 1024
#define MANY INT_MAX

/* Each size lies next to a rule's limit. `direct` needs buffers in shared memory, and gets them. */
static const struct row {
    enum pgs_coll coll;
    int fewest_ranks, most_ranks, bytes;
    const char *algorithm, *if_kernel_is_slow;
} rows[] = {
    {PGS_BARRIER, 3, 16, 0, "eager", NULL},
    {PGS_BARRIER, 17, MANY, 0, "tree", NULL},
    {PGS_ALLREDUCE, 3, 16, 4 * KIB - 4, "eager", NULL},
    {PGS_ALLREDUCE, 17, 64, 256, "tree", NULL},
    {PGS_ALLREDUCE, 17, 32, 260, "split", NULL},
    {PGS_ALLREDUCE, 33, MANY, 260, "chain", NULL},
    {PGS_ALLREDUCE, 3, 32, 4 * KIB, "split", NULL},
    {PGS_ALLREDUCE, 3, 32, 128 * KIB, "direct", NULL},
    {PGS_REDUCE, 3, 32, 16 * KIB - 4, "eager", NULL},
    {PGS_REDUCE, 3, 32, 16 * KIB, "split", NULL},
    {PGS_BCAST, 3, 32, KIB - 4, "eager", NULL},
    {PGS_BCAST, 3, 16, 16 * KIB - 4, "eager", NULL},
    {PGS_BCAST, 3, 16, 16 * KIB, "stream", NULL},
    {PGS_BCAST, 3, 16, 128 * KIB, "single-copy", "stream"},
    {PGS_BCAST, 3, 16, 2048 * KIB + 4, "direct", NULL},
    {PGS_BCAST, 17, MANY, KIB, "relay", NULL},
    {PGS_BCAST, 17, MANY, 128 * KIB, "relay", NULL},
    {PGS_SCATTER, 3, MANY, 16 * KIB, "stream", NULL},
    {PGS_GATHER, 3, MANY, 128 * KIB, "single-copy", NULL},
    {PGS_ALLTOALL, 3, 3, 128 * KIB, "stream", NULL},
    {PGS_ALLTOALL, 4, MANY, 128 * KIB, "single-copy", NULL},
};

static bool kernel_is_slow(void)
{
    const char *setting = getenv("PGSHIM_KERNEL_COPY");
    return setting && strcmp(setting, "slow") == 0;
}

START_TEST(the_rule_picks_its_algorithm)
{
    const struct row *row = &rows[_i];
    struct call call = call_of(row->coll, MPI_COMM_WORLD, row->bytes / (int)sizeof(int));
    call.root = _i % test_size;
    call.detail =
        row->if_kernel_is_slow && kernel_is_slow() ? row->if_kernel_is_slow : row->algorithm;
    if (strcmp(call.detail, "direct") == 0)
        call.send_memory = call.recv_memory = &mpi_memory;
    call_check(&call);
}
END_TEST

static bool ranks_may_read_each_other(void)
{
    struct {
        pid_t pid;
        void *address;
    } mine = {getpid(), &mine}, next;
    MPI_Sendrecv(&mine, sizeof mine, MPI_BYTE, (test_rank + test_size - 1) % test_size, 0, &next,
                 sizeof next, MPI_BYTE, (test_rank + 1) % test_size, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    char byte;
    struct iovec to = {&byte, 1}, from = {next.address, 1};
    int may = process_vm_readv(next.pid, &to, 1, &from, 1, 0) == 1;
    MPI_Allreduce(MPI_IN_PLACE, &may, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (!may && test_rank == 0)
        puts("This machine lets no rank read another's memory, so single-copy is left out.");
    return may;
}

static Suite *make_suite(void)
{
    bool may_copy = ranks_may_read_each_other();
    Suite *suite = suite_create("uncrowded");
    TCase *rules = test_case(suite, "rules");
    for (int i = 0; i < (int)PGS_COUNT_OF(rows); i++)
        if (test_size >= rows[i].fewest_ranks && test_size <= rows[i].most_ranks &&
            (may_copy || strcmp(rows[i].algorithm, "single-copy") != 0))
            tcase_add_loop_test(rules, the_rule_picks_its_algorithm, i, i + 1);
    return suite;
}

int main(void)
{
    return test_mpi_main(make_suite, MPI_THREAD_SINGLE);
}
