/* Odd arguments that hosts let pass, on some ranks only. Were they to send those ranks to the host,
 * the job would hang. */
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/shim/mpi/door.h"

#define WORLD MPI_COMM_WORLD

/* In shared memory, and if `later` as a nonblocking call that is waited for at once. */
#define RUN(later, Name, name, ...)                                                          \
    do {                                                                                     \
        MPI_Request request = MPI_REQUEST_NULL;                                              \
        ASSERT_PATH((later) ? "MPI_I" #name : "MPI_" #Name, "shm", NULL,                     \
                    (later) ? MPI_I##name(__VA_ARGS__, &request) : MPI_##Name(__VA_ARGS__)); \
        MPI_Wait(&request, MPI_STATUS_IGNORE);                                               \
    } while (0)

static MPI_Comm open_line(int *left, int *right)
{
    MPI_Comm line;
    MPI_Cart_create(WORLD, 1, &test_size, (int[]){false}, false, &line);
    MPI_Cart_shift(line, 0, 1, left, right);
    return line;
}

START_TEST(no_buffer_for_a_missing_neighbor)
{
    int left, right, got = -1;
    MPI_Comm line = open_line(&left, &right);
    const int zeros[] = {0, 0}, to_right[] = {0, 1}, from_left[] = {1, 0};
    RUN(_i, Neighbor_alltoallv, neighbor_alltoallv, right == MPI_PROC_NULL ? NULL : &test_rank,
        to_right, zeros, MPI_INT, left == MPI_PROC_NULL ? NULL : &got, from_left, zeros, MPI_INT,
        line);
    ck_assert_int_eq(got, test_rank - 1);
    MPI_Comm_free(&line);
}
END_TEST

START_TEST(no_address_for_a_missing_neighbor)
{
    int neighbors[2], got[2] = {-1, test_size};
    MPI_Comm line = open_line(&neighbors[0], &neighbors[1]);
    const int ones[] = {1, 1};
    const MPI_Datatype types[] = {MPI_INT, MPI_INT};
    MPI_Aint from[2] = {0}, to[2] = {0};
    for (int i = 0; i < 2; i++)
        if (neighbors[i] != MPI_PROC_NULL) {
            MPI_Get_address(&test_rank, &from[i]);
            MPI_Get_address(&got[i], &to[i]);
            got[i] = -7;
        }
    RUN(_i, Neighbor_alltoallw, neighbor_alltoallw, MPI_BOTTOM, ones, from, types, MPI_BOTTOM, ones,
        to, types, line);
    ck_assert_int_eq(got[0], test_rank - 1);
    ck_assert_int_eq(got[1], test_rank + 1);
    MPI_Comm_free(&line);
}
END_TEST

/* Low enough for a displacement that is an int. */
static int *low_memory(size_t count)
{
    void *memory = mmap((void *)(1UL << 30), count * sizeof(int), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    ck_assert_ptr_ne(memory, MAP_FAILED);
    return memory;
}

static void gather_and_scatter_at_bottom(bool later, int count)
{
    const size_t all = (size_t)count * test_size;
    int *blocks = low_memory(all), *own = test_alloc(count * sizeof *own);
    int counts[MOST_RANKS], places[MOST_RANKS];
    for (int rank = 0; rank < test_size; rank++) {
        counts[rank] = count;
        places[rank] = (int)((uintptr_t)blocks / sizeof *blocks) + rank * count;
    }
    for (int i = 0; i < count; i++)
        own[i] = test_rank * count + i;
    RUN(later, Gatherv, gatherv, own, count, MPI_INT, MPI_BOTTOM, counts, places, MPI_INT, 0,
        WORLD);
    for (size_t i = 0; test_rank == 0 && i < all; i++)
        if (blocks[i]++ != (int)i)
            ck_abort_msg("element %zu was not gathered", i);
    RUN(later, Scatterv, scatterv, MPI_BOTTOM, counts, places, MPI_INT, own, count, MPI_INT, 0,
        WORLD);
    for (int i = 0; i < count; i++)
        if (own[i] != test_rank * count + i + 1)
            ck_abort_msg("element %d was not scattered", i);
    munmap(blocks, all * sizeof *blocks);
    free(own);
}

START_TEST(addresses_as_displacements)
{
    gather_and_scatter_at_bottom(_i, 1);
    gather_and_scatter_at_bottom(_i, 300000);
}
END_TEST

#ifdef OPEN_MPI /* the others refuse it, as invalid.c checks */
START_TEST(an_uncommitted_type_on_one_rank)
{
    MPI_Datatype uncommitted;
    MPI_Type_contiguous(1, MPI_INT, &uncommitted);
    MPI_Datatype at_root = test_rank == 0 ? uncommitted : MPI_INT;
    MPI_Datatype elsewhere = test_rank == 0 ? MPI_INT : uncommitted;
    int all[MOST_RANKS] = {0}, own = -1;
    RUN(_i, Gather, gather, &test_rank, 1, MPI_INT, all, 1, at_root, 0, WORLD);
    RUN(_i, Scatter, scatter, all, 1, at_root, &own, 1, elsewhere, 0, WORLD);
    ck_assert_int_eq(own, test_rank);
    own++;
    RUN(_i, Allgather, allgather, &own, 1, MPI_INT, all, 1, elsewhere, WORLD);
    for (int rank = 0; rank < test_size; rank++)
        ck_assert_int_eq(all[rank], rank + 1);
    MPI_Type_free(&uncommitted);
}
END_TEST
#endif

static jmp_buf way_out;

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature */
static void jump_out(MPI_Comm *comm, int *code, ...)
{
    (void)comm, (void)code;
    longjmp(way_out, 1);
}

/* Rank 0 waits in the host, above a stack that no longer holds what the failed call left there. */
static __attribute__((noinline)) void wait_over_the_old_frames(void)
{
    char rubbish[1 << 14];
    memset(rubbish, 0x77, sizeof rubbish);
    if (test_rank > 0)
        usleep(20000);
    PMPI_Bcast(rubbish, sizeof rubbish, MPI_BYTE, 1, WORLD);
    for (size_t i = 0; i < sizeof rubbish; i++)
        if (rubbish[i] != 0x77)
            ck_abort_msg("byte %zu of the program's stack was written", i);
}

START_TEST(an_error_handler_may_never_return)
{
    MPI_Errhandler handler;
    MPI_Comm comm;
    MPI_Comm_create_errhandler(jump_out, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    if (!setjmp(way_out)) {
        MPI_Cart_create(WORLD, 1, (int[]){test_size + 1}, (int[]){false}, false, &comm);
        ck_abort_msg("the grid was too large, but the handler was not called");
    }
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);
    wait_over_the_old_frames();
}
END_TEST

START_TEST(one_rank_may_fail_to_free_the_world)
{
    MPI_Errhandler handler;
    static MPI_Comm world;
    int ranks = 1;
    world = WORLD;
    MPI_Comm_create_errhandler(jump_out, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    if (test_rank == 0)
        if (!setjmp(way_out))
            MPI_Comm_free(&world);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);
    MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, WORLD);
    ck_assert_int_eq(ranks, test_size);
}
END_TEST

void add_tolerated_cases(Suite *suite)
{
    TCase *tolerated = test_case(suite, "tolerated");
    tcase_add_loop_test(tolerated, no_buffer_for_a_missing_neighbor, 0, 2);
    tcase_add_loop_test(tolerated, no_address_for_a_missing_neighbor, 0, 2);
    tcase_add_loop_test(tolerated, addresses_as_displacements, 0, 2);
#ifdef OPEN_MPI
    tcase_add_loop_test(tolerated, an_uncommitted_type_on_one_rank, 0, 2);
#endif
    TCase *left_early = test_case(suite, "left-early");
    tcase_add_test(left_early, an_error_handler_may_never_return);
    tcase_add_test(left_early, one_rank_may_fail_to_free_the_world);
}
