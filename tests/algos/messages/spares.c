/* The memory that is kept for the copies of messages. */
#include "algos/messages/spares.h"

#include <malloc.h>

#include "tests/support/suite.h"

START_TEST(a_block_holds_its_bytes_and_comes_again)
{
    for (size_t step = PGS_SHORTEST_SPARE; step <= PGS_MOST_SPARE_BYTES; step += step / 8)
        for (size_t bytes = step; bytes <= step + 1 && pgs_spares_suit(bytes); bytes++) {
            void *block = pgs_spares_alloc(bytes);
            ck_assert_uint_ge(malloc_usable_size(block), bytes);
            ck_assert_uint_le(malloc_usable_size(block), bytes + bytes / 4 + 64 * PGS_KIB);
            pgs_spares_free(block, bytes);
            ck_assert_ptr_eq(pgs_spares_alloc(bytes), block);
            pgs_spares_free(block, bytes);
        }
    pgs_spares_free(pgs_spares_alloc(PGS_MOST_SPARE_BYTES), PGS_MOST_SPARE_BYTES);
    pgs_spares_drop_all();
}
END_TEST

static void burst(size_t bytes)
{
    void *blocks[100];
    for (size_t i = 0; i < PGS_COUNT_OF(blocks); i++)
        ck_assert_ptr_nonnull(blocks[i] = pgs_spares_alloc(bytes));
    for (size_t i = 0; i < PGS_COUNT_OF(blocks); i++)
        pgs_spares_free(blocks[i], bytes);
}

START_TEST(little_is_kept_and_old_sizes_give_way)
{
    burst(PGS_MIB);
    ck_assert_uint_eq(pgs_spares_kept_bytes(), PGS_MOST_SPARE_BYTES);
    burst(5 * PGS_MIB);
    ck_assert_uint_eq(pgs_spares_kept_bytes(), 6 * (5 * PGS_MIB));
    pgs_spares_drop_all();
    ck_assert_uint_eq(pgs_spares_kept_bytes(), 0);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("spares");
    TCase *tests = test_case(suite, "blocks");
    tcase_add_test(tests, a_block_holds_its_bytes_and_comes_again);
    tcase_add_test(tests, little_is_kept_and_old_sizes_give_way);
    return test_run(suite);
}
