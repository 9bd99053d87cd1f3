/* Communicators that are not plain parts of MPI_COMM_WORLD: intercommunicators, spawned jobs and
 * Sessions. Usage: worlds CASE [COMMAND-TO-SPAWN...] */
#include <stdlib.h>
#include <string.h>

#include "tests/support/mpi_suite.h"

#define ROUNDS 40 /* well past any warm-up */
#define CHILDREN 2

static char **child_command;

static void check_sums(MPI_Comm comm)
{
    int rank = 0;
    int size = 0;
    int inter = 0;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_test_inter(comm, &inter);
    (inter ? MPI_Comm_remote_size : MPI_Comm_size)(comm, &size);
    int *all = test_alloc((size_t)size * sizeof *all);
    for (int round = 0; round < ROUNDS; round++) {
        int mine = rank + round;
        int sum = -1;
        MPI_Allreduce(&mine, &sum, 1, MPI_INT, MPI_SUM, comm);
        ck_assert_int_eq(sum, size * (size - 1) / 2 + size * round);
        MPI_Allgather(&mine, 1, MPI_INT, all, 1, MPI_INT, comm);
        for (int i = 0; i < size; i++)
            ck_assert_int_eq(all[i], i + round);
        MPI_Barrier(comm);
    }
    free(all);
}

static void check_sums_on(const char *path, MPI_Comm comm)
{
    uint64_t before = test_count("MPI_Allreduce", path, NULL);
    check_sums(comm);
    ck_assert_uint_eq(test_count("MPI_Allreduce", path, NULL) - before, ROUNDS);
}

/* MPI_ROOT and MPI_PROC_NULL are roots only on an intercommunicator. */
static void check_across(MPI_Comm inter, bool sends)
{
    int rank = 0;
    MPI_Comm_rank(inter, &rank);
    int value = sends && rank == 0 ? 42 : 0;
    int sender_root = rank == 0 ? MPI_ROOT : MPI_PROC_NULL;
    MPI_Bcast(&value, 1, MPI_INT, sends ? sender_root : 0, inter);
    ck_assert_int_eq(value, sends && rank > 0 ? 0 : 42);
    check_sums_on("host", inter);
}

static void check_merged(MPI_Comm inter, bool high, const char *path)
{
    MPI_Comm merged = MPI_COMM_NULL;
    MPI_Intercomm_merge(inter, high, &merged);
    check_sums_on(path, merged);
    MPI_Comm_free(&merged);
}

START_TEST(an_intercommunicator_goes_to_the_host_and_its_merger_does_not)
{
    bool first = test_rank < 2;
    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm inter = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, first, 0, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, first ? 2 : 0, 7, &inter);
    check_sums_on("shm", half);
    check_across(inter, first);
    check_merged(inter, first, "shm");
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
}
END_TEST

/* Returns whether this is the child. */
static bool meet_family(MPI_Comm *inter)
{
    MPI_Comm_get_parent(inter);
    if (*inter != MPI_COMM_NULL)
        return true;
    MPI_Comm_spawn(child_command[0], child_command + 1, CHILDREN, MPI_INFO_NULL, 0, MPI_COMM_WORLD,
                   inter, MPI_ERRCODES_IGNORE);
    return false;
}

START_TEST(the_host_can_spawn)
{
    MPI_Comm inter = MPI_COMM_NULL;
    meet_family(&inter);
    MPI_Barrier(inter); /* or a child of MPICH 5 may be gone before its parent has connected */
    ck_assert_int_eq(MPI_Comm_disconnect(&inter), MPI_SUCCESS);
}
END_TEST

/* Each job keeps pgshim's path for itself; what spans both goes to the host. */
START_TEST(a_spawned_job_works_with_its_parent)
{
    MPI_Comm inter = MPI_COMM_NULL;
    bool child = meet_family(&inter);
    check_sums_on("shm", MPI_COMM_WORLD);
    check_across(inter, !child);
    check_merged(inter, child, "host");
    MPI_Comm_disconnect(&inter);
}
END_TEST

/* Through the warm-up's votes, and a reduction that pgshim would not simply pass on. */
START_TEST(a_child_without_pgshim_sees_only_the_programs_calls)
{
    MPI_Comm inter = MPI_COMM_NULL, family;
    int size = 0;
    bool child = meet_family(&inter);
    MPI_Intercomm_merge(inter, child, &family);
    MPI_Comm_size(family, &size);
    for (unsigned call = 0; call < 100; call++) {
        unsigned result = 0;
        MPI_Reduce(&call, &result, 1, MPI_UNSIGNED, MPI_SUM, 0, family);
        MPI_Allreduce(&call, &result, 1, MPI_UNSIGNED, MPI_SUM, family);
        ck_assert_uint_eq(result, call * size);
        if (call > 80)
            MPI_Reduce(&call, &result, 1, MPI_UNSIGNED, MPI_MAX, 0, family);
    }
    MPI_Comm_free(&family);
    MPI_Comm_disconnect(&inter);
}
END_TEST

#if HAS_MPI_40
static MPI_Comm open_session(MPI_Session *session)
{
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, session);
    MPI_Group_from_session_pset(*session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "worlds", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    return comm;
}

START_TEST(a_session_works_without_a_world)
{
    MPI_Session session = MPI_SESSION_NULL;
    MPI_Comm comm = open_session(&session);
    check_sums(comm);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
}
END_TEST

START_TEST(a_session_works_before_during_and_after_the_world)
{
    MPI_Session session = MPI_SESSION_NULL;
    MPI_Comm comm = open_session(&session);
    static char attached[1 << 20], message[100000];
    int size;
    check_sums(comm);
    MPI_Buffer_attach(attached, sizeof attached);
    MPI_Init(NULL, NULL);
    check_sums_on("shm", MPI_COMM_WORLD);
    MPI_Comm_rank(MPI_COMM_WORLD, &test_rank);
    ASSERT_PATH("MPI_Bsend", "shm", NULL,
                MPI_Bsend(message, sizeof message, MPI_CHAR, !test_rank, 0, MPI_COMM_WORLD));
    MPI_Recv(message, sizeof message, MPI_CHAR, !test_rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Buffer_detach(&(void *){NULL}, &size);
    check_sums(comm);
    MPI_Finalize();
    check_sums(comm);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
}
END_TEST
#endif

static const TTest *chosen;

static Suite *make_suite(void)
{
    Suite *suite = suite_create("worlds");
    tcase_add_test(test_case(suite, "worlds"), chosen);
    return suite;
}

int main(int argc, char **argv)
{
    const struct {
        const char *name;
        const TTest *test;
        bool in_world;
    } cases[] = {
        {"inter", an_intercommunicator_goes_to_the_host_and_its_merger_does_not, true},
        {"can-spawn", the_host_can_spawn, true},
        {"spawn", a_spawned_job_works_with_its_parent, true},
        {"plain-child", a_child_without_pgshim_sees_only_the_programs_calls, true},
#if HAS_MPI_40
        {"session", a_session_works_without_a_world, false},
        {"session-and-world", a_session_works_before_during_and_after_the_world, false},
#endif
    };
    for (size_t i = 0; argc > 1 && i < PGS_COUNT_OF(cases); i++) {
        if (strcmp(argv[1], cases[i].name) != 0)
            continue;
        chosen = cases[i].test;
        child_command = argv + 2;
        return cases[i].in_world ? test_mpi_main(make_suite, MPI_THREAD_SINGLE)
                                 : test_run(make_suite());
    }
    ck_abort_msg("this build has no such case");
}
