/* The table of the hosts' quirks. */
#include "core/host/quirks.h"

#include "core/host/host.h"
#include "tests/support/suite.h"

START_TEST(a_quirk_ends_with_its_last_version)
{
    pgs_host = (struct pgs_host){.family = PGS_HOST_MPICH, .major = 4};
    ck_assert(pgs_host_has(PGS_QUIRK_IN_PLACE_REDUCE) && !pgs_host_has(PGS_QUIRK_NARROW_SUM));
    pgs_host.major = 5;
    ck_assert(!pgs_host_has(PGS_QUIRK_IN_PLACE_REDUCE) && pgs_host_has(PGS_QUIRK_UNSIGNED_MAX));
    pgs_host = (struct pgs_host){.family = PGS_HOST_OPEN_MPI, .major = 4};
    ck_assert(!pgs_host_has(PGS_QUIRK_IN_PLACE_REDUCE) && pgs_host_has(PGS_QUIRK_NARROW_SUM));
}
END_TEST

START_TEST(a_quirk_begins_with_its_first_release)
{
    pgs_host = (struct pgs_host){.family = PGS_HOST_MPICH, .major = 4, .minor = _i};
    ck_assert(pgs_host_has(PGS_QUIRK_HANDLED_ERROR_IS_SUCCESS) == (_i > 0));
}
END_TEST

START_TEST(an_unknown_host_has_the_quirks_of_every_mpich)
{
    pgs_host = (struct pgs_host){.family = PGS_HOST_OTHER};
    ck_assert(pgs_host_has(PGS_QUIRK_IN_PLACE_REDUCE));
    ck_assert(pgs_host_has(PGS_QUIRK_HANDLED_ERROR_IS_SUCCESS));
    ck_assert(!pgs_host_has(PGS_QUIRK_PUTS_ARE_DIRECT));
}
END_TEST

START_TEST(every_row_is_filled_in)
{
    ck_assert(pgs_quirks[_i].hosts && pgs_quirks[_i].symptom && pgs_quirks[_i].test);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("quirks");
    TCase *table = test_case(suite, "table");
    tcase_add_test(table, a_quirk_ends_with_its_last_version);
    tcase_add_loop_test(table, a_quirk_begins_with_its_first_release, 0, 4);
    tcase_add_test(table, an_unknown_host_has_the_quirks_of_every_mpich);
    tcase_add_loop_test(table, every_row_is_filled_in, 0, PGS_QUIRKS);
    return test_run(suite);
}
