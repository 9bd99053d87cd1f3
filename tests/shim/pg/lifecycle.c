/* The ways to start and end the library. Each needs a process of its own, so the argument picks
 * one. The script checks that nothing is printed. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/shim/pg/support.h"

static void expect_closed(void)
{
    pg_work *work;
    int value;
    ck_assert(!pg_is_initialized() && !pg_world() && pg_max_tag() == -1);
    ck_assert(pg_rank(group) == PG_NO_RANK && pg_size(group) == 0);
    RETURNS(PG_ERR_STATE, "pg_init",
            pg_allreduce(group, &value, &value, 1, PG_INT32, PG_SUM, NULL));
    RETURNS(PG_ERR_STATE, "pg_init", pg_irecv(group, &value, 1, PG_INT32, 0, 0, &work));
    RETURNS(PG_ERR_STATE, "pg_init", pg_group_destroy(group));
    RETURNS(PG_ERR_STATE, "pg_init", pg_progress());
}

static void start_and_use(void)
{
    int ranks = 1;
    OK(pg_init());
    group = pg_world();
    OK(pg_allreduce(group, &ranks, &ranks, 1, PG_INT32, PG_SUM, NULL));
    ck_assert(pg_is_initialized() && ranks == pg_size(group));
}

static void pg_owns_mpi(void)
{
    char version[32];
    void *early;
    void *late;
    snprintf(version, sizeof version, "%d.%d.%d", PG_VERSION_MAJOR, PG_VERSION_MINOR,
             PG_VERSION_PATCH);
    ck_assert_str_eq(pg_version(), version);
    ck_assert(strstr(pg_host_version(), "MPI") && pg_host_state() == PG_MPI_NOT_STARTED);
    expect_closed();
    RETURNS(PG_ERR_STATE, "more often", pg_finalize());
    OK(pg_alloc(0, &early));

    start_and_use();
    start_and_use();
    ck_assert(isinf(pg_group_timeout(group)));
    OK(pg_alloc(1 << 20, &late));
    OK(pg_finalize());
    OK(pg_barrier(group, NULL));
    ck_assert(pg_host_state() == PG_MPI_RUNNING);
    OK(pg_finalize());
    ck_assert(pg_host_state() == PG_MPI_ENDED);
    expect_closed();
    RETURNS(PG_ERR_STATE, "a second time", pg_init());
    memset(late, 1, 1 << 20);
    pg_free(early);
    pg_free(late);
}

/* Each of these two can be one rank of a job whose other rank runs the other. */
static void only_pg_init(void)
{
    start_and_use();
    OK(pg_finalize());
}

static void mpi_init_first(void)
{
    MPI_Init(NULL, NULL);
    only_pg_init();
    MPI_Finalize();
}

/* Rank 1 finalizes at once. */
static void last_rank_left(void)
{
    int sent = 7, received = 0;
    pg_work *work;
    start_and_use();
    if (pg_rank(group) == 0) {
        RETURNS(PG_ERR_PEER, "every other rank has finalized",
                pg_recv(group, &received, 1, PG_INT32, PG_ANY_SOURCE, 0, NULL));
        OK(pg_irecv(group, &received, 1, PG_INT32, PG_ANY_SOURCE, 0, &work));
        for (int polls = 0; polls < 30; polls++) {
            usleep(10000);
            OK(pg_progress());
        }
        OK(pg_send(group, &sent, 1, PG_INT32, 0, 0));
        OK(pg_work_wait(work));
        pg_work_free(work);
        ck_assert_int_eq(received, sent);
        OK(pg_irecv(group, &received, 1, PG_INT32, PG_ANY_SOURCE, 0, &work));
        RETURNS(PG_ERR_PEER, "every other rank has finalized", pg_work_wait(work));
        pg_work_free(work);
    }
    OK(pg_finalize());
}

static void send_to_myself(pg_work *work, pg_status status, void *lonely)
{
    static const int value = 7;
    (void)work;
    OK(status);
    OK(pg_send(lonely, &value, 1, PG_INT32, 0, 0));
}

/* Rank 1 finalizes at once. Rank 2 is outside their group, and slow to send. */
static void last_member_waits_for_something_else(void)
{
    enum {
        ROUNDS = 3
    };
    const int sent = 7;
    int received = 0, signal = 0;
    size_t index = 0;
    pg_group *lonely;
    pg_work *works[2];
    start_and_use();
    OK(pg_group_split(group, pg_rank(group) / 2, 0, NULL, &lonely));
    for (int round = 0; round < ROUNDS && pg_rank(group) == 2; round++) {
        OK(pg_recv(group, &signal, 1, PG_INT32, 0, 0, NULL));
        usleep(300000);
        OK(pg_send(group, &sent, 1, PG_INT32, 0, 0));
    }
    for (int round = 0; round < ROUNDS && pg_rank(group) == 0; round++) {
        OK(pg_irecv(lonely, &received, 1, PG_INT32, PG_ANY_SOURCE, 0, &works[0]));
        OK(pg_irecv(group, &signal, 1, PG_INT32, 2, 0, &works[1]));
        OK(pg_send(group, &sent, 1, PG_INT32, 2, 0));
        if (round == 0) {
            OK(pg_work_wait(works[1]));
            send_to_myself(NULL, PG_OK, lonely);
        } else if (round == 1) {
            OK(pg_work_wait_any(works, 2, 60, &index));
            ck_assert_uint_eq(index, 1);
            send_to_myself(NULL, PG_OK, lonely);
        } else {
            OK(pg_work_set_callback(works[1], send_to_myself, lonely));
        }
        OK(pg_work_wait_all(works, 2, 60));
        ck_assert_int_eq(received, sent);
        received = 0;
        pg_work_free(works[0]);
        pg_work_free(works[1]);
    }
    if (pg_rank(group) == 0) {
        OK(pg_irecv(lonely, &received, 1, PG_INT32, PG_ANY_SOURCE, 0, &works[0]));
        OK(pg_irecv(lonely, &signal, 1, PG_INT32, PG_ANY_SOURCE, 1, &works[1]));
        RETURNS(PG_ERR_PEER, "every other rank has finalized",
                pg_work_wait_any(works, 2, 60, &index));
        RETURNS(PG_ERR_PEER, "every other rank has finalized", pg_work_wait(works[1 - index]));
        pg_work_free(works[0]);
        pg_work_free(works[1]);
    }
    OK(pg_finalize());
}

static void last_member_without_threads(void)
{
    MPI_Init(NULL, NULL);
    last_member_waits_for_something_else();
    MPI_Finalize();
}

static void program_owns_mpi(void)
{
    int level;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    for (int round = 0; round < 3; round++) {
        expect_closed();
        start_and_use();
        ck_assert(pg_group_has_progress_thread(group));
        OK(pg_finalize());
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}

/* As when a Python program has not loaded pgshim by the time that mpi4py starts MPI. */
static void mpi_starts_and_ends_unseen(void)
{
    int level;
    int value;
    pg_work *work;
    PMPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    /* The host has this message, and so must have its receive. */
    int rank;
    MPI_Request sent;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Isend(&rank, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &sent);
    start_and_use();
    MPI_Recv(&value, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&sent, MPI_STATUS_IGNORE);
    ck_assert_int_eq(value, 1 - rank);
    OK(pg_irecv(group, &value, 1, PG_INT32, PG_ANY_SOURCE, 0, &work));
    PMPI_Finalize();
    expect_closed();
    RETURNS(PG_ERR_CANCELLED, "destroyed", pg_work_wait(work));
    pg_work_free(work);
    OK(pg_finalize());
}

static bool has_progress_thread(void)
{
    glob_t names;
    bool found = false;
    ck_assert_int_eq(glob("/proc/self/task/*/comm", 0, NULL, &names), 0);
    for (size_t i = 0; i < names.gl_pathc; i++) {
        char name[32] = "";
        FILE *file = fopen(names.gl_pathv[i], "r");
        found |= file && fgets(name, sizeof name, file) && strcmp(name, "pgshim\n") == 0;
        if (file)
            (void)fclose(file);
    }
    globfree(&names);
    return found;
}

static int clean_up(MPI_Comm comm, int keyval, void *pending, void *ran)
{
    (void)comm;
    (void)keyval;
    int ranks = 1, one = 1;
    pg_work *work;
    for (int tries = 0; has_progress_thread(); tries++) { /* a joined thread lingers in /proc */
        ck_assert_msg(tries < 1000, "the progress thread runs inside MPI_Finalize");
        sleep_for(0.001);
    }
    MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    OK(pg_allreduce(group, &ranks, &ranks, 1, PG_INT32, PG_SUM, &work));
    finish(work);
    ck_assert_int_eq(ranks, 4);
    OK(pg_send(group, &one, 1, PG_INT32, 1 - pg_rank(group), 0));
    finish(pending);
    OK(pg_init());
    OK(pg_finalize());
    *(bool *)ran = true;
    return MPI_SUCCESS;
}

/* A callback of MPI_COMM_SELF runs inside MPI_Finalize, here with a receive pending. */
static void clean_up_inside(void (*end)(void))
{
    int keyval, value = 0;
    bool ran = false;
    pg_work *pending;
    start_and_use();
    ck_assert(has_progress_thread());
    OK(pg_irecv(group, &value, 1, PG_INT32, PG_ANY_SOURCE, 0, &pending));
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, clean_up, &keyval, &ran);
    MPI_Comm_set_attr(MPI_COMM_SELF, keyval, pending);
    end();
    ck_assert(ran && value == 1);
    expect_closed();
}

static void end_by_pg(void)
{
    OK(pg_finalize());
}

static void end_by_mpi(void)
{
    MPI_Finalize();
}

static void end_unseen(void)
{
    PMPI_Finalize();
}

static void callback_in_unseen_finalize(void)
{
    clean_up_inside(end_unseen);
}

static void callback_in_pg_finalize(void)
{
    clean_up_inside(end_by_pg);
}

static void callback_in_mpi_finalize(void)
{
    clean_up_inside(end_by_mpi);
}

/* More than a host has communicators; and none finds the message that the first never took. */
static void many_groups(void)
{
    pg_group *made;
    start_and_use();
    int me = pg_rank(group);
    for (int round = 0; round < 2200; round++) {
        OK(pg_group_create(group, &me, 1, NULL, &made));
        OK(pg_group_destroy(made));
    }
    for (int round = 0; round < 40; round++) {
        OK(pg_group_split(group, 0, 0, NULL, &made));
        int peer = 1 - pg_rank(made);
        int received;
        OK(pg_sendrecv(made, &round, 1, peer, 0, &received, 1, peer, PG_ANY_TAG, PG_INT32, NULL));
        ck_assert_int_eq(received, round);
        if (round == 0)
            OK(pg_send(made, &round, 1, PG_INT32, peer, 0));
        OK(pg_group_destroy(made));
    }
    OK(pg_finalize());
}

static void many_live_groups(void)
{
    pg_group *made;
    start_and_use();
    for (int round = 0; round < 600; round++)
        OK(pg_group_split(group, 0, 0, NULL, &made));
    OK(pg_barrier(made, NULL));
    OK(pg_finalize());
}

static void unjoined_work(void)
{
    pg_work *work = NULL;
    start_and_use();
    if (pg_rank(group) == 0)
        OK(pg_broadcast(group, &size, 1, PG_INT32, 1, &work));
    pg_work_free(work);
    OK(pg_finalize());
}

static void timeout_from_setting(void)
{
    start_and_use();
    ck_assert_double_eq(pg_group_timeout(group), 60);
    OK(pg_finalize());
}

static void bad_setting(void)
{
    RETURNS(PG_ERR_INVALID, "PGSHIM_CHUNK", pg_init());
    expect_closed();
}

static void thread_without_threads(void)
{
    MPI_Init(NULL, NULL);
    RETURNS(PG_ERR_INVALID, "MPI_THREAD_MULTIPLE", pg_init());
    expect_closed();
    MPI_Finalize();
}

int main(int argc, char **argv)
{
#define STORY(name) \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } stories[] = {STORY(pg_owns_mpi),
                   STORY(program_owns_mpi),
                   STORY(mpi_starts_and_ends_unseen),
                   STORY(last_rank_left),
                   STORY(last_member_waits_for_something_else),
                   STORY(last_member_without_threads),
                   STORY(many_groups),
                   STORY(many_live_groups),
                   STORY(unjoined_work),
                   STORY(timeout_from_setting),
                   STORY(bad_setting),
                   STORY(thread_without_threads),
                   STORY(only_pg_init),
                   STORY(mpi_init_first),
                   STORY(callback_in_pg_finalize),
                   STORY(callback_in_mpi_finalize),
                   STORY(callback_in_unseen_finalize)};
    for (size_t i = 0; argc == 2 && i < PGS_COUNT_OF(stories); i++)
        if (strcmp(argv[1], stories[i].name) == 0) {
            stories[i].run();
            return EXIT_SUCCESS;
        }
    fputs("usage: lifecycle STORY\n", stderr);
    return EXIT_FAILURE;
}
