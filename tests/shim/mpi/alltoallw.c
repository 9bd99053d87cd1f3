/* MPI_Alltoallw with a different datatype for each block, and the algorithms that ragged blocks
 * take. collectives.c has the cases with one datatype. */
#include <stdlib.h>

#include "tests/shim/mpi/door.h"

static int cell(int row, int column)
{
    return 10000 * row + column;
}

/* The ranks share `length` indices unevenly, and the first may get none. */
static int first_of(int length, int rank)
{
    return length * rank * rank / (test_size * test_size);
}

static int share_of(int length, int rank)
{
    return first_of(length, rank + 1) - first_of(length, rank);
}

/* A part of a matrix, and how many of it to send: none if it is empty. */
static int part_of(const int sizes[2], const int lengths[2], const int starts[2],
                   MPI_Datatype *type)
{
    *type = MPI_INT;
    if (lengths[0] == 0 || lengths[1] == 0)
        return 0;
    MPI_Type_create_subarray(2, sizes, lengths, starts, MPI_ORDER_C, MPI_INT, type);
    MPI_Type_commit(type);
    return 1;
}

/* From rows to columns, as in a parallel FFT. */
START_TEST(subarrays_transpose_a_matrix)
{
    const int n = (const int[]){3, 50, 701}[_i], mine = share_of(n, test_rank),
              first = first_of(n, test_rank);
    int *rows = test_alloc(sizeof(int) * mine * n + 1),
        *columns = test_alloc(sizeof(int) * mine * n + 1);
    int counts[2][MOST_RANKS], zeros[MOST_RANKS] = {0};
    MPI_Datatype types[2][MOST_RANKS];
    for (int i = 0; i < mine * n; i++)
        rows[i] = cell(first + i / n, i % n);
    for (int peer = 0; peer < test_size; peer++) {
        int theirs = share_of(n, peer), at = first_of(n, peer);
        counts[0][peer] =
            part_of((int[]){mine, n}, (int[]){mine, theirs}, (int[]){0, at}, &types[0][peer]);
        counts[1][peer] =
            part_of((int[]){n, mine}, (int[]){theirs, mine}, (int[]){at, 0}, &types[1][peer]);
    }
    ASSERT_PATH("MPI_Alltoallw", expected_path(PGS_ALLTOALLW), NULL,
                MPI_Alltoallw(rows, counts[0], zeros, types[0], columns, counts[1], zeros, types[1],
                              MPI_COMM_WORLD));
    for (int i = 0; i < mine * n; i++)
        ck_assert_int_eq(columns[i], cell(i / mine, first + i % mine));
    for (int i = 0; i < 2 * test_size; i++)
        if (counts[i % 2][i / 2] > 0)
            MPI_Type_free(&types[i % 2][i / 2]);
    free(rows);
    free(columns);
}
END_TEST

/* In place, plain blocks beside spaced ones; the two ends of a block differ too. */
START_TEST(plain_and_derived_blocks_mix)
{
    const int count = _i ? 40000 : 3;
    int *values = test_alloc(sizeof(int) * 2 * count * test_size), counts[MOST_RANKS],
        displs[MOST_RANKS];
    MPI_Datatype spaced, types[MOST_RANKS];
    MPI_Type_vector(count, 1, 2, MPI_INT, &spaced);
    MPI_Type_commit(&spaced);
    for (int peer = 0; peer < test_size; peer++) {
        int stride = peer % 2 + 1;
        types[peer] = stride == 1 ? MPI_INT : spaced;
        counts[peer] = stride == 1 ? count : 1;
        displs[peer] = (int)sizeof(int) * 2 * count * peer;
        for (int i = 0; i < count; i++)
            values[2 * count * peer + stride * i] = 1 + cell(i, test_rank * MOST_RANKS + peer);
    }
    ASSERT_PATH("MPI_Alltoallw", expected_path(PGS_ALLTOALLW), NULL,
                MPI_Alltoallw(MPI_IN_PLACE, NULL, NULL, NULL, values, counts, displs, types,
                              MPI_COMM_WORLD));
    for (int peer = 0; peer < test_size; peer++)
        for (int at = 0, stride = peer % 2 + 1; at < 2 * count; at++) {
            bool is_data = at % stride == 0 && at / stride < count;
            ck_assert_int_eq(values[2 * count * peer + at],
                             is_data ? 1 + cell(at / stride, peer * MOST_RANKS + test_rank) : 0);
        }
    MPI_Type_free(&spaced);
    free(values);
}
END_TEST

/* The buffers and the displacements are equal, and yet the call is not in place. */
START_TEST(both_buffers_are_mpi_bottom)
{
    int values[2][MOST_RANKS] = {0}, ones[MOST_RANKS], zeros[MOST_RANKS] = {0};
    MPI_Datatype types[2][MOST_RANKS];
    for (int i = 0; i < 2 * test_size; i++) {
        MPI_Aint address;
        values[i % 2][i / 2] = i % 2 ? -1 : cell(test_rank, i / 2);
        ones[i / 2] = 1;
        MPI_Get_address(&values[i % 2][i / 2], &address);
        MPI_Type_create_hindexed_block(1, 1, &address, MPI_INT, &types[i % 2][i / 2]);
        MPI_Type_commit(&types[i % 2][i / 2]);
    }
    ASSERT_PATH("MPI_Alltoallw", expected_path(PGS_ALLTOALLW), NULL,
                MPI_Alltoallw(MPI_BOTTOM, ones, zeros, types[0], MPI_BOTTOM, ones, zeros, types[1],
                              MPI_COMM_WORLD));
    for (int i = 0; i < 2 * test_size; i++) {
        ck_assert_int_eq(values[1][i / 2], cell(i / 2, test_rank));
        MPI_Type_free(&types[i % 2][i / 2]);
    }
}
END_TEST

enum variant {
    PLAIN,
    ONE_RANK_SENDS,
    ONE_RANK_HAS_GAPS,
    IN_PLACE,
    ONE_RANK_LACKS_ROOM,
    VARIANTS
};

/* Blocks that travel in a cell, in a slot, in one copy by the kernel, and in several. */
static const int grains[] = {1, 300, 70001, 300001};

static int count_between(int from, int to, int grain, enum variant variant)
{
    return variant == ONE_RANK_SENDS && from > 0 ? 0 : grain * ((from + to + 1) % 3);
}

/* Long blocks go the way of an alltoall's, where the buffers allow it. */
static const char *algorithm_for(int grain, enum variant variant, MPI_Comm comm)
{
    if (test_size == 1 || grain < 1000)
        return test_size == 1 ? "alone" : "ragged";
    const uint64_t before = test_count("MPI_Alltoall", NULL, "single-copy");
    struct call alltoall = call_of(PGS_ALLTOALL, comm, grain);
    call_check(&alltoall);
    const bool copies = test_count("MPI_Alltoall", NULL, "single-copy") > before;
    return copies && variant != ONE_RANK_HAS_GAPS && variant != IN_PLACE ? "single-copy" : "stream";
}

START_TEST(ragged_blocks_take_the_algorithm_of_their_size)
{
    const int grain = grains[_i / VARIANTS];
    const enum variant variant = _i % VARIANTS;
    const int stride = variant == ONE_RANK_HAS_GAPS && test_rank == test_size - 1 ? 2 : 1;
    const bool lacks_room = variant == ONE_RANK_LACKS_ROOM && test_rank == 0;
    const int pitch = 2 * grain + 1, length = stride * pitch * test_size;
    int *sent = test_alloc(sizeof(int) * length), *received = test_alloc(sizeof(int) * length);
    int *input = variant == IN_PLACE ? received : sent;
    int send_counts[MOST_RANKS], recv_counts[MOST_RANKS], displs[MOST_RANKS], code, class;
    for (int peer = 0; peer < test_size; peer++) {
        send_counts[peer] = count_between(test_rank, peer, grain, variant);
        recv_counts[peer] = count_between(peer, test_rank, grain, variant);
        recv_counts[peer] -= lacks_room && recv_counts[peer] > 0;
        displs[peer] = pitch * (test_size - 1 - peer);
        for (int i = 0; i < send_counts[peer]; i++)
            input[stride * (displs[peer] + i)] = 1 + 100 * i + 10 * test_rank + peer;
    }
    MPI_Comm comm;
    MPI_Datatype type;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Type_create_resized(MPI_INT, 0, stride * (MPI_Aint)sizeof(int), &type);
    MPI_Type_commit(&type);
    const char *algorithm = algorithm_for(grain, variant, comm);
    ASSERT_PATH("MPI_Alltoallv", "shm", algorithm,
                code = MPI_Alltoallv(variant == IN_PLACE ? MPI_IN_PLACE : sent, send_counts, displs,
                                     type, received, recv_counts, displs, type, comm));
    MPI_Error_class(code, &class);
    ck_assert_int_eq(class, lacks_room ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    for (int at = 0; at < length; at++) {
        const int peer = test_size - 1 - at / stride / pitch, i = at / stride % pitch;
        const bool is_data = at % stride == 0 && i < recv_counts[peer];
        ck_assert_int_eq(received[at], is_data ? 1 + 100 * i + 10 * peer + test_rank : 0);
    }
    MPI_Type_free(&type);
    MPI_Comm_free(&comm);
    free(sent);
    free(received);
}
END_TEST

void add_alltoallw_cases(Suite *suite)
{
    TCase *tests = test_case(suite, "alltoallw");
    tcase_add_loop_test(tests, subarrays_transpose_a_matrix, 0, 3);
    tcase_add_loop_test(tests, plain_and_derived_blocks_mix, 0, 2);
    tcase_add_test(tests, both_buffers_are_mpi_bottom);
    tcase_add_loop_test(test_case(suite, "ragged"), ragged_blocks_take_the_algorithm_of_their_size,
                        0, (test_size > 3 ? 3 : PGS_COUNT_OF(grains)) * VARIANTS);
}
