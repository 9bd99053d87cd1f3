/* Real processes: many ranks on one node, and many communicators in one process. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/algos/messages/path.h"
#include "tests/shim/mpi/call.h"
#include "tests/support/mpi_suite.h"

#define COMMUNICATORS 100

/* By the rules of large_node.sh; NULL for any in shared memory. */
static const char *algorithm_of(enum pgs_coll coll, bool small)
{
    if (coll == PGS_BARRIER || (coll == PGS_ALLREDUCE && small))
        return "tree";
    if (pgs_coll_reduces(coll) && !pgs_coll_scans(coll) && !small)
        return "chain";
    return coll == PGS_BCAST ? "relay" : NULL;
}

START_TEST(every_collective_is_right)
{
    const enum pgs_coll coll = _i / 2;
    const bool small = _i % 2;
    const bool one_block = coll == PGS_BCAST || coll == PGS_REDUCE || coll == PGS_ALLREDUCE;
    /* Too long for a slot to hold a block for each rank, and short enough for a scan to stay. */
    struct call call = call_of(coll, MPI_COMM_WORLD, small ? 3 : one_block ? 70001 : 601);
    call.root = _i * 7 % test_size;
    call.detail = algorithm_of(coll, small);
    call_check(&call);
}
END_TEST

/* On 17 and the other ranks, whose last subtrees are cut short; then on all. */
START_TEST(short_nonblocking_calls_stay_in_shared_memory)
{
    static const enum pgs_coll colls[] = {PGS_REDUCE, PGS_ALLREDUCE, PGS_SCAN,
                                          PGS_EXSCAN, PGS_ALLGATHER, PGS_REDUCE_SCATTER_BLOCK,
                                          PGS_GATHER, PGS_SCATTER};
    MPI_Comm comm;
    MPI_Request request;
    int size = 0;
    MPI_Comm_split(MPI_COMM_WORLD, _i == 0 && test_rank < 17, -test_rank, &comm);
    MPI_Comm_size(comm, &size);
    for (size_t i = 0; i < 4 * PGS_COUNT_OF(colls); i++) {
        struct call call = call_of(colls[i / 4], comm, 1 + (int)i % 3);
        call.root = (int)i % 4 * 8 % size;
        call.in_place = i % 2;
        call.later = &request;
        call.path = test_message_path();
        call_check(&call);
    }
    MPI_Comm_free(&comm);
}
END_TEST

static int topologies_loaded;

PGS_EXPORT int hwloc_topology_load(void *topology)
{
    int (*load)(void *) = (int (*)(void *))dlsym(RTLD_NEXT, "hwloc_topology_load");
    Dl_info caller;
    if (dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "libpgshim"))
        topologies_loaded++;
    return load(topology);
}

START_TEST(one_rank_loads_the_topology)
{
    ck_assert_int_eq(topologies_loaded, test_rank == 0);
}
END_TEST

static long resident_kib(char *start, char *end)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), pages = (size_t)(end - start) / page;
    unsigned char *resident = test_alloc(pages);
    size_t bytes = 0;
    ck_assert_int_eq(mincore(start, pages * page, resident), 0);
    for (size_t i = 0; i < pages; i++)
        bytes += page * (resident[i] & 1);
    free(resident);
    return (long)(bytes / 1024);
}

/* The pages of all ranks, divided by their number. */
static long shared_kib(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    ck_assert(maps);
    long kib = 0;
    void *start, *end;
    for (char line[1024]; fgets(line, sizeof line, maps);)
        if (strstr(line, "memfd:pgshim") && sscanf(line, "%p-%p", &start, &end) == 2)
            kib += resident_kib(start, end);
    (void)fclose(maps);
    return kib / test_size;
}

/* Enough to go round the large slots and the small ones. */
static void *keep_busy(void *comm)
{
    static const enum pgs_coll colls[] = {PGS_ALLREDUCE, PGS_BCAST, PGS_ALLTOALL};
    for (int i = 0; i < 18; i++) {
        struct call call = call_of(colls[i % 3], *(MPI_Comm *)comm, i < 9 ? 3000 : 200);
        call.root = i / 3 % test_size;
        call_check(&call);
    }
    return NULL;
}

static void assert_little_memory(const char *when, long kib)
{
    if (test_rank == 0)
        printf("%s: %ld KiB for each rank\n", when, kib);
    ck_assert(kib > COMMUNICATORS * 16L && kib < 8 * 1024L);
}

/* They start in another order on each rank, and one rank is late. */
static long peak_with_all_at_once(MPI_Comm comms[COMMUNICATORS])
{
    pthread_t threads[COMMUNICATORS];
    long peak = 0;
    if (test_rank == 1)
        sleep(1);
    for (int i = 0; i < COMMUNICATORS; i++) {
        MPI_Comm *comm = &comms[test_rank % 2 ? COMMUNICATORS - 1 - i : i];
        ck_assert_int_eq(pthread_create(&threads[i], NULL, keep_busy, comm), 0);
    }
    for (int joined = 0; joined < COMMUNICATORS; usleep(1000)) {
        peak = (long)pgs_max(peak, shared_kib());
        while (joined < COMMUNICATORS && pthread_tryjoin_np(threads[joined], NULL) == 0)
            joined++;
    }
    MPI_Allreduce(MPI_IN_PLACE, &peak, 1, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
    return peak;
}

START_TEST(a_hundred_busy_communicators_take_little_memory)
{
    MPI_Comm comms[COMMUNICATORS];
    for (int i = 0; i < COMMUNICATORS; i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    for (int i = 0; i < COMMUNICATORS; i++)
        keep_busy(&comms[i]);
    assert_little_memory("in turn", shared_kib());
    assert_little_memory("all at once, the peak", peak_with_all_at_once(comms));
    for (int i = 0; i < COMMUNICATORS; i++)
        MPI_Comm_free(&comms[i]);
}
END_TEST

static Suite *make_suite(void)
{
    Suite *suite = suite_create("large_node");
    TCase *ranks = test_case(suite, "ranks");
    tcase_add_test(ranks, one_rank_loads_the_topology);
    tcase_add_loop_test(ranks, every_collective_is_right, 0, 2 * PGS_COLLS);
    tcase_add_loop_test(ranks, short_nonblocking_calls_stay_in_shared_memory, 0, 2);
    tcase_add_test(test_case(suite, "communicators"),
                   a_hundred_busy_communicators_take_little_memory);
    return suite;
}

int main(void)
{
    return test_mpi_main(make_suite, MPI_THREAD_MULTIPLE);
}
