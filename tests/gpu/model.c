/* Link classes and the choice between NCCL and staging, on the machines in machines/. */
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>

#include "gpu/model.h"
#include "tests/support/suite.h"

static enum pgs_link link_on(const char *name, int a, int b)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/tests/gpu/machines/%s.xml", getenv("TEST_SRCDIR"), name);
    struct pgs_machine machine;
    struct pgs_error error;
    ck_assert_msg(pgs_machine_load(&machine, path, &error), "%s", error.text);
    enum pgs_link link = pgs_machine_link(&machine, pgs_pci_id_of(0, 0x10 * (a + 1), 0),
                                          pgs_pci_id_of(0, 0x10 * (b + 1), 0));
    pgs_machine_release(&machine);
    return link;
}

static const struct {
    const char *machine;
    int a, b;
    enum pgs_link link;
} pairs[] = {
    {"nvlink", 0, 1, PGS_LINK_NVLINK},          {"nvlink", 1, 3, PGS_LINK_NVLINK},
    {"nvswitch", 0, 1, PGS_LINK_NVLINK},        {"nvswitch", 0, 2, PGS_LINK_SAME_PACKAGE},
    {"pcie", 0, 1, PGS_LINK_PCIE_SWITCH},       {"pcie", 1, 2, PGS_LINK_SAME_PACKAGE},
    {"pcie", 0, 3, PGS_LINK_ACROSS_PACKAGES},   {"shared", 0, 0, PGS_LINK_SAME_GPU},
    {"shared", 0, 5, PGS_LINK_ACROSS_PACKAGES}, /* hwloc does not see it */
};

START_TEST(pairs_are_classed)
{
    ck_assert_int_eq(link_on(pairs[_i].machine, pairs[_i].a, pairs[_i].b), pairs[_i].link);
    ck_assert_int_eq(link_on(pairs[_i].machine, pairs[_i].b, pairs[_i].a), pairs[_i].link);
}
END_TEST

static bool nccl_for(enum pgs_coll coll, size_t bytes, enum pgs_link link, enum pgs_switch setting)
{
    return pgs_model_choose(coll, bytes, 4, link, setting).nccl;
}

START_TEST(the_choice_follows_link_and_size)
{
    const size_t large = 16 * PGS_MIB;
    ck_assert(!nccl_for(PGS_ALLREDUCE, 8, link_on("nvlink", 0, 3), PGS_SWITCH_AUTO));
    ck_assert(nccl_for(PGS_ALLREDUCE, large, link_on("nvlink", 0, 3), PGS_SWITCH_AUTO));
    ck_assert(nccl_for(PGS_ALLTOALL, large, link_on("nvlink", 0, 3), PGS_SWITCH_AUTO));
    ck_assert(nccl_for(PGS_ALLTOALL, large, link_on("pcie", 0, 1), PGS_SWITCH_AUTO));
    ck_assert(!nccl_for(PGS_ALLTOALL, large, link_on("pcie", 0, 3), PGS_SWITCH_AUTO));
    ck_assert(nccl_for(PGS_ALLREDUCE, large, link_on("pcie", 0, 3), PGS_SWITCH_AUTO));
    ck_assert(!nccl_for(PGS_ALLREDUCE, large, link_on("shared", 0, 0), PGS_SWITCH_AUTO));
}
END_TEST

/* NCCL starts a thread for the call, which takes longer than staging so little. */
START_TEST(a_small_call_does_not_repay_nccls_thread)
{
    ck_assert(!nccl_for(PGS_ALLREDUCE, 64 * PGS_KIB, PGS_LINK_NVLINK, PGS_SWITCH_AUTO));
    ck_assert(nccl_for(PGS_ALLREDUCE, 256 * PGS_KIB, PGS_LINK_NVLINK, PGS_SWITCH_AUTO));
}
END_TEST

START_TEST(the_setting_overrules_all_but_a_shared_gpu)
{
    ck_assert(nccl_for(PGS_ALLTOALL, 8, PGS_LINK_ACROSS_PACKAGES, PGS_SWITCH_ON));
    ck_assert(!nccl_for(PGS_ALLREDUCE, PGS_MIB, PGS_LINK_NVLINK, PGS_SWITCH_OFF));
    ck_assert(!nccl_for(PGS_ALLREDUCE, PGS_MIB, PGS_LINK_SAME_GPU, PGS_SWITCH_ON));
    ck_assert_int_eq(pgs_link_worse(PGS_LINK_ACROSS_NODES, PGS_LINK_SAME_GPU), PGS_LINK_SAME_GPU);
}
END_TEST

START_TEST(the_rounding_mode_changes_no_estimate)
{
    double estimates[2];
    for (int up = 0; up < 2; up++) {
        fesetround(up ? FE_UPWARD : FE_DOWNWARD);
        estimates[up] =
            pgs_model_choose(PGS_ALLREDUCE, 1000003, 3, PGS_LINK_NVLINK, PGS_SWITCH_AUTO).nccl_us;
    }
    fesetround(FE_TONEAREST);
    ck_assert(estimates[0] > 0 && estimates[0] == estimates[1]);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("model");
    TCase *tests = test_case(suite, "model");
    tcase_add_loop_test(tests, pairs_are_classed, 0, PGS_COUNT_OF(pairs));
    tcase_add_test(tests, the_choice_follows_link_and_size);
    tcase_add_test(tests, a_small_call_does_not_repay_nccls_thread);
    tcase_add_test(tests, the_setting_overrules_all_but_a_shared_gpu);
    tcase_add_test(tests, the_rounding_mode_changes_no_estimate);
    return test_run(suite);
}
