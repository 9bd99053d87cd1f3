/* Derived datatypes on either side. */
#include <stdlib.h>
#include <string.h>

#include "tests/algos/messages/semantics.h"

static void pass(int bytes, enum placing from, enum placing to, int turn)
{
    bool posted_first = turn % 2;
    /* Spare room makes the message end inside an element, and inside a run. */
    struct payload payload =
        sender ? payload_of(bytes, from, turn) : payload_room(bytes + turn % 3 * 37, to);
    MPI_Request request;
    MPI_Status status;
    if (sender == posted_first)
        MPI_Barrier(pair);
    if (sender)
        MPI_Isend(BUFFER(payload), peer, 1, pair, &request);
    else
        MPI_Irecv(BUFFER(payload), peer, 1, pair, &request);
    if (sender != posted_first)
        MPI_Barrier(pair);
    MPI_Wait(&request, &status);
    if (!sender)
        status_check(&status, peer, 1, bytes);
    payload_consume(&payload, bytes, turn);
}

START_TEST(any_placing_meets_any_other)
{
    static const int lengths[] = {1, 48, 49, 3000, 8193, 70000, 300001};
    int turn = _i;
    for (enum placing to = 0; to < PLACINGS; to++)
        for (size_t i = 0; i < PGS_COUNT_OF(lengths); i++) {
            test_context("%d bytes from placing %d to %d", lengths[i], _i, to);
            pass(lengths[i], _i, to, turn++);
        }
}
END_TEST

struct record {
    char letter;
    double number;
    short hole, small;
};

static MPI_Datatype record_type(void)
{
    MPI_Aint places[] = {offsetof(struct record, letter), offsetof(struct record, number),
                         offsetof(struct record, small)};
    MPI_Datatype fields, padded, types[] = {MPI_CHAR, MPI_DOUBLE, MPI_SHORT};
    MPI_Type_create_struct(3, (int[]){1, 1, 1}, places, types, &fields);
    MPI_Type_create_resized(fields, 0, sizeof(struct record), &padded);
    MPI_Type_free(&fields);
    MPI_Type_commit(&padded);
    return padded;
}

/* Records go out as they are and are received packed; and come back the other way. */
START_TEST(packed_data_matches_its_datatype)
{
    int count = sizes[_i] / 8, bytes, position = 0;
    if (count > 1000 && host_fails(MPICH_HOST, "truncates long packed data that it unpacks"))
        return;
    struct record *records = test_alloc(count * sizeof *records);
    MPI_Datatype type = record_type();
    MPI_Pack_size(count, type, pair, &bytes);
    char *packed = test_alloc(bytes);
    if (sender) {
        for (int i = 0; i < count; i++)
            records[i] = (struct record){(char)(i % 100), i, 1, (short)(i % 999)};
        MPI_Send(records, count, type, peer, 1, pair);
        memset(records, 0, count * sizeof *records);
        MPI_Recv(records, count, type, peer, 2, pair, MPI_STATUS_IGNORE);
    } else {
        MPI_Recv(packed, bytes, MPI_PACKED, peer, 1, pair, MPI_STATUS_IGNORE);
        MPI_Unpack(packed, bytes, &position, records, count, type, pair);
        MPI_Send(packed, position, MPI_PACKED, peer, 2, pair);
    }
    for (int i = 0; i < count; i++)
        ck_assert_msg(records[i].letter == i % 100 && records[i].number == i &&
                          records[i].hole == 0 && records[i].small == i % 999,
                      "record %d of %d is wrong", i, count);
    MPI_Type_free(&type);
    free(packed);
    free(records);
}
END_TEST

START_TEST(a_predefined_type_may_have_a_hole)
{
    struct located {
        short value, hole;
        int index;
    };
    int count = sizes[_i] / 8;
    struct located *data = test_alloc(2 * count * sizeof *data), *room = data + count;
    for (int i = 0; i < count; i++)
        data[i] = (struct located){(short)(i % 999), 1, i};
    MPI_Status status;
    MPI_Sendrecv(data, count, MPI_SHORT_INT, peer, 1, room, count, MPI_SHORT_INT, peer, 1, pair,
                 &status);
    status_check(&status, peer, 1, count * (int)(sizeof(short) + sizeof(int)));
    for (int i = 0; i < count; i++)
        ck_assert(room[i].value == i % 999 && room[i].hole == 0 && room[i].index == i);
    free(data);
}
END_TEST

START_TEST(a_sends_type_may_overlap_itself)
{
    int count = sizes[_i] / 8, twice[2] = {3, 4}, *room = test_alloc(count * sizeof twice);
    MPI_Datatype repeated;
    MPI_Type_vector(count, 2, 0, MPI_INT, &repeated);
    MPI_Type_commit(&repeated);
    MPI_Sendrecv(twice, 1, repeated, peer, 1, room, 2 * count, MPI_INT, peer, 1, pair,
                 MPI_STATUS_IGNORE);
    for (int i = 0; i < 2 * count; i++)
        ck_assert_int_eq(room[i], twice[i % 2]);
    MPI_Type_free(&repeated);
    free(room);
}
END_TEST

/* Each receive has the other's data in its holes, so writing a hole back would lose it. */
START_TEST(two_receives_may_interleave)
{
    int count = sizes[_i] / 8, *data = test_alloc(4 * count * sizeof *data),
        *room = data + 2 * count;
    MPI_Request requests[4];
    MPI_Datatype column;
    MPI_Type_vector(count, 1, 2, MPI_INT, &column);
    MPI_Type_commit(&column);
    for (int i = 0; i < 2 * count; i++)
        data[i] = i + 1;
    for (int i = 0; i < 2; i++)
        MPI_Irecv(room + i, 1, column, peer, i, pair, &requests[i]);
    for (int i = 0; i < 2; i++)
        MPI_Isend(data + i, 1, column, peer, i, pair, &requests[2 + i]);
    complete(WAITALL, 4, requests, MPI_STATUSES_IGNORE);
    ck_assert(memcmp(room, data, 2 * count * sizeof *data) == 0);
    MPI_Type_free(&column);
    free(data);
}
END_TEST

void add_datatype_cases(Suite *suite)
{
    TCase *datatypes = message_case(suite, "datatypes");
    tcase_add_loop_test(datatypes, any_placing_meets_any_other, 0, PLACINGS);
    tcase_add_loop_test(datatypes, packed_data_matches_its_datatype, 0, SIZES);
    tcase_add_loop_test(datatypes, a_predefined_type_may_have_a_hole, 0, SIZES);
    tcase_add_loop_test(datatypes, a_sends_type_may_overlap_itself, 0, SIZES);
    tcase_add_loop_test(datatypes, two_receives_may_interleave, 0, SIZES);
}
