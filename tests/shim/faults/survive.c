/* Hard conditions under which pgshim must give right answers or a clean MPI error. survive.sh picks
 * a case with CK_RUN_CASE. */
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/shim/faults/inject.h"
#include "tests/shim/mpi/call.h"

#define WORLD MPI_COMM_WORLD

/* Every collective, small and large, on a new communicator. */
static void use_new_comm(const char *path, const struct memory *memory)
{
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    for (int i = 0; i < 2 * PGS_COLLS; i++) {
        struct call call = call_of(i / 2, comm, i % 2 ? 50000 : 3);
        call.path = path;
        call.send_memory = call.recv_memory = memory;
        call_check(&call);
    }
    MPI_Comm_free(&comm);
}

START_TEST(works)
{
    use_new_comm(expected_path(PGS_BCAST), &heap_memory);
    use_new_comm(expected_path(PGS_BCAST), &mpi_memory);
}
END_TEST

/* Sets up a communicator and uses it once with a fault armed on one rank; returns whether it
 * struck. The rank may refuse the call for lack of memory, but then it has not begun, and can try
 * again. */
static bool try_with_fault(struct call call, int victim, int skipped)
{
    if (test_rank == victim)
        inject_arm(skipped, test_option("kill") != NULL);
    MPI_Comm_dup(WORLD, &call.comm);
    MPI_Comm_set_errhandler(call.comm, MPI_ERRORS_RETURN);
    call.path = NULL;
    int code = call_try(&call), class;
    int struck = inject_disarm() && test_rank == victim;
    if (code != MPI_SUCCESS) {
        MPI_Error_class(code, &class);
        ck_assert(struck && class == MPI_ERR_NO_MEM);
        call_check(&call);
    }
    MPI_Comm_free(&call.comm);
    MPI_Allreduce(MPI_IN_PLACE, &struck, 1, MPI_INT, MPI_LOR, WORLD);
    return struck;
}

START_TEST(any_one_request_may_fail)
{
    struct call call = call_of(_i == 0 ? PGS_ALLREDUCE : PGS_ALLGATHER, WORLD, 60000);
    if (_i == 1)
        call.send_shape = call.recv_shape = SHAPE_VECTOR;
    if (_i == 2)
        call.send_memory = call.recv_memory = &mpi_memory;
    MPI_Barrier(WORLD);
    for (int victim = 0; victim < test_size; victim++) {
        int skipped = 0;
        while (try_with_fault(call, victim, skipped))
            skipped++;
        ck_assert_int_gt(skipped, 10);
    }
    use_new_comm("shm", &heap_memory);
}
END_TEST

/* The first request is for the message, and the second for its pieces. The progress thread, whose
 * requests do not fail, may get there first. Nothing is received meanwhile, since its memory would
 * serve the next message. */
START_TEST(an_early_message_waits_for_memory)
{
    static char sent[60000], received[sizeof sent];
    static MPI_Request requests[100];
    size_t turns = 0;
    memset(sent, 1, sizeof sent);
    for (bool struck = false; !struck; turns++) {
        ck_assert_uint_lt(turns, PGS_COUNT_OF(requests));
        MPI_Isend(sent, sizeof sent, MPI_BYTE, test_rank, 0, WORLD, &requests[turns]);
        inject_arm((int)test_number("skipped", 0), false);
        for (int found, polls = 0; polls < 4; polls++)
            MPI_Iprobe(test_rank, 1, WORLD, &found, MPI_STATUS_IGNORE);
        struck = inject_disarm();
    }
    for (size_t turn = 0; turn < turns; turn++) {
        memset(received, 0, sizeof received);
        MPI_Recv(received, sizeof received, MPI_BYTE, test_rank, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&requests[turn], MPI_STATUS_IGNORE);
        ck_assert_mem_eq(received, sent, sizeof sent);
    }
}
END_TEST

/* No rank gets its copy, so none may wait for its receive. The first exchange fills the pool of
 * requests, and leaves no spare memory. */
START_TEST(an_exchange_without_memory_for_its_copy_fails)
{
    static char data[1 << 20], room[sizeof data];
    const int peer = test_rank ^ 1, bytes = sizeof data;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Sendrecv(data, bytes, MPI_BYTE, peer, 0, room, bytes, MPI_BYTE, peer, 0, WORLD,
                 MPI_STATUS_IGNORE);
    for (int turn = 1; turn < 3; turn++) {
        int class;
        if (turn == 1)
            inject_arm(0, false);
        MPI_Error_class(
            MPI_Sendrecv_replace(data, bytes, MPI_BYTE, peer, 0, peer, 0, WORLD, MPI_STATUS_IGNORE),
            &class);
        inject_disarm();
        ck_assert_int_eq(class, turn == 1 ? MPI_ERR_NO_MEM : MPI_SUCCESS);
    }
}
END_TEST

START_TEST(killed_during_set_up)
{
    ck_assert(test_option("kill"));
    try_with_fault(call_of(PGS_ALLGATHER, WORLD, 60000), 0, (int)test_number("kill", 0));
}
END_TEST

START_TEST(a_tight_limit_leaves_the_call_to_the_host)
{
    const int resource = _i == 0 ? RLIMIT_NOFILE : RLIMIT_FSIZE;
    struct rlimit usual;
    getrlimit(resource, &usual);
    /* The host needs descriptors of its own when ranks first talk. */
    int pair[2] = {0}, *all = test_alloc(sizeof pair * test_size);
    PMPI_Allgather(pair, 2, MPI_INT, all, 2, MPI_INT, WORLD);
    free(all);
    if (test_rank == 0)
        setrlimit(resource, &(struct rlimit){_i == 0 ? 3 : 1 << 16, usual.rlim_max});
    struct call call = call_of(PGS_ALLREDUCE, WORLD, 8);
    MPI_Comm_dup(WORLD, &call.comm);
    call.path = "host";
    call.recv_memory = &mpi_memory;
    call_check(&call);
    MPI_Comm_free(&call.comm);
    setrlimit(resource, &usual);
    use_new_comm("shm", &heap_memory);
}
END_TEST

START_TEST(forbidden_copies_fall_back_to_a_pipeline)
{
    static const enum pgs_coll colls[] = {PGS_ALLTOALL, PGS_ALLTOALLV, PGS_ALLTOALLW};
    struct call call = call_of(colls[_i], WORLD, 100000);
    const int before = inject_copies;
    MPI_Comm_dup(WORLD, &call.comm);
    if (test_rank == test_size - 1)
        inject_forbid_copies();
    for (int i = 0; i < 2; i++) {
        call.detail = "stream";
        call_check(&call);
    }
    ck_assert(test_rank < test_size - 1 || inject_copies == before + 1);
    MPI_Comm_free(&call.comm);
    call = call_of(colls[_i], WORLD, 100000);
    call.later = &(MPI_Request){MPI_REQUEST_NULL};
    call_check(&call);
    use_new_comm("shm", &heap_memory);
}
END_TEST

/* The receiver comes ever later, until the root is sure to be waiting. */
START_TEST(a_root_that_only_waits_copies_too)
{
    int copies = 1;
    for (int delay = 1000; copies > 0 && delay < 1000000; delay *= 2) {
        struct call call = call_of(PGS_BCAST, WORLD, 100000);
        call.later = &(MPI_Request){MPI_REQUEST_NULL};
        if (test_rank != call.root)
            usleep(delay);
        inject_copies = 0;
        call_check(&call);
        MPI_Allreduce(&(int){inject_copies}, &copies, 1, MPI_INT, MPI_SUM, WORLD);
    }
    ck_assert_int_eq(copies, 0);
}
END_TEST

START_TEST(ranks_that_exchange_send_pieces)
{
    struct call call = call_of(PGS_ALLTOALL, WORLD, 100000);
    call.later = &(MPI_Request){MPI_REQUEST_NULL};
    inject_copies = 0;
    call_check(&call);
    ck_assert_int_eq(inject_copies, 0);
}
END_TEST

static void expect_clean_exit(pid_t child)
{
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
}

START_TEST(a_forked_child_leaves_its_parent_alone)
{
    char *kept = memset(mpi_memory.allocate(1 << 20), 5, 1 << 20);
    for (int round = 0; round < 3; round++) {
        struct call call = call_of(PGS_ALLREDUCE, WORLD, 50000);
        call_check(&call);
        ck_assert_int_eq(fflush(NULL), 0);
        pid_t child = fork();
        if (child == 0 && round == 0)
            execlp("true", "true", NULL);
        if (child == 0)
            exit(kept[12345] != 5);
        expect_clean_exit(child);
        use_new_comm("shm", &mpi_memory);
    }
    ck_assert_int_eq(kept[12345], 5);
    mpi_memory.release(kept);
}
END_TEST

static volatile sig_atomic_t signals;

static void count_signal(int number)
{
    (void)number;
    signals++;
}

START_TEST(signals_interrupt_nothing)
{
    const struct itimerval often = {{0, 200}, {0, 200}}, never = {0};
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_signal}, NULL);
    setitimer(ITIMER_REAL, &often, NULL);
    for (int late = 0; late < 2; late++) {
        /* Long enough for the others to fall asleep. */
        for (int64_t end = pgs_now() + 80000000; test_rank == late && pgs_now() < end;)
            pause();
        struct call call = call_of(PGS_ALLREDUCE, WORLD, 3);
        call_check(&call);
        use_new_comm("shm", late ? &mpi_memory : &heap_memory);
    }
    setitimer(ITIMER_REAL, &never, NULL);
    ck_assert_int_gt(signals, 100);
}
END_TEST

static void check_private(const char *path)
{
    const uid_t nobody = 65534;
    struct stat status;
    ck_assert_int_eq(stat(path, &status), 0);
    ck_assert_int_eq(status.st_mode & 0777, 0600);
    /* Only root can turn into another user. */
    pid_t child = fork();
    if (child == 0)
        _exit(getuid() == 0 && setuid(nobody) == 0 && open(path, O_RDONLY) >= 0);
    expect_clean_exit(child);
}

START_TEST(shared_memory_is_private)
{
    void *memory = mpi_memory.allocate(1 << 20);
    char pattern[64];
    glob_t paths;
    int found = 0;
    MPI_Barrier(WORLD);
    (void)snprintf(pattern, sizeof pattern, "/proc/%d/fd/*", getpid());
    ck_assert_int_eq(glob(pattern, 0, NULL, &paths), 0);
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        char target[64] = "";
        if (readlink(paths.gl_pathv[i], target, sizeof target - 1) > 0 &&
            strstr(target, "memfd:pgshim")) {
            check_private(paths.gl_pathv[i]);
            found++;
        }
    }
    /* The heap's; a communicator's memory has no name left at all. */
    ck_assert_int_eq(found, 1);
    globfree(&paths);
    mpi_memory.release(memory);
}
END_TEST

static Suite *make_suite(void)
{
    Suite *suite = suite_create("survive");
    tcase_add_test(test_case(suite, "works"), works);
    tcase_add_loop_test(test_case(suite, "requests"), any_one_request_may_fail, 0, 3);
    tcase_add_test(test_case(suite, "early"), an_early_message_waits_for_memory);
    tcase_add_test(test_case(suite, "exchange"), an_exchange_without_memory_for_its_copy_fails);
    tcase_add_test(test_case(suite, "kill"), killed_during_set_up);
    tcase_add_loop_test(test_case(suite, "limits"), a_tight_limit_leaves_the_call_to_the_host, 0,
                        2);
    tcase_add_loop_test(test_case(suite, "copies"), forbidden_copies_fall_back_to_a_pipeline, 0, 3);
    TCase *pieces = test_case(suite, "pieces");
    tcase_add_test(pieces, a_root_that_only_waits_copies_too);
    tcase_add_test(pieces, ranks_that_exchange_send_pieces);
    tcase_add_test(test_case(suite, "fork"), a_forked_child_leaves_its_parent_alone);
    tcase_add_test(test_case(suite, "signals"), signals_interrupt_nothing);
    tcase_add_test(test_case(suite, "private"), shared_memory_is_private);
    return suite;
}

int main(void)
{
    return test_mpi_main(make_suite, MPI_THREAD_SINGLE);
}
