/* What a process owns stays its own: descriptors, floating-point modes, stacks, signals and errno.
 * process.sh picks a case with CK_RUN_CASE. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pg.h"
#include "tests/shim/mpi/call.h"

#define WORLD MPI_COMM_WORLD
#define COUNT 70001 /* enough for every algorithm */
#define MOST_FDS 256

static MPI_Comm new_comm(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    return comm;
}

/* Every collective on a new communicator: small and large, with holes, and in shared memory. */
static void use_everything(void)
{
    MPI_Comm comm = new_comm();
    for (int i = 0; i < 4 * PGS_COLLS; i++) {
        struct call call = call_of(i / 4, comm, i % 4 ? 3000 * SHAPE_MULTIPLE : 3);
        if (i % 4 == 2)
            call.send_shape = call.recv_shape = SHAPE_VECTOR;
        if (i % 4 == 3)
            call.send_memory = call.recv_memory = &mpi_memory;
        call_check(&call);
    }
    MPI_Comm_free(&comm);
}

/* The descriptors that pgshim keeps: its heap's, and those of files with "pgshim" in their names.
 */
static int find_descriptors(int *fds)
{
    int count = 0;
    for (int fd = 0; fd < MOST_FDS; fd++) {
        char path[64], target[4096] = "";
        (void)snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
        if (readlink(path, target, sizeof target - 1) > 0 && strrchr(target, '/') &&
            strstr(strrchr(target, '/'), "pgshim"))
            fds[count++] = fd;
    }
    return count;
}

static int reused[MOST_FDS], reused_count;

START_TEST(descriptors_may_be_closed_and_reused)
{
    int output = dup(STDOUT_FILENO);
    close(STDOUT_FILENO);
    use_everything();
    reused_count = find_descriptors(reused);
    ck_assert_int_eq(reused_count, test_rank == 0 ? 3 : 1); /* the heap, the JSON and the trace */
    dup2(output, STDOUT_FILENO);
    for (int i = 0; i < reused_count; i++) {
        ck_assert_int_gt(reused[i], STDERR_FILENO);
        ck_assert_int_eq(fcntl(reused[i], F_GETFD), FD_CLOEXEC);
        ck_assert_int_eq(dup2(memfd_create("mine", 0), reused[i]), reused[i]);
        ck_assert_int_eq(write(reused[i], "mine", 4), 4);
    }
    ck_assert_int_eq(chdir("/"), 0);
    mpi_memory.release(mpi_memory.allocate(5 * PGS_MIB));
    use_everything();
}
END_TEST

static void check_reused_descriptors(void)
{
    for (int i = 0; i < reused_count; i++) {
        char text[8] = "";
        ck_assert_int_eq(pread(reused[i], text, sizeof text - 1, 0), 4);
        ck_assert_str_eq(text, "mine");
    }
}

/* Of the bits of a float: a denormal, a NaN, a sum that overflows, and one that must be rounded. */
static const struct {
    uint32_t in[2], min, max, sum;
} floats[] = {
    {{5, 6}, 5, 6, 11},
    {{0x80000009, 6}, 0x80000009, 6, 0x80000003},
    {{0x3f800000, 0x7fc00000}, 0x7fc00000, 0x7fc00000, 0x7fc00000},
    {{0x7f7fffff, 0x7f7fffff}, 0x7f7fffff, 0x7f7fffff, 0x7f800000},
    {{0x3f800000, 0x30000000}, 0x30000000, 0x3f800000, 0x3f800000},
};

static void reduce_floats(MPI_Comm comm, uint32_t mine, MPI_Op op, uint32_t expected)
{
    static uint32_t in[COUNT], out[COUNT];
    for (int count = 1; count <= COUNT; count += COUNT - 1) {
        for (int i = 0; i < count; i++)
            in[i] = mine;
        ASSERT_PATH("MPI_Allreduce", "shm", NULL,
                    MPI_Allreduce(in, out, count, MPI_FLOAT, op, comm));
        for (int i = 0; i < count; i++)
            ck_assert_uint_eq(out[i], expected);
    }
}

/* Rank 0 rounds upwards and flushes denormals. Both ranks trap. Rank 1 comes late, so that rank 0
 * also looks at the clock. */
START_TEST(floating_point_modes_neither_matter_nor_change)
{
    ck_assert_int_eq(test_size, 2);
    MPI_Comm comm = new_comm();
    fenv_t before, after;
    fesetenv(FE_DFL_ENV);
    fesetround(test_rank == 0 ? FE_UPWARD : FE_TONEAREST);
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW);
    fegetenv(&before);
#ifdef __x86_64__
    before.__mxcsr |= test_rank == 0 ? 0x8040 : 0;
    fesetenv(&before);
#endif
    for (size_t i = 0; i < PGS_COUNT_OF(floats); i++) {
        usleep(test_rank * 10000);
        reduce_floats(comm, floats[i].in[test_rank], MPI_MIN, floats[i].min);
        reduce_floats(comm, floats[i].in[test_rank], MPI_MAX, floats[i].max);
        reduce_floats(comm, floats[i].in[test_rank], MPI_SUM, floats[i].sum);
    }
    ck_assert_int_eq(fetestexcept(FE_ALL_EXCEPT), 0);
    fegetenv(&after);
#ifdef __x86_64__
    ck_assert(after.__mxcsr == before.__mxcsr && after.__control_word == before.__control_word);
#endif
    fesetenv(FE_DFL_ENV);
    MPI_Comm_free(&comm);
}
END_TEST

/* How much of its stack a function has written. */
static size_t stack_used_by(void *(*function)(void *), void *argument)
{
    const size_t bytes = PGS_MIB;
    char *stack = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, memset(stack, 0x5a, bytes), bytes);
    ck_assert_int_eq(pthread_create(&thread, &attributes, function, argument), 0);
    pthread_join(thread, NULL);
    size_t untouched = 0;
    while (stack[untouched] == 0x5a)
        untouched++;
    munmap(stack, bytes);
    return bytes - untouched;
}

static void *do_nothing(void *unused)
{
    return unused;
}

/* What the host would need much stack to make. */
struct handles {
    MPI_Comm comm;
    MPI_Datatype holes;
    int *shared;
};

/* Sets up the communicator, and takes the deepest paths. */
static void *communicate(void *argument)
{
    static int in[2 * COUNT], out[2 * COUNT];
    const struct handles *with = argument;
    MPI_Barrier(with->comm);
    for (int count = 1; count <= COUNT; count += COUNT - 1) {
        MPI_Bcast(in, count, MPI_INT, 0, with->comm);
        MPI_Allreduce(in, out, count, MPI_INT, MPI_SUM, with->comm);
        MPI_Allreduce(MPI_IN_PLACE, with->shared, count, MPI_INT, MPI_BOR, with->comm);
        MPI_Alltoall(in, count / 200 + 1, with->holes, out, count / 200 + 1, with->holes,
                     with->comm);
    }
    return NULL;
}

static MPI_Datatype type_with_holes(void)
{
    MPI_Datatype holes;
    MPI_Type_vector(50, 1, 2, MPI_INT, &holes);
    MPI_Type_commit(&holes);
    return holes;
}

START_TEST(a_small_stack_is_enough)
{
    ck_assert_int_eq(test_size, 2);
    struct handles with = {new_comm(), type_with_holes(), mpi_memory.allocate(COUNT * sizeof(int))};
    size_t used = stack_used_by(communicate, &with) - stack_used_by(do_nothing, NULL);
    ck_assert_uint_eq(test_count(NULL, "shm", NULL), 9);
    mpi_memory.release(with.shared);
    MPI_Type_free(&with.holes);
    MPI_Comm_free(&with.comm);
    printf("%zu bytes of stack\n", used);
    ck_assert_uint_lt(used, 32 * PGS_KIB);
}
END_TEST

static void ignore_signal(int number)
{
    (void)number;
}

#define KEEPS_ERRNO(statement)         \
    do {                               \
        errno = EDOM;                  \
        statement;                     \
        ck_assert_int_eq(errno, EDOM); \
    } while (0)

/* From the set-up on, and also when a signal cuts a nap short or a peer's heap cannot be mapped. */
START_TEST(errno_keeps_its_value)
{
    MPI_Comm comm = new_comm();
    MPI_Datatype holes = type_with_holes();
    int *memory, fds[MOST_FDS];
    KEEPS_ERRNO(memory = mpi_memory.allocate(COUNT * sizeof *memory));
    if (test_rank == 0 && find_descriptors(fds) == 1)
        close(fds[0]);
    KEEPS_ERRNO(MPI_Barrier(comm));
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore_signal}, NULL);
    if (test_rank == 0)
        usleep(100000);
    else
        ualarm(300, 300);
    KEEPS_ERRNO(MPI_Bcast(memory, 1, holes, 0, comm));
    ualarm(0, 0);
    KEEPS_ERRNO(MPI_Bcast(memory, COUNT, MPI_INT, 0, comm));
    KEEPS_ERRNO(MPI_Allreduce(MPI_IN_PLACE, memory, COUNT, MPI_INT, MPI_BOR, comm));
    KEEPS_ERRNO(mpi_memory.release(memory));
    KEEPS_ERRNO(mpi_memory.release(mpi_memory.allocate(PGS_MIB)));
    ck_assert_uint_eq(test_count(NULL, "shm", NULL), 4);
    ck_assert_uint_eq(test_count(NULL, "shm", "direct"), 0);
    MPI_Type_free(&holes);
    MPI_Comm_free(&comm);
}
END_TEST

/* The signals that the thread of this name blocks; 0 if there is no such thread. */
static uint64_t blocked_by(const char *name)
{
    uint64_t blocked = 0;
    glob_t threads;
    ck_assert_int_eq(glob("/proc/self/task/*/status", 0, NULL, &threads), 0);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        char status[8192] = "";
        int fd = open(threads.gl_pathv[i], O_RDONLY);
        if (read(fd, status, sizeof status - 1) > 0 && strstr(status, name) == strchr(status, '\t'))
            blocked = strtoull(strstr(status, "SigBlk:") + strlen("SigBlk:"), NULL, 16);
        close(fd);
    }
    globfree(&threads);
    return blocked;
}

START_TEST(the_progress_thread_takes_no_signal)
{
    const uint64_t catchable = 0x7fffffff & ~(1U << (SIGKILL - 1) | 1U << (SIGSTOP - 1));
    sigset_t mine;
    ck_assert_int_eq(((__typeof__(&pg_init))dlsym(RTLD_DEFAULT, "pg_init"))(), PG_OK);
    ck_assert_uint_eq(blocked_by("\tpgshim") & catchable, catchable);
    pthread_sigmask(SIG_SETMASK, NULL, &mine);
    ck_assert(!sigismember(&mine, SIGUSR1));
}
END_TEST

/* Rank 0 then prints its report into a pipe that no one reads. */
START_TEST(a_report_raises_no_signal)
{
    int ends[2];
    MPI_Barrier(WORLD);
    ck_assert(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
    ck_assert_int_eq(pipe(ends), 0);
    close(ends[0]);
    dup2(ends[1], STDERR_FILENO);
}
END_TEST

/* For comparing a run with and without pgshim. */
static void print_state(const char *when)
{
    sigset_t blocked;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    printf("%s: rounding %d, traps %#x, flags %#x, stdin %s, signals ", when, fegetround(),
           fegetexcept(), fetestexcept(FE_ALL_EXCEPT),
           fcntl(STDIN_FILENO, F_GETFD) < 0 ? "closed" : "open");
    for (int number = 1; number <= SIGRTMAX; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        int kind = action.sa_handler == SIG_DFL ? 0 : action.sa_handler == SIG_IGN ? 1 : 2;
        putchar("dihDIH"[kind + 3 * (sigismember(&blocked, number) == 1)]);
    }
    putchar('\n');
}

static int print_states(void)
{
    fesetround(FE_DOWNWARD);
    MPI_Init(NULL, NULL);
    test_mpi_join();
    if (test_rank == 0)
        print_state("after MPI_Init");
    use_everything();
    feclearexcept(FE_ALL_EXCEPT);
    MPI_Finalize();
    if (test_rank == 0)
        print_state("after MPI_Finalize");
    return 0;
}

static Suite *make_suite(void)
{
    Suite *suite = suite_create("process");
    tcase_add_test(test_case(suite, "descriptors"), descriptors_may_be_closed_and_reused);
    tcase_add_test(test_case(suite, "floats"), floating_point_modes_neither_matter_nor_change);
    tcase_add_test(test_case(suite, "stack"), a_small_stack_is_enough);
    tcase_add_test(test_case(suite, "errno"), errno_keeps_its_value);
    tcase_add_test(test_case(suite, "thread"), the_progress_thread_takes_no_signal);
    tcase_add_test(test_case(suite, "pipe"), a_report_raises_no_signal);
    return suite;
}

int main(void)
{
    if (test_option("print-states"))
        return print_states();
    int status = test_mpi_main(make_suite, MPI_THREAD_MULTIPLE);
    check_reused_descriptors();
    return status;
}
