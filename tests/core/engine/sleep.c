/* Rank 0 waits long for rank 1, through each door. It must sleep, and be woken by its peer. */
#include <stdio.h>
#include <unistd.h>

#include "core/engine/doorbell.h"
#include "tests/shim/pg/support.h"

#define DELAY 0.6 /* seconds */

static int token;

static void mpi_barrier(void)
{
    ASSERT_PATH("MPI_Barrier", "shm", NULL, MPI_Barrier(MPI_COMM_WORLD));
}

static void blocking(void)
{
    OK(pg_barrier(pg_world(), NULL));
}

static void with_a_handle(void)
{
    pg_work *work;
    OK(pg_barrier(pg_world(), &work));
    finish(work);
}

static void in_slices(void)
{
    pg_work *work;
    OK(pg_barrier(pg_world(), &work));
    while (pg_work_wait_for(work, 0.01) == PG_ERR_TIMEOUT)
        continue;
    finish(work);
}

static void on_the_thread(void)
{
    pg_work *work;
    OK(pg_barrier(pg_world(), &work));
    if (test_rank == 0)
        sleep_for(DELAY);
    finish(work);
}

static void message(void)
{
    OK(test_rank ? pg_send(pg_world(), &token, 1, PG_INT32, 0, 0)
                 : pg_recv(pg_world(), &token, 1, PG_INT32, 1, 0, NULL));
}

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* The bound tells sleeping from spinning, with room for a slow machine. */
static void expect_sleep(void (*call)(void))
{
    meet();
    double cpu = cpu_seconds(), began = MPI_Wtime();
    if (test_rank == 1)
        sleep_for(DELAY);
    call();
    double share = (cpu_seconds() - cpu) / (MPI_Wtime() - began);
    ck_assert_msg(test_rank != 0 || share < 0.35, "the wait took %.0f%% of a core", 100 * share);
}

static void (*const calls[])(void) = {mpi_barrier, blocking,      with_a_handle,
                                      in_slices,   on_the_thread, message};

START_TEST(a_long_wait_sleeps)
{
    test_context("call %d", _i);
    expect_sleep(calls[_i]);
}
END_TEST

/* The node's doorbell is pgshim's only shared file of one page. */
static const struct pgs_doorbell *find_doorbell(void)
{
    struct mapping {
        unsigned long start, end, inode;
    } all[64];
    size_t count = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    ck_assert(maps);
    for (char line[1024]; fgets(line, sizeof line, maps) && count < PGS_COUNT_OF(all);)
        count += strstr(line, "memfd:pgshim") &&
                 sscanf(line, "%lx-%lx %*s %*s %*s %lu", &all[count].start, &all[count].end,
                        &all[count].inode) == 3;
    (void)fclose(maps);
    for (size_t i = 0; i < count; i++) {
        unsigned long bytes = 0;
        for (size_t j = 0; j < count; j++)
            bytes += all[j].inode == all[i].inode ? all[j].end - all[j].start : 0;
        if (bytes == (unsigned long)getpagesize())
            return (const struct pgs_doorbell *)all[i].start;
    }
    ck_abort_msg("there is no doorbell");
}

static void expect_ring(uint32_t bell, void (*call)(void))
{
    const struct pgs_doorbell *doorbell = find_doorbell();
    while (!(doorbell->listeners & bell))
        sleep_for(0.001);
    uint32_t rings = doorbell->rings;
    call();
    ck_assert_uint_ne(doorbell->rings, rings);
}

START_TEST(the_awaited_rank_rings)
{
    meet();
    if (test_rank == 1)
        expect_ring(1U << test_rank, mpi_barrier);
    else
        mpi_barrier();
}
END_TEST

START_TEST(a_sender_rings_its_receiver)
{
    meet();
    if (test_rank == 1)
        expect_ring(1U << 0, message);
    else
        message();
}
END_TEST

static MPI_Win window;

static void add_one(void)
{
    int one = 1, before;
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
    MPI_Fetch_and_op(&one, &before, MPI_INT, 0, 0, MPI_SUM, window);
    MPI_Win_unlock(0, window);
}

START_TEST(a_rank_with_a_window_sleeps_until_it_is_needed)
{
    _Alignas(16) int counter = 0;
    MPI_Win_create(&counter, sizeof counter, sizeof counter, MPI_INFO_NULL, MPI_COMM_WORLD,
                   &window);
    expect_sleep(mpi_barrier);
    if (test_rank == 1)
        expect_ring(PGS_BELL_HOST, add_one);
    mpi_barrier();
    MPI_Win_free(&window);
    ck_assert_int_eq(counter, test_rank == 0);
}
END_TEST

static MPI_Comm hosts;

static void send_through_host(void)
{
    ASSERT_PATH("MPI_Ssend", "host", NULL, MPI_Ssend(&token, 1, MPI_INT, 0, 0, hosts));
}

START_TEST(a_rank_sleeps_until_a_message_of_the_host_needs_it)
{
    MPI_Request request;
    MPI_Comm_idup(MPI_COMM_WORLD, &hosts, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (test_rank == 0)
        MPI_Irecv(&token, 1, MPI_INT, 1, 0, hosts, &request);
    expect_sleep(mpi_barrier);
    if (test_rank == 1)
        expect_ring(PGS_BELL_HOST, send_through_host);
    mpi_barrier();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_free(&hosts);
}
END_TEST

static int vigils_in_call;

static int own_vigils(void)
{
    return ((const struct pgs_vigil *)(find_doorbell() + 1))[test_rank].count;
}

/* NOLINTBEGIN(readability-non-const-parameter): MPI fixes the signatures */
static void look_from_window(MPI_Win *win, int *code, ...)
{
    (void)win, (void)code;
    vigils_in_call = own_vigils();
}

static void look_from_comm(MPI_Comm *comm, int *code, ...)
{
    (void)comm, (void)code;
    vigils_in_call = own_vigils();
}
/* NOLINTEND(readability-non-const-parameter) */

#define EXPECT_VIGILS(count, call)               \
    do {                                         \
        vigils_in_call = -1;                     \
        call;                                    \
        ck_assert_int_eq(vigils_in_call, count); \
        ck_assert_int_eq(own_vigils(), 0);       \
    } while (0)

/* Each call fails, so that its handler can look from inside. The short ones come first. */
START_TEST(only_a_long_transfer_of_the_host_keeps_a_vigil)
{
    const int count = _i ? 1 << 20 : 1, nobody = test_size;
    _Alignas(16) int counter = 0;
    MPI_Errhandler of_window, of_comm;
    MPI_Win_create(&counter, sizeof counter, sizeof counter, MPI_INFO_NULL, MPI_COMM_WORLD,
                   &window);
    MPI_Comm_dup(MPI_COMM_WORLD, &hosts);
    MPI_Win_create_errhandler(look_from_window, &of_window);
    MPI_Comm_create_errhandler(look_from_comm, &of_comm);
    MPI_Win_set_errhandler(window, of_window);
    MPI_Comm_set_errhandler(hosts, of_comm);
    EXPECT_VIGILS(_i, MPI_Send(&token, count, MPI_INT, nobody, 0, hosts));
    EXPECT_VIGILS(_i, MPI_Put(&token, count, MPI_INT, nobody, 0, count, MPI_INT, window));
    EXPECT_VIGILS(_i, MPI_Win_flush(0, window));
    MPI_Comm_free(&hosts);
    MPI_Win_free(&window);
    MPI_Errhandler_free(&of_window);
    MPI_Errhandler_free(&of_comm);
}
END_TEST

static Suite *make_suite(void)
{
    Suite *suite = suite_create("sleep");
    TCase *waits = test_case(suite, "waits");
    tcase_add_test(waits, the_awaited_rank_rings);
    tcase_add_test(waits, a_sender_rings_its_receiver);
    tcase_add_loop_test(waits, a_long_wait_sleeps, 0, PGS_COUNT_OF(calls));
    tcase_add_test(waits, a_rank_sleeps_until_a_message_of_the_host_needs_it);
    tcase_add_test(waits, a_rank_with_a_window_sleeps_until_it_is_needed);
    tcase_add_loop_test(waits, only_a_long_transfer_of_the_host_keeps_a_vigil, 0, 2);
    return suite;
}

int main(void)
{
    return run_pg_suite(make_suite);
}
