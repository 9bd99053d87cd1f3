/* Messages under MPI_THREAD_MULTIPLE. */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "tests/algos/messages/semantics.h"

#define THREADS 3
#define MESSAGES 300

static void (*work)(int thread);

static void *run_work(void *thread)
{
    work(*(int *)thread);
    return NULL;
}

static void on_threads(int count, void (*function)(int thread))
{
    pthread_t threads[THREADS];
    int numbers[THREADS];
    work = function;
    for (int i = 0; i < count; i++) {
        numbers[i] = i;
        ck_assert_int_eq(pthread_create(&threads[i], NULL, run_work, &numbers[i]), 0);
    }
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static int size_of(int number)
{
    return number % 50 == 49 ? LARGE : number % 10 == 9 ? sizes[2] : sizes[number % 2];
}

static void stream(int thread, MPI_Comm comm)
{
    for (int i = 0; i < MESSAGES / 3; i++) {
        struct payload data = payload_of(size_of(i), i % 7 ? PLAIN : ROWS, 10 * i + thread),
                       room = payload_room(size_of(i), i % 5 ? PLAIN : ROWS);
        struct way way = {.form = 1 + i / 2 % 2, .mode = i % 3 == 0};
        MPI_Request requests[2];
        send_start(way, &data, peer, thread, comm, &requests[0]);
        recv_start(way, &room, i % 2 ? peer : MPI_ANY_SOURCE, thread, comm, &requests[1], NULL);
        complete(i % COMPLETIONS, 2, requests, MPI_STATUSES_IGNORE);
        request_finish(&requests[0], MPI_STATUS_IGNORE);
        request_finish(&requests[1], MPI_STATUS_IGNORE);
        payload_free(&data);
        payload_consume(&room, size_of(i), 10 * i + thread);
    }
}

static void stream_on_pair(int thread)
{
    stream(thread, pair);
}

START_TEST(each_thread_keeps_its_order_on_one_communicator)
{
    on_threads(THREADS, stream_on_pair);
}
END_TEST

static MPI_Comm parents[THREADS];

static void make_communicators(int thread)
{
    for (int i = 0; i < 10; i++) {
        MPI_Comm comm;
        int got;
        MPI_Comm_dup(parents[thread], &comm);
        MPI_Sendrecv(&thread, 1, MPI_INT, peer, i, &got, 1, MPI_INT, peer, MPI_ANY_TAG, comm,
                     MPI_STATUS_IGNORE);
        ck_assert_int_eq(got, thread);
        MPI_Comm_free(&comm);
    }
}

START_TEST(threads_make_communicators_at_the_same_time)
{
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_dup(pair, &parents[i]);
    on_threads(THREADS, make_communicators);
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_free(&parents[i]);
}
END_TEST

static atomic_int arrivals[MESSAGES];

static void send_share(int thread)
{
    for (int tag = thread; tag < MESSAGES; tag += THREADS)
        send_tagged(size_of(tag), tag, pair);
}

/* Two threads race with matched probes, and the third with plain receives. */
static void take_share(int thread)
{
    for (int i = 0; i < MESSAGES / THREADS; i++) {
        MPI_Status status;
        struct payload room;
        int bytes = LARGE;
        if (thread < 2) {
            MPI_Message message = probe_until_found(thread ? IMPROBE : MPROBE, MPI_ANY_SOURCE,
                                                    MPI_ANY_TAG, pair, &status);
            MPI_Get_count(&status, MPI_BYTE, &bytes);
            room = payload_room(bytes, PLAIN);
            matched_recv((struct way){.form = i % 2}, &room, &message, &status);
        } else {
            room = payload_room(bytes, PLAIN);
            MPI_Recv(BUFFER(room), peer, MPI_ANY_TAG, pair, &status);
        }
        int tag = status.MPI_TAG;
        status_check(&status, peer, tag, size_of(tag));
        payload_consume(&room, size_of(tag), tag);
        arrivals[tag]++;
    }
}

START_TEST(racing_threads_get_each_message_once)
{
    on_threads(THREADS, sender ? send_share : take_share);
    for (int tag = 0; !sender && tag < MESSAGES; tag++)
        ck_assert_int_eq(arrivals[tag], 1);
    assert_nothing_left(pair);
}
END_TEST

static MPI_Request shared_request;
static enum completion shared_completion;

static void wait_or_cancel(int thread)
{
    MPI_Request copy = shared_request;
    MPI_Status status;
    int cancelled;
    if (thread == 1) {
        usleep(3000);
        MPI_Cancel(&copy);
        return;
    }
    complete(shared_completion, 1, &copy, &status);
    MPI_Test_cancelled(&status, &cancelled);
    ck_assert(cancelled);
}

START_TEST(a_cancel_ends_another_threads_wait)
{
    static const enum completion ways[] = {WAIT, TEST, WAITALL, WAITANY, WAITSOME};
    int never = 0;
    if (_i && host_fails(EVERY_HOST, "cannot cancel a send"))
        return;
    for (size_t i = 0; i < PGS_COUNT_OF(ways); i++) {
        if (_i)
            MPI_Issend(&never, 1, MPI_INT, peer, 1, pair, &shared_request);
        else
            MPI_Irecv(&never, 1, MPI_INT, peer, 1, pair, &shared_request);
        shared_completion = ways[i];
        on_threads(2, wait_or_cancel);
    }
    assert_nothing_left(pair);
}
END_TEST

static void talk_to_self(int thread)
{
    for (int i = 0; i < 2 * SIZES; i++) {
        int bytes = sizes[i % SIZES];
        struct payload payload = thread ? payload_of(bytes, PLAIN, i) : payload_room(bytes, PLAIN);
        if (i / SIZES == thread)
            usleep(1000);
        if (thread)
            MPI_Ssend(BUFFER(payload), me, 1, pair);
        else
            MPI_Recv(BUFFER(payload), me, 1, pair, MPI_STATUS_IGNORE);
        payload_consume(&payload, bytes, i);
    }
}

START_TEST(a_blocked_thread_hears_from_its_own_rank)
{
    on_threads(2, talk_to_self);
}
END_TEST

static MPI_Comm hosts;

/* Thread 0 waits in pgshim and thread 1 in the host, for what the peer sends after its stream. */
static void block_or_stream(int thread)
{
    if (thread < 2) {
        recv_tagged(8, 100, thread ? hosts : pair);
        return;
    }
    stream(thread, pair);
    send_tagged(8, 100, hosts);
    send_tagged(8, 100, pair);
}

START_TEST(blocked_threads_hold_up_no_other)
{
    hosts = host_pair();
    on_threads(THREADS, block_or_stream);
    MPI_Comm_free(&hosts);
}
END_TEST

static struct transfer handed_over[THREADS][2];

static void start_transfers(int thread)
{
    handed_over[thread][0] = isend_tagged(STANDARD, sizes[1 + thread], thread, pair);
    handed_over[thread][1] = irecv_tagged(sizes[1 + thread], thread, pair);
}

START_TEST(a_request_outlives_its_thread)
{
    for (int turn = 0; turn < 5; turn++) {
        on_threads(THREADS, start_transfers);
        for (int i = 0; i < 2 * THREADS; i++)
            transfer_finish(&handed_over[i / 2][i % 2]);
    }
}
END_TEST

void add_thread_cases(Suite *suite)
{
    TCase *threads = message_case(suite, "threads");
    tcase_add_test(threads, each_thread_keeps_its_order_on_one_communicator);
    tcase_add_test(threads, threads_make_communicators_at_the_same_time);
    tcase_add_test(threads, racing_threads_get_each_message_once);
    tcase_add_loop_test(threads, a_cancel_ends_another_threads_wait, 0, 2);
    tcase_add_test(threads, a_blocked_thread_hears_from_its_own_rank);
    tcase_add_test(threads, blocked_threads_hold_up_no_other);
    tcase_add_test(threads, a_request_outlives_its_thread);
}
