/* What the host's functions make of statuses, and handles on their way to Fortran and back. */
#include "tests/algos/messages/semantics.h"

/* MPI 5 has these conversions for all languages, and its ABI has only these. */
#if MPI_VERSION >= 5
#define REQUEST_TO_NUMBER MPI_Request_toint
#define REQUEST_FROM_NUMBER MPI_Request_fromint
#define MESSAGE_TO_NUMBER MPI_Message_toint
#define MESSAGE_FROM_NUMBER MPI_Message_fromint
#else
#define REQUEST_TO_NUMBER MPI_Request_c2f
#define REQUEST_FROM_NUMBER MPI_Request_f2c
#define MESSAGE_TO_NUMBER MPI_Message_c2f
#define MESSAGE_FROM_NUMBER MPI_Message_f2c
#endif

static void assert_counts(const MPI_Status *status, MPI_Datatype type, int count, int elements)
{
    int found;
    MPI_Count wide;
    MPI_Get_count(status, type, &found);
    ck_assert_int_eq(found, count);
    MPI_Get_elements(status, type, &found);
    ck_assert_int_eq(found, elements);
    MPI_Get_elements_x(status, type, &wide);
    ck_assert_int_eq(wide, elements);
#if MPI_VERSION >= 4
    MPI_Get_count_c(status, type, &wide);
    ck_assert_int_eq(wide, count);
#endif
}

START_TEST(a_status_counts_whole_and_partial_elements)
{
    int sent[12] = {0}, got[20];
    MPI_Datatype triple;
    MPI_Type_vector(3, 1, 2, MPI_INT, &triple);
    MPI_Type_commit(&triple);
    for (int ints = 0; ints <= 12; ints++) {
        MPI_Status statuses[2] = {status_unset(), status_unset()};
        MPI_Request request;
        MPI_Isend(sent, ints, MPI_INT, peer, 1, pair, &request);
        MPI_Probe(peer, 1, pair, &statuses[0]);
        MPI_Recv(got, 4, triple, peer, 1, pair, &statuses[1]);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        for (int i = 0; i < 2; i++) {
            assert_counts(&statuses[i], MPI_INT, ints, ints);
            assert_counts(&statuses[i], triple, ints % 3 ? MPI_UNDEFINED : ints / 3, ints);
        }
    }
    MPI_Type_free(&triple);
}
END_TEST

START_TEST(a_sends_status_says_that_it_was_not_cancelled)
{
    struct transfer recv = irecv_tagged(sizes[_i % SIZES], 1, pair),
                    send = isend_tagged(STANDARD, sizes[_i % SIZES], 1, pair);
    MPI_Status status = status_unset();
    int cancelled;
    MPI_Status_set_cancelled(&status, 1);
    complete(_i, 1, &send.request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    ck_assert(!cancelled);
    transfer_finish(&send);
    transfer_finish(&recv);
}
END_TEST

#define HANDLES 200

static void assert_distinct(const int numbers[HANDLES], int null)
{
    for (int i = 0; i < HANDLES; i++) {
        ck_assert_int_ne(numbers[i], null);
        for (int earlier = 0; earlier < i; earlier++)
            ck_assert_int_ne(numbers[i], numbers[earlier]);
    }
}

START_TEST(requests_survive_the_round_trip)
{
    MPI_Comm hosts = host_pair();
    int numbers[HANDLES], got[HANDLES];
    for (int i = 0; i < HANDLES; i++) {
        MPI_Request request;
        if (i % 2)
            MPI_Irecv(&got[i], 1, MPI_INT, peer, i, i % 3 ? pair : hosts, &request);
        else
            MPI_Recv_init(&got[i], 1, MPI_INT, peer, i, i % 3 ? pair : hosts, &request);
        numbers[i] = REQUEST_TO_NUMBER(request);
        ck_assert(REQUEST_FROM_NUMBER(numbers[i]) == request);
        ck_assert_int_eq(REQUEST_TO_NUMBER(request), numbers[i]);
        if (i % 2 == 0)
            MPI_Start(&request);
    }
    assert_distinct(numbers, REQUEST_TO_NUMBER(MPI_REQUEST_NULL));
    for (int i = 0; i < HANDLES; i++) {
        MPI_Request send, recv = REQUEST_FROM_NUMBER(numbers[i]);
        MPI_Isend(&i, 1, MPI_INT, peer, i, i % 3 ? pair : hosts, &send);
        send = REQUEST_FROM_NUMBER(REQUEST_TO_NUMBER(send));
        request_finish(&recv, MPI_STATUS_IGNORE);
        request_finish(&send, MPI_STATUS_IGNORE);
        ck_assert_int_eq(got[i], i);
    }
    ck_assert(REQUEST_FROM_NUMBER(REQUEST_TO_NUMBER(MPI_REQUEST_NULL)) == MPI_REQUEST_NULL);
    MPI_Comm_free(&hosts);
}
END_TEST

START_TEST(messages_survive_the_round_trip)
{
    MPI_Comm hosts = host_pair();
    struct transfer sends[HANDLES];
    int numbers[HANDLES];
    for (int i = 0; i < HANDLES; i++) {
        MPI_Message message;
        sends[i] = isend_tagged(STANDARD, 8, i, i % 3 ? pair : hosts);
        MPI_Mprobe(peer, i, i % 3 ? pair : hosts, &message, MPI_STATUS_IGNORE);
        numbers[i] = MESSAGE_TO_NUMBER(message);
        ck_assert(MESSAGE_FROM_NUMBER(numbers[i]) == message);
    }
    assert_distinct(numbers, MESSAGE_TO_NUMBER(MPI_MESSAGE_NULL));
    for (int i = HANDLES - 1; i >= 0; i--) {
        MPI_Message message = MESSAGE_FROM_NUMBER(numbers[i]);
        struct payload room = payload_room(8, PLAIN);
        matched_recv((struct way){.form = i % 2}, &room, &message, MPI_STATUS_IGNORE);
        payload_consume(&room, 8, i);
    }
    for (int i = 0; i < HANDLES; i++)
        transfer_finish(&sends[i]);
    ck_assert(MESSAGE_FROM_NUMBER(MESSAGE_TO_NUMBER(MPI_MESSAGE_NULL)) == MPI_MESSAGE_NULL);
    ck_assert(MESSAGE_FROM_NUMBER(MESSAGE_TO_NUMBER(MPI_MESSAGE_NO_PROC)) == MPI_MESSAGE_NO_PROC);
    MPI_Comm_free(&hosts);
}
END_TEST

void add_handle_cases(Suite *suite)
{
    TCase *handles = message_case(suite, "handles");
    tcase_add_test(handles, a_status_counts_whole_and_partial_elements);
    tcase_add_loop_test(handles, a_sends_status_says_that_it_was_not_cancelled, 0, COMPLETIONS);
    tcase_add_test(handles, requests_survive_the_round_trip);
    tcase_add_test(handles, messages_survive_the_round_trip);
}
