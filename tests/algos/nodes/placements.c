/* Every multi-node collective on subcommunicators whose ranks lie on the nodes in any number and
 * order. Run it with every.tuning, so that no size goes to the host.
 *
 *   --rounds   how many subcommunicators to try; the first is all of WORLD
 */
#include <stdlib.h>

#include "tests/shim/mpi/call.h"
#include "tests/support/random.h"

static int count_nodes(MPI_Comm comm)
{
    MPI_Comm node;
    int seat;
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &seat);
    MPI_Comm_free(&node);
    int nodes = seat == 0;
    MPI_Allreduce(MPI_IN_PLACE, &nodes, 1, MPI_INT, MPI_SUM, comm);
    return nodes;
}

static bool stays_with_the_host(enum pgs_coll coll)
{
    return coll == PGS_GATHERV || coll == PGS_SCATTERV || coll == PGS_ALLTOALLW ||
           pgs_coll_scans(coll);
}

static void check_all(MPI_Comm comm, uint64_t seed)
{
    /* One element, so that most lanes are empty; and both sides of each change of algorithm. */
    static const int sizes[] = {1, 7 * SHAPE_MULTIPLE, 500 * SHAPE_MULTIPLE};
    bool across = count_nodes(comm) > 1;
    int size;
    MPI_Comm_size(comm, &size);
    for (enum pgs_coll coll = 0; coll < PGS_COLLS; coll++)
        for (size_t i = 0; !stays_with_the_host(coll) && i < PGS_COUNT_OF(sizes); i++) {
            struct call call = call_of(coll, comm, sizes[i]);
            call.path = across ? "multi-node" : "shm";
            call.seed = random_next(&seed);
            call.root = (int)(random_next(&seed) % (uint64_t)size);
            call.in_place = random_next(&seed) % 2;
            uint64_t own = call.seed + (uint64_t)test_rank;
            if (sizes[i] > 1 && random_next(&own) % 2) {
                call.send_shape = random_next(&own) % SHAPES;
                call.recv_shape = random_next(&own) % SHAPES;
            }
            call_check(&call);
        }
}

START_TEST(any_placement)
{
    uint64_t own = (uint64_t)_i * MOST_RANKS + (uint64_t)test_rank;
    int color = _i > 0 && random_next(&own) % (uint64_t)(2 + _i % 4) == 0;
    int key = _i > 0 ? (int)(random_next(&own) % 1000) : 0;
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, color, key, &comm);
    check_all(comm, (uint64_t)_i * 2 + (uint64_t)color);
    MPI_Comm_free(&comm);
}
END_TEST

static Suite *make_suite(void)
{
    ck_assert_int_gt(count_nodes(MPI_COMM_WORLD), 1);
    Suite *suite = suite_create("placements");
    tcase_add_loop_test(test_case(suite, "placements"), any_placement, 0,
                        (int)test_number("rounds", 10));
    return suite;
}

int main(void)
{
    return test_mpi_main(make_suite, MPI_THREAD_SINGLE);
}
