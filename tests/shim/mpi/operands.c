/* Reductions whose operands are more than one number, in every collective that reduces.
 *
 *   --path         the path that each call must take
 *   --most-bytes   leaves out larger blocks; for runs with tiny chunks
 *
 * Built with WITH_DEVICES, two ranks in three have device buffers. */
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/shim/mpi/call.h"

#ifdef WITH_DEVICES
#include "tests/gpu/memories.h"
#endif

static void check_both_ways(struct call call)
{
    if (call.units * pgs_elem_size(call.unit.elem) > (size_t)test_number("most-bytes", LONG_MAX))
        return;
    call.path = test_expected_path(false);
    for (int in_place = 0; in_place <= 1; in_place++, call.seed += UINT32_MAX) {
        call.in_place = in_place;
        call.root = (int)((call.seed + in_place) % test_size);
        call.large = (call.seed + test_rank) % 3 == 0;
#ifdef WITH_DEVICES
        call.send_memory = call.recv_memory = call.large ? NULL : &device_memory;
#else
        call.send_memory = call.recv_memory = call.seed % 4 ? NULL : &mpi_memory;
#endif
        call_check(&call);
    }
}

START_TEST(every_pair)
{
    static const int sizes[] = {0, 1, 2, 3, 37, 700, 21001};
    for (int pair = 0; pair < PAIR_COUNT; pair++)
        for (size_t i = 0; i < PGS_COUNT_OF(sizes); i++) {
            struct call call = call_of(_i, MPI_COMM_WORLD, sizes[i]);
            call.unit = pair_at(pair);
            call.op = (pair + i) % 2 ? PGS_MINLOC : PGS_MAXLOC;
            if (sizes[i] < 1000 || pair < 2 || pair % 3 == _i % 3)
                check_both_ways(call);
        }
}
END_TEST

struct located {
    double value;
    int index;
};

/* Hosts give NaNs no meaning, so this holds only on pgshim's own paths. */
START_TEST(nans_win_and_ties_go_to_the_lowest_index)
{
    const int last = test_size - 1, index = 100 - test_rank;
    const struct located in[] = {{test_rank == last / 2 ? NAN : test_rank, index},
                                 {NAN, index},
                                 {test_rank == last ? -0.0 : 0.0, index}};
    struct located out[3];
    ASSERT_PATH(
        "MPI_Allreduce", "shm", NULL,
        MPI_Allreduce(in, out, 3, MPI_DOUBLE_INT, _i ? MPI_MAXLOC : MPI_MINLOC, MPI_COMM_WORLD));
    ck_assert(isnan(out[0].value) && out[0].index == 100 - last / 2);
    ck_assert(isnan(out[1].value) && out[1].index == 100 - last);
    ck_assert(out[2].value == 0 && signbit(out[2].value) && out[2].index == 100 - last);
}
END_TEST

START_TEST(a_buffer_may_end_with_its_last_index)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert_int_eq(mprotect(pages + page, page, PROT_NONE), 0);
    struct located pair = {test_rank % 2, test_rank};
    const size_t bytes = sizeof pair.value + sizeof pair.index;
    void *buffer = memcpy(pages + page - bytes, &pair, bytes);
    ASSERT_PATH("MPI_Allreduce", "shm", NULL,
                MPI_Allreduce(MPI_IN_PLACE, buffer, 1, MPI_DOUBLE_INT, MPI_MAXLOC, MPI_COMM_WORLD));
    memcpy(&pair, buffer, bytes);
    ck_assert(pair.value == (test_size > 1) && pair.index == (test_size > 1));
    munmap(pages, 2 * page);
}
END_TEST

/* `_i` is the collective. */
static void add_for_each(TCase *added, const TTest *test)
{
    for (int coll = 0; coll < PGS_COLLS; coll++)
        if (pgs_coll_reduces(coll))
            tcase_add_loop_test(added, test, coll, coll + 1);
}

static Suite *make_suite(void)
{
    Suite *suite = suite_create("operands");
    TCase *pairs = test_case(suite, "pairs");
    add_for_each(pairs, every_pair);
    if (!test_option("path")) {
        tcase_add_loop_test(pairs, nans_win_and_ties_go_to_the_lowest_index, 0, 2);
        tcase_add_test(pairs, a_buffer_may_end_with_its_last_index);
    }
    return suite;
}

int main(void)
{
#ifdef WITH_DEVICES
    return test_gpu_main(make_suite);
#else
    return test_mpi_main(make_suite, MPI_THREAD_SINGLE);
#endif
}
