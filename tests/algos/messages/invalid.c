/* Calls with invalid arguments. Each is made on a communicator of the host's too, and must give the
 * same error there. */
#include <stdlib.h>

#include "tests/algos/messages/semantics.h"

enum mistake {
    NEGATIVE_COUNT,
    NULL_TYPE,
    UNCOMMITTED_TYPE,
    NULL_BUFFER,
    RANK_TOO_HIGH, /* from here on, probes can make them too */
    RANK_TOO_LOW,
    NEGATIVE_TAG,
    ANY_DESTINATION, /* from here on, only sends */
    ANY_TAG_SENT,
    TAG_TOO_HIGH,
    MISTAKES
};

enum call {
    FIRST_SEND,
    SENDING_HALF = FIRST_SEND + FORMS * MODES,
    FIRST_RECV,
    RECEIVING_HALF = FIRST_RECV + FORMS,
    FIRST_PROBE,
    CALLS = FIRST_PROBE + PROBES
};

struct arguments {
    struct payload payload;
    int rank, tag;
};

static int highest_tag(void)
{
    int *bound, found;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &bound, &found);
    return *bound;
}

static bool applies(enum mistake mistake, enum call call)
{
    if (mistake == TAG_TOO_HIGH && highest_tag() == INT32_MAX)
        return false;
#ifdef OPEN_MPI
    /* It does not check the buffer of every persistent send. */
    if (call < SENDING_HALF && call % FORMS == PERSISTENT && mistake > NEGATIVE_COUNT &&
        mistake < RANK_TOO_HIGH)
        return false;
#endif
    if (call >= FIRST_PROBE && mistake < RANK_TOO_HIGH)
        return false;
    return call < FIRST_RECV || mistake < ANY_DESTINATION;
}

static struct arguments spoil(enum mistake mistake, MPI_Datatype uncommitted)
{
    static int buffer;
    struct arguments given = {{.base = &buffer, .count = 1, .type = MPI_INT}, peer, 1};
    given.payload.base = mistake == NULL_BUFFER ? NULL : &buffer;
    given.payload.count = mistake == NEGATIVE_COUNT ? -1 : 1;
    given.payload.type = mistake == NULL_TYPE          ? MPI_DATATYPE_NULL
                         : mistake == UNCOMMITTED_TYPE ? uncommitted
                                                       : MPI_INT;
    given.rank = mistake == RANK_TOO_HIGH     ? 2
                 : mistake == RANK_TOO_LOW    ? -17
                 : mistake == ANY_DESTINATION ? MPI_ANY_SOURCE
                                              : peer;
    given.tag = mistake == NEGATIVE_TAG   ? -17
                : mistake == ANY_TAG_SENT ? MPI_ANY_TAG
                : mistake == TAG_TOO_HIGH ? highest_tag() + 1
                                          : 1;
    return given;
}

static int make_call(enum call call, bool large, struct arguments given, MPI_Comm comm)
{
    MPI_Request request;
    MPI_Message message;
    MPI_Status status;
    int other = 0, rank = given.rank, tag = given.tag;
    if (call < SENDING_HALF)
        return send_start((struct way){call % FORMS, call / FORMS, large}, &given.payload, rank,
                          tag, comm, &request);
    if (call == SENDING_HALF)
        return MPI_Sendrecv(BUFFER(given.payload), rank, tag, &other, 1, MPI_INT, peer, 1, comm,
                            &status);
    if (call < RECEIVING_HALF)
        return recv_start((struct way){call - FIRST_RECV, STANDARD, large}, &given.payload, rank,
                          tag, comm, &request, &status);
    if (call == RECEIVING_HALF)
        return MPI_Sendrecv(&other, 1, MPI_INT, peer, 1, BUFFER(given.payload), rank, tag, comm,
                            &status);
    switch (call - FIRST_PROBE) {
    case PROBE:
        return MPI_Probe(rank, tag, comm, &status);
    case IPROBE:
        return MPI_Iprobe(rank, tag, comm, &other, &status);
    case MPROBE:
        return MPI_Mprobe(rank, tag, comm, &message, &status);
    default:
        return MPI_Improbe(rank, tag, comm, &other, &message, &status);
    }
}

static void compare_with_host(enum call call, bool large, struct arguments given, MPI_Comm hosts)
{
    int host_class = class_of(make_call(call, large, given, hosts));
    struct recorded host = take_recorded();
    ck_assert_int_eq(host.calls, 1);
    ck_assert_int_eq(class_of(make_call(call, large, given, pair)), host_class);
    struct recorded ours = take_recorded();
    ck_assert_int_eq(ours.calls, 1);
    ck_assert_int_eq(ours.class, host.class);
    ck_assert(ours.comm == (host.comm == hosts ? pair : host.comm));
}

START_TEST(an_invalid_call_gives_the_hosts_error_and_sends_nothing)
{
    MPI_Datatype uncommitted;
    MPI_Type_contiguous(1, MPI_INT, &uncommitted);
    record_errors(pair);
    record_errors(MPI_COMM_WORLD);
    record_errors(MPI_COMM_SELF);
    MPI_Comm hosts = host_pair();
    buffer_attach(1000);
    for (enum call call = 0; call < CALLS; call++)
        for (int large = 0; large < WIDTHS && applies(_i, call); large++) {
            test_context("mistake %d in call %d, large: %d", _i, call, large);
            compare_with_host(call, large, spoil(_i, uncommitted), hosts);
        }
    buffer_detach();
    assert_nothing_left(pair);
    MPI_Comm_free(&hosts);
    MPI_Type_free(&uncommitted);
}
END_TEST

START_TEST(a_buffered_send_needs_room)
{
    if (host_fails(OPEN_MPI_HOST, "hangs after it"))
        return;
    const int bytes = 1 << 28; /* more than any test attaches */
    void *data = calloc(bytes, 1);
    allow_other_paths();
    record_errors(pair);
    if (_i)
        buffer_attach(LARGE);
    MPI_Bsend(data, bytes, MPI_BYTE, peer, 1, pair);
    struct recorded seen = take_recorded();
    ck_assert(seen.calls == 1 && seen.comm == pair);
    ck_assert_int_eq(seen.class, MPI_ERR_BUFFER);
    if (_i)
        buffer_detach();
    assert_nothing_left(pair);
    free(data);
}
END_TEST

START_TEST(only_a_persistent_request_can_be_started)
{
    allow_other_paths();
    record_errors(pair);
    record_errors(MPI_COMM_WORLD);
    record_errors(MPI_COMM_SELF);
    struct transfer recv = irecv_tagged(8, 1, pair);
    MPI_Start(&recv.request);
    struct recorded seen = take_recorded();
    ck_assert_int_eq(seen.calls, 1);
    ck_assert_int_eq(seen.class, MPI_ERR_REQUEST);
    send_tagged(8, 1, pair);
    transfer_finish(&recv);
}
END_TEST

void add_invalid_cases(Suite *suite)
{
    TCase *invalid = message_case(suite, "invalid");
    tcase_add_loop_test(invalid, an_invalid_call_gives_the_hosts_error_and_sends_nothing, 0,
                        MISTAKES);
    tcase_add_loop_test(invalid, a_buffered_send_needs_room, 0, 2);
    tcase_add_test(invalid, only_a_persistent_request_can_be_started);
}
