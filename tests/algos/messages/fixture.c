/* What surrounds each test of the program `semantics`. */
#include <stdio.h>

#include "tests/algos/messages/semantics.h"

MPI_Comm pair;
int me, peer, world_peer;
bool sender;

static struct tally tally;
static bool other_paths;
static struct recorded recorded;

static void begin_test(void)
{
    MPI_Comm_split(MPI_COMM_WORLD, test_rank / 2, -test_rank, &pair);
    MPI_Comm_rank(pair, &me);
    peer = 1 - me;
    world_peer = test_rank ^ 1;
    sender = me == 0;
    other_paths = false;
    tally = tally_now();
}

static void end_test(void)
{
    test_context("checking the path of the test's messages");
    assert_some_on_path(tally);
    if (!other_paths)
        assert_none_elsewhere(tally);
    ck_assert_int_eq(take_recorded().calls, 0);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_free(&pair);
}

TCase *message_case(Suite *suite, const char *name)
{
    TCase *added = test_case(suite, name);
    tcase_add_checked_fixture(added, begin_test, end_test);
    return added;
}

void allow_other_paths(void)
{
    other_paths = true;
}

MPI_Comm host_pair(void)
{
    MPI_Comm comm;
    MPI_Request request;
    MPI_Comm_idup(pair, &comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    allow_other_paths();
    return comm;
}

bool host_fails(enum hosts hosts, const char *why)
{
#ifdef OPEN_MPI
    const enum hosts host = OPEN_MPI_HOST;
#else
    const enum hosts host = MPICH_HOST;
#endif
    static const char *last;
    if (!(hosts & host) || !test_option("on-host"))
        return false;
    if (test_rank == 0 && why != last)
        printf("left out of %s, since the host %s\n", tcase_name(), why);
    last = why;
    return true;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature */
static void record_error(MPI_Comm *comm, int *code, ...)
{
    recorded = (struct recorded){recorded.calls + 1, class_of(*code), *comm};
}

void record_errors(MPI_Comm comm)
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(record_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&handler);
}

struct recorded take_recorded(void)
{
    struct recorded taken = recorded;
    recorded = (struct recorded){0};
    return taken;
}

int class_of(int code)
{
    int class;
    MPI_Error_class(code, &class);
    return class;
}
