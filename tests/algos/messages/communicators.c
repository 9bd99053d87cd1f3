/* Which communicators pgshim carries, and that their messages stay apart. */
#include "tests/algos/messages/semantics.h"

#define MOST 16

static MPI_Comm between_halves(void)
{
    MPI_Comm half, inter;
    MPI_Comm_split(MPI_COMM_WORLD, test_rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - test_rank % 2, 1, &inter);
    MPI_Comm_free(&half);
    return inter;
}

/* Returns how many. */
static int make_each_kind(MPI_Comm *made)
{
    MPI_Comm world = MPI_COMM_WORLD, *next = made, inter = between_halves(), hosts = host_pair();
    int left = (test_rank + test_size - 1) % test_size, right = (test_rank + 1) % test_size,
        one = 1;
    MPI_Group all, reversed;
    MPI_Comm_group(world, &all);
    MPI_Group_range_incl(all, 1, (int[][3]){{test_size - 1, 0, -1}}, &reversed);

    MPI_Comm_dup(world, next++);
    MPI_Comm_dup(pair, next++);
    MPI_Comm_dup(hosts, next++);
    MPI_Comm_dup_with_info(world, MPI_INFO_NULL, next++);
    MPI_Comm_split(world, 0, test_rank % 3, next++);
    MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, -test_rank, MPI_INFO_NULL, next++);
    MPI_Comm_create(world, reversed, next++);
    MPI_Comm_create_group(world, reversed, 1, next++);
    MPI_Cart_create(world, 2, (int[]){test_size / 2, 2}, (int[]){1, 0}, 1, next++);
    MPI_Cart_sub(next[-1], (int[]){0, 1}, next);
    next++;
    MPI_Graph_create(pair, 2, (int[]){1, 2}, (int[]){1, 0}, 0, next++);
    MPI_Dist_graph_create_adjacent(world, 1, &left, &one, 1, &right, &one, MPI_INFO_NULL, 0,
                                   next++);
    MPI_Dist_graph_create(world, 1, &test_rank, &one, &right, &one, MPI_INFO_NULL, 0, next++);
    MPI_Intercomm_merge(inter, test_rank % 2 == 0, next++);

    MPI_Group_free(&reversed);
    MPI_Group_free(&all);
    MPI_Comm_free(&hosts);
    MPI_Comm_free(&inter);
    return (int)(next - made);
}

static int neighbour(MPI_Comm comm, int step)
{
    int rank, size;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    return (rank + size + step) % size;
}

START_TEST(every_blocking_constructor_gives_a_separate_space)
{
    MPI_Comm comms[MOST] = {MPI_COMM_WORLD};
    MPI_Request requests[MOST];
    int count = 1 + make_each_kind(comms + 1), sent[MOST];
    struct tally tally = tally_now();
    for (int i = 0; i < count; i++) {
        sent[i] = 1000 * i + neighbour(comms[i], 0);
        MPI_Isend(&sent[i], 1, MPI_INT, neighbour(comms[i], 1), 1, comms[i], &requests[i]);
    }
    for (int i = count - 1; i >= 0; i--) {
        int got, left = neighbour(comms[i], -1);
        MPI_Status status;
        test_context("communicator %d", i);
        MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comms[i], &status);
        status_check(&status, left, 1, sizeof got);
        ck_assert_int_eq(got, 1000 * i + left);
        assert_none_elsewhere(tally);
    }
    complete(WAITALL, count, requests, MPI_STATUSES_IGNORE);
    for (int i = 1; i < count; i++)
        MPI_Comm_free(&comms[i]);
}
END_TEST

START_TEST(a_wildcard_receive_misses_collectives_and_constructors)
{
    MPI_Comm comms[MOST];
    MPI_Request request;
    MPI_Status status;
    int got, sum;
    MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, pair, &request);
    for (int i = make_each_kind(comms); i-- > 0;)
        MPI_Comm_free(&comms[i]);
    MPI_Allreduce(&me, &sum, 1, MPI_INT, MPI_SUM, pair);
    MPI_Scan(&me, &sum, 1, MPI_INT, MPI_SUM, pair);
    assert_pending(&request);
    MPI_Barrier(pair);
    MPI_Send(&me, 1, MPI_INT, peer, 9, pair);
    MPI_Wait(&request, &status);
    status_check(&status, peer, 9, sizeof got);
    ck_assert_int_eq(got, peer);
}
END_TEST

START_TEST(messages_of_other_communicators_stay_with_the_host)
{
    MPI_Comm comms[4] = {MPI_COMM_SELF, [2] = host_pair(), [3] = between_halves()};
    int others[4] = {0, 0, peer, test_rank / 2};
    MPI_Comm_split(pair, me, 0, &comms[1]);
    for (int i = 0; i < 4; i++) {
        int got;
        MPI_Request request;
        test_context("communicator %d", i);
        MPI_Isend(&i, 1, MPI_INT, others[i], 1, comms[i], &request);
        if (test_message_path())
            ASSERT_PATH("MPI_Recv", "host", NULL,
                        MPI_Recv(&got, 1, MPI_INT, others[i], 1, comms[i], MPI_STATUS_IGNORE));
        else
            MPI_Recv(&got, 1, MPI_INT, others[i], 1, comms[i], MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        ck_assert_int_eq(got, i);
    }
    for (int i = 1; i < 4; i++)
        MPI_Comm_free(&comms[i]);
    assert_nothing_left(pair);
}
END_TEST

/* One pair has made more communicators than the others. */
START_TEST(ranks_with_different_pasts_agree_on_a_communicator)
{
    MPI_Comm own[3], all;
    int count = test_rank < 2 ? 3 : 0, got;
    struct transfer sends[3];
    for (int i = 0; i < count; i++) {
        MPI_Comm_dup(pair, &own[i]);
        sends[i] = isend_tagged(STANDARD, 8, i, own[i]);
    }
    MPI_Comm_dup(MPI_COMM_WORLD, &all);
    MPI_Sendrecv(&test_rank, 1, MPI_INT, neighbour(all, 1), 0, &got, 1, MPI_INT, MPI_ANY_SOURCE,
                 MPI_ANY_TAG, all, MPI_STATUS_IGNORE);
    ck_assert_int_eq(got, neighbour(all, -1));
    for (int i = 0; i < count; i++) {
        recv_tagged(8, i, own[i]);
        transfer_finish(&sends[i]);
        MPI_Comm_free(&own[i]);
    }
    MPI_Comm_free(&all);
}
END_TEST

#if MPI_VERSION >= 4
START_TEST(partitioned_messages_pass_ordinary_ones)
{
    int parts[2] = {sender ? 3 : 0, sender ? 4 : 0};
    MPI_Request requests[2];
    allow_other_paths();
    struct transfer ordinary =
        sender ? isend_tagged(STANDARD, 8, 1, pair) : irecv_tagged(8, 1, pair);
    requests[0] = ordinary.request;
    if (sender)
        MPI_Psend_init(parts, 2, 1, MPI_INT, peer, 1, pair, MPI_INFO_NULL, &requests[1]);
    else
        MPI_Precv_init(parts, 2, 1, MPI_INT, peer, 1, pair, MPI_INFO_NULL, &requests[1]);
    MPI_Start(&requests[1]);
    if (sender)
        MPI_Pready_range(0, 1, requests[1]);
    complete(WAITALL, 2, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[1]);
    ck_assert(parts[0] == 3 && parts[1] == 4);
    payload_consume(&ordinary.payload, 8, 1);
}
END_TEST
#endif

void add_communicator_cases(Suite *suite)
{
    TCase *communicators = message_case(suite, "communicators");
    tcase_add_test(communicators, every_blocking_constructor_gives_a_separate_space);
    tcase_add_test(communicators, a_wildcard_receive_misses_collectives_and_constructors);
    tcase_add_test(communicators, messages_of_other_communicators_stay_with_the_host);
    tcase_add_test(communicators, ranks_with_different_pasts_agree_on_a_communicator);
#if MPI_VERSION >= 4
    tcase_add_test(communicators, partitioned_messages_pass_ordinary_ones);
#endif
}
