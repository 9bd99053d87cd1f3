/* Messages over 2 GiB, on two ranks. Each rank has one buffer, so every call is in place. */
#include <limits.h>
#include <sys/mman.h>

#include "tests/shim/mpi/door.h"

#define WORLD MPI_COMM_WORLD
#define WORDS (((size_t)1 << 28) + 1000)
#define BYTES (WORDS * sizeof(uint64_t))
#define HALF (WORDS / 2)

static uint64_t *words;

static void map_buffer(void)
{
    ck_assert_int_eq(test_size, 2);
    words = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert(words != MAP_FAILED);
    madvise(words, BYTES, MADV_HUGEPAGE);
}

static void unmap_buffer(void)
{
    munmap(words, BYTES);
}

static void fill(uint64_t first)
{
    for (size_t i = 0; i < WORDS; i++)
        words[i] = first + i;
}

/* Asserts that words [from, to) hold first, first + step, ... */
static void expect(size_t from, size_t to, uint64_t first, uint64_t step)
{
    for (size_t i = from; i < to; i++, first += step)
        ck_assert_msg(words[i] == first, "word %zu is %llu, not %llu", i,
                      (unsigned long long)words[i], (unsigned long long)first);
}

/* The report counts a `_c` form under the plain name, so the name is left open. */
/* The report counts a `_c` form under the plain name. */
#define ON_PATH(coll, function, ...) \
    ASSERT_PATH(NULL, expected_path(coll), NULL, function(__VA_ARGS__))

START_TEST(counts_fit_an_int_but_bytes_do_not)
{
    fill(test_rank * WORDS);
    ON_PATH(PGS_ALLTOALL, MPI_Alltoall, MPI_IN_PLACE, 0, MPI_BYTE, words, HALF, MPI_UINT64_T,
            WORLD);
    expect(0, HALF, test_rank * HALF, 1);
    expect(HALF, WORDS, WORDS + test_rank * HALF, 1);

    fill(test_rank);
    ON_PATH(PGS_ALLREDUCE, MPI_Allreduce, MPI_IN_PLACE, words, WORDS, MPI_UINT64_T, MPI_SUM, WORLD);
    expect(0, WORDS, 1, 2);

#if MPI_VERSION >= 4
    _Static_assert(BYTES > INT_MAX, "the count must need the large form");
    if (test_rank == 1)
        fill(7);
    ON_PATH(PGS_BCAST, MPI_Bcast_c, words, BYTES, MPI_BYTE, 1, WORLD);
    expect(0, WORDS, 7, 1);

    /* One block is over 2 GiB, and the other starts beyond that. */
    const MPI_Count counts[] = {BYTES - 8, 8};
    const MPI_Aint displs[] = {0, BYTES - 8};
    if (test_rank == 1)
        fill(100);
    ON_PATH(PGS_ALLGATHERV, MPI_Allgatherv_c, MPI_IN_PLACE, 0, MPI_BYTE, words, counts, displs,
            MPI_BYTE, WORLD);
    expect(0, WORDS - 1, 7, 1);
    expect(WORDS - 1, WORDS, WORDS + 99, 1);
#endif
}
END_TEST

START_TEST(one_element_of_a_derived_type)
{
    MPI_Datatype swapped;
    MPI_Type_create_indexed_block(2, HALF, (int[]){HALF, 0}, MPI_UINT64_T, &swapped);
    MPI_Type_commit(&swapped);
    if (test_rank == 0)
        fill(0);
    ON_PATH(PGS_BCAST, MPI_Bcast, words, test_rank ? 1 : WORDS, test_rank ? swapped : MPI_UINT64_T,
            0, WORLD);
    expect(0, HALF, test_rank ? HALF : 0, 1);
    expect(HALF, WORDS, test_rank ? 0 : HALF, 1);
    MPI_Type_free(&swapped);
}
END_TEST

void add_large_cases(Suite *suite)
{
    TCase *large = test_case(suite, "large");
    tcase_add_unchecked_fixture(large, map_buffer, unmap_buffer);
    tcase_add_test(large, counts_fit_an_int_but_bytes_do_not);
    tcase_add_test(large, one_element_of_a_derived_type);
}
