/* The Wait and Test calls, over arrays that mix pgshim's requests with the host's. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/algos/messages/semantics.h"
#include "tests/support/random.h"

#define MOST 300
#define GENERALIZED_TAG 77

/* Where one rank of the pair sends, the other receives. */
enum kind {
    OURS,
    OURS_PERSISTENT,
    OURS_INACTIVE,
    NULL_REQUEST,
    HOSTS,
    HOSTS_PERSISTENT,
    HOSTS_INACTIVE,
    COLLECTIVE,
    GENERALIZED,
    FILE_WRITE,
    KINDS
};

struct member {
    enum kind kind;
    bool receives;
    struct payload payload;
};

static MPI_Comm hosts;
static MPI_File file;

static int query_generalized(void *state, MPI_Status *status)
{
    (void)state;
    status->MPI_SOURCE = 0;
    status->MPI_TAG = GENERALIZED_TAG;
    MPI_Status_set_cancelled(status, 0);
    return MPI_Status_set_elements(status, MPI_BYTE, 3);
}

static int free_generalized(void *state)
{
    (void)state;
    return MPI_SUCCESS;
}

static int cancel_generalized(void *state, int done)
{
    (void)state, (void)done;
    return MPI_SUCCESS;
}

static MPI_Request generalized(void)
{
    MPI_Request request;
    MPI_Grequest_start(query_generalized, free_generalized, cancel_generalized, NULL, &request);
    return request;
}

static void open_file(void)
{
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/requests-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    ck_assert(close(mkstemp(path)) == 0);
    ck_assert_int_eq(MPI_File_open(MPI_COMM_SELF, path, MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE,
                                   MPI_INFO_NULL, &file),
                     MPI_SUCCESS);
}

static bool is_message(enum kind kind)
{
    return kind == OURS || kind == OURS_PERSISTENT || kind == HOSTS || kind == HOSTS_PERSISTENT;
}

static bool is_idle(enum kind kind)
{
    return kind == OURS_INACTIVE || kind == HOSTS_INACTIVE || kind == NULL_REQUEST;
}

static bool is_persistent(enum kind kind)
{
    return kind == OURS_PERSISTENT || kind == OURS_INACTIVE || kind == HOSTS_PERSISTENT ||
           kind == HOSTS_INACTIVE;
}

static MPI_Request start_member(const struct member *member, int tag)
{
    enum kind kind = member->kind;
    struct way way = {.form = is_persistent(kind) ? PERSISTENT : NONBLOCKING, .mode = tag % 2};
    MPI_Comm comm = kind < HOSTS ? pair : hosts;
    MPI_Request request = MPI_REQUEST_NULL;
    if (is_message(kind) && member->receives)
        recv_start(way, &member->payload, peer, tag, comm, &request, NULL);
    else if (is_message(kind))
        send_start(way, &member->payload, peer, tag, comm, &request);
    else if (is_persistent(kind) && member->receives)
        MPI_Recv_init(BUFFER(member->payload), peer, tag, comm, &request);
    else if (is_persistent(kind))
        MPI_Send_init(BUFFER(member->payload), peer, tag, comm, &request);
    else if (kind == COLLECTIVE)
        MPI_Ibcast(BUFFER(member->payload), member->receives ? peer : me, tag % 2 ? pair : hosts,
                   &request);
    else if (kind == GENERALIZED)
        MPI_Grequest_complete(request = generalized());
    else if (kind == FILE_WRITE)
        MPI_File_iwrite_at(file, (MPI_Offset)tag * LARGE, BUFFER(member->payload), &request);
    return request;
}

static void check_status(const struct member *member, int tag, enum completion how,
                         const MPI_Status *status)
{
    if (is_message(member->kind) && member->receives)
        status_check(status, peer, tag, member->payload.bytes);
    else if (member->kind == GENERALIZED)
        status_check(status, 0, GENERALIZED_TAG, 3);
    else if (is_idle(member->kind) && how < WAITANY)
        status_check(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
    else if (is_idle(member->kind))
        ck_assert_msg(status->MPI_TAG == status_unset().MPI_TAG, "an idle request was reported");
}

static void complete_mixture(enum completion how, int count, int kinds, uint64_t *seed)
{
    static struct member members[MOST];
    static MPI_Request requests[MOST];
    static MPI_Status statuses[MOST];
    for (int i = 0; i < count; i++) {
        struct member *member = &members[i];
        int bytes = sizes[random_between(seed, 0, random_one_in(seed, 20) ? SIZES - 1 : 1)];
        member->kind = random_between(seed, 0, kinds - 1);
        member->receives = random_between(seed, 0, 1) == me && member->kind != FILE_WRITE;
        member->payload =
            member->receives ? payload_room(bytes, PLAIN) : payload_of(bytes, PLAIN, i);
        requests[i] = start_member(member, i);
        statuses[i] = status_unset();
    }
    bool ignore = random_one_in(seed, 4);
    complete(how, count, requests, ignore ? MPI_STATUSES_IGNORE : statuses);
    for (int i = 0; i < count; i++) {
        struct member *member = &members[i];
        test_context("completion %d: request %d of %d, of kind %d", how, i, count, member->kind);
        if (!ignore)
            check_status(member, i, how, &statuses[i]);
        ck_assert((requests[i] != MPI_REQUEST_NULL) == is_persistent(member->kind));
        if (requests[i] != MPI_REQUEST_NULL)
            MPI_Request_free(&requests[i]);
        bool empty = member->receives && !is_message(member->kind) && member->kind != COLLECTIVE;
        payload_consume(&member->payload, empty ? 0 : member->payload.bytes, i);
    }
}

START_TEST(arrays_of_pgshims_requests_complete)
{
    uint64_t seed = _i;
    for (int count = 0; count <= 12; count++)
        complete_mixture(_i, count, HOSTS, &seed);
    complete_mixture(_i, MOST, HOSTS, &seed);
}
END_TEST

START_TEST(mixed_arrays_complete)
{
    uint64_t seed = _i;
    /* MPICH's MPI_Request_get_status does not advance a file request, and its MPI_Testall crashes
     * if it is asked again about one that is complete. */
    bool files = _i == WAIT || _i == TEST || _i == WAITALL || (_i >= WAITANY && _i <= TESTSOME);
    hosts = host_pair();
    open_file();
    for (int count = 2; count <= 16; count++)
        complete_mixture(_i, count, files ? KINDS : FILE_WRITE, &seed);
    complete_mixture(_i, MOST, FILE_WRITE, &seed);
    MPI_File_close(&file);
    MPI_Comm_free(&hosts);
}
END_TEST

static void await_without_freeing(MPI_Request request)
{
    for (int done = 0; !done;)
        MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
}

/* The two bits of the test's number say which of two receives are the host's. */
static MPI_Comm comm_of(int number, int index)
{
    return number >> index & 1 ? hosts : pair;
}

START_TEST(testall_changes_nothing_until_all_are_complete)
{
    hosts = host_pair();
    struct transfer early = irecv_tagged(8, 0, comm_of(_i, 0)),
                    late = irecv_tagged(8, 1, comm_of(_i, 1));
    MPI_Request requests[2] = {early.request, late.request};
    MPI_Status statuses[2];
    int done = 1;
    send_tagged(8, 0, comm_of(_i, 0));
    await_without_freeing(early.request);
    MPI_Testall(2, requests, &done, statuses);
    ck_assert(!done && requests[0] == early.request && requests[1] == late.request);
    MPI_Barrier(pair);
    send_tagged(8, 1, comm_of(_i, 1));
    transfer_finish(&late);
    transfer_finish(&early);
    MPI_Comm_free(&hosts);
}
END_TEST

static int first_to_complete(enum completion how, MPI_Request requests[2], MPI_Status statuses[2])
{
    int indices[2], found = how == WAITANY;
    if (how == WAITANY)
        MPI_Waitany(2, requests, indices, statuses);
    if (how == WAITSOME)
        MPI_Waitsome(2, requests, &found, indices, statuses);
    while (how == TESTANY && !found)
        MPI_Testany(2, requests, indices, &found, statuses);
    while (how == TESTSOME && !found)
        MPI_Testsome(2, requests, &found, indices, statuses);
    ck_assert_int_eq(found, 1);
    return indices[0];
}

START_TEST(a_pending_request_does_not_hide_one_that_completes_later)
{
    hosts = host_pair();
    for (int turn = 0; turn < 8; turn++) {
        int first = turn % 2, second = 1 - first;
        if (sender) {
            usleep(2000);
            send_tagged(8, first, comm_of(_i, first));
            MPI_Barrier(pair);
            send_tagged(8, second, comm_of(_i, second));
            continue;
        }
        struct transfer recvs[2] = {irecv_tagged(8, 0, comm_of(_i, 0)),
                                    irecv_tagged(8, 1, comm_of(_i, 1))};
        MPI_Request requests[2] = {recvs[0].request, recvs[1].request};
        MPI_Status statuses[2];
        ck_assert_int_eq(first_to_complete(WAITANY + turn / 2, requests, statuses), first);
        status_check(&statuses[0], peer, first, 8);
        ck_assert(requests[first] == MPI_REQUEST_NULL && requests[second] == recvs[second].request);
        MPI_Barrier(pair);
        payload_consume(&recvs[first].payload, 8, first);
        transfer_finish(&recvs[second]);
    }
    MPI_Comm_free(&hosts);
}
END_TEST

START_TEST(waitsome_and_testsome_report_all_that_are_complete)
{
    int got, indices[4], found;
    MPI_Request requests[4] = {[1] = generalized(), [3] = generalized()};
    MPI_Irecv(&got, 1, MPI_INT, peer, 1, pair, &requests[0]);
    MPI_Isend(&me, 1, MPI_INT, peer, 1, pair, &requests[2]);
    MPI_Grequest_complete(requests[1]);
    await_without_freeing(requests[0]);
    await_without_freeing(requests[2]);
    MPI_Status statuses[4];
    (_i ? MPI_Waitsome : MPI_Testsome)(4, requests, &found, indices, statuses);
    ck_assert_int_eq(found, 3);
    ck_assert_int_eq(1 << indices[0] | 1 << indices[1] | 1 << indices[2], 7);
    ck_assert_int_eq(got, peer);
    MPI_Grequest_complete(requests[3]);
    MPI_Wait(&requests[3], MPI_STATUS_IGNORE);
}
END_TEST

START_TEST(statuses_tell_success_where_the_hosts_do)
{
    static const enum completion ways[] = {WAITALL, TESTALL, WAITSOME, TESTSOME};
    struct transfer recv = irecv_tagged(sizes[_i / 4], 1, pair),
                    send = isend_tagged(STANDARD, sizes[_i / 4], 1, pair);
    MPI_Request requests[] = {recv.request, send.request};
    MPI_Status statuses[] = {status_unset(), status_unset()};
    complete(ways[_i % 4], 2, requests, statuses);
#ifdef OPEN_MPI
    const bool tells = true;
#else
    const bool tells = ways[_i % 4] == WAITALL;
#endif
    for (int i = 0; i < 2; i++)
        ck_assert_int_eq(statuses[i].MPI_ERROR, tells ? MPI_SUCCESS : status_unset().MPI_ERROR);
    payload_consume(&recv.payload, sizes[_i / 4], 1);
    payload_free(&send.payload);
}
END_TEST

START_TEST(the_status_of_a_send_is_the_hosts)
{
    struct transfer recv = irecv_tagged(sizes[_i / 2], 1, pair),
                    send = isend_tagged(STANDARD, sizes[_i / 2], 1, pair);
    MPI_Status status = {.MPI_SOURCE = 77, .MPI_TAG = 78};
    complete(_i % 2 ? TEST : WAIT, 1, &send.request, &status);
#ifdef OPEN_MPI
    if (sizes[_i / 2] >= LARGE)
        status_check(&status, me, 1, sizes[_i / 2]);
#else
    ck_assert(status.MPI_SOURCE == 77 && status.MPI_TAG == 78);
#endif
    transfer_finish(&send);
    transfer_finish(&recv);
}
END_TEST

START_TEST(waitany_returns_the_first_that_is_complete)
{
    hosts = host_pair();
    struct transfer transfers[2];
    MPI_Request requests[2];
    for (int i = 0; i < 2; i++) {
        transfers[i] = irecv_tagged(8, i, comm_of(_i, i));
        requests[i] = transfers[i].request;
        send_tagged(8, i, comm_of(_i, i));
        await_without_freeing(requests[i]);
    }
    for (int i = 0; i < 2; i++) {
        int which = -1;
        MPI_Waitany(2, requests, &which, MPI_STATUS_IGNORE);
        ck_assert_int_eq(which, i);
        transfers[i].request = requests[i];
        transfer_finish(&transfers[i]);
    }
    MPI_Comm_free(&hosts);
}
END_TEST

START_TEST(startall_takes_a_mixed_array)
{
    int got[2], sent[2];
    MPI_Request requests[4];
    hosts = host_pair();
    for (int i = 0; i < 2; i++) {
        MPI_Recv_init(&got[i], 1, MPI_INT, peer, 1, comm_of(_i, i), &requests[i]);
        MPI_Send_init(&sent[i], 1, MPI_INT, peer, 1, comm_of(_i, i), &requests[2 + i]);
    }
    for (enum completion how = 0; how < COMPLETIONS; how++) {
        sent[0] = (int)how, sent[1] = -(int)how;
        MPI_Startall(4, requests);
        complete(how, 4, requests, MPI_STATUSES_IGNORE);
        ck_assert(got[0] == sent[0] && got[1] == sent[1]);
    }
    for (int i = 0; i < 4; i++)
        MPI_Request_free(&requests[i]);
    MPI_Comm_free(&hosts);
}
END_TEST

void add_completion_cases(Suite *suite)
{
    TCase *completion = message_case(suite, "completion");
    tcase_add_loop_test(completion, arrays_of_pgshims_requests_complete, 0, COMPLETIONS);
    tcase_add_loop_test(completion, mixed_arrays_complete, 0, COMPLETIONS);
    tcase_add_loop_test(completion, testall_changes_nothing_until_all_are_complete, 0, 3);
    tcase_add_loop_test(completion, a_pending_request_does_not_hide_one_that_completes_later, 0, 3);
    tcase_add_loop_test(completion, waitsome_and_testsome_report_all_that_are_complete, 0, 2);
    tcase_add_loop_test(completion, waitany_returns_the_first_that_is_complete, 0, 3);
    tcase_add_loop_test(completion, startall_takes_a_mixed_array, 1, 3);
    tcase_add_loop_test(completion, statuses_tell_success_where_the_hosts_do, 0, 4 * SIZES);
    tcase_add_loop_test(completion, the_status_of_a_send_is_the_hosts, 0, 2 * SIZES);
}
