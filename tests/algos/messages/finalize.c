/* On two ranks: rank 0 enters MPI_Finalize with sends that nobody waits for, and rank 1 receives
 * them only then. With --callback, they exchange a message from inside MPI_Finalize instead.
 * With --receives, it is rank 1 that enters first, with receives that it has freed. */
#include <unistd.h>

#include "tests/algos/messages/forms.h"
#include "tests/algos/messages/outside.h"
#include "tests/algos/messages/path.h"

#define SMALL_ONES 600

static const struct {
    enum mode mode;
    enum placing placing;
    int bytes;
} big_ones[] = {
    {BUFFERED, PLAIN, 700000}, {BUFFERED, ROWS, 700000}, {STANDARD, PLAIN, 700000},
    {STANDARD, ROWS, 700000},  {SYNCHRONOUS, PLAIN, 8},
};

#define SENDS (SMALL_ONES + (int)PGS_COUNT_OF(big_ones))

static struct payload payloads[SENDS];
static bool called_back;
static int oldest_key;

static int size_of(int tag)
{
    return tag < SMALL_ONES ? 2000 : big_ones[tag - SMALL_ONES].bytes;
}

static void send_and_forget(int tag)
{
    bool small = tag < SMALL_ONES;
    enum mode mode = small ? STANDARD : big_ones[tag - SMALL_ONES].mode;
    struct way way = {.form = mode == BUFFERED ? BLOCKING : NONBLOCKING, .mode = mode};
    struct payload *data = &payloads[tag];
    MPI_Request request;
    *data = payload_of(size_of(tag), small ? PLAIN : big_ones[tag - SMALL_ONES].placing, tag);
    send_start(way, data, 1, tag, MPI_COMM_WORLD, &request);
    if (request != MPI_REQUEST_NULL)
        MPI_Request_free(&request);
    if (data->type != MPI_BYTE)
        MPI_Type_free(&data->type);
}

static void receive(int tag)
{
    struct payload room = payload_room(size_of(tag), PLAIN);
    MPI_Recv(BUFFER(room), 0, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    payload_consume(&room, size_of(tag), tag);
}

static int exchange_at_the_end(MPI_Comm self, int key, void *value, void *state)
{
    (void)key, (void)state;
    int other = 1 - test_rank, got;
    MPI_Barrier(self);
    MPI_Comm_get_attr(self, oldest_key, &value, &got);
    ck_assert(got && value == &oldest_key);
    MPI_Sendrecv(&test_rank, 1, MPI_INT, other, 1, &got, 1, MPI_INT, other, 1, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    ck_assert_int_eq(got, other);
    called_back = true;
    return MPI_SUCCESS;
}

static void leave_sends_pending(void)
{
    struct tally tally = tally_now();
    if (test_rank == 0) {
        buffer_attach(2 * (700000 + MPI_BSEND_OVERHEAD));
        for (int tag = 0; tag < SENDS; tag++)
            send_and_forget(tag);
        outside_signal(1);
    } else {
        outside_wait();
        usleep(50000);
        for (int tag = 0; tag < SENDS; tag++)
            receive(tag);
    }
    assert_some_on_path(tally);
    assert_none_elsewhere(tally);
}

static struct payload rooms[SENDS];

/* The last one never gets a message. */
static void leave_receives_pending(void)
{
    if (test_rank == 0) {
        outside_wait();
        usleep(300000); /* so long that a rank which had stopped receiving would be noticed */
        buffer_attach(2 * (700000 + MPI_BSEND_OVERHEAD));
        for (int tag = 0; tag < SENDS; tag++)
            send_and_forget(tag);
        return;
    }
    MPI_Request request;
    for (int tag = 0; tag < SENDS; tag++) {
        rooms[tag] = payload_room(size_of(tag), PLAIN);
        MPI_Irecv(BUFFER(rooms[tag]), tag % 2 ? 0 : MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &request);
        MPI_Request_free(&request);
    }
    MPI_Irecv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, SENDS, MPI_COMM_WORLD, &request);
    MPI_Request_free(&request);
    outside_signal(0);
}

int main(void)
{
    int key;
    bool callback = test_option("callback") != NULL;
    bool receives = test_option("receives") != NULL;
    (void)test_option("on-host");
    MPI_Init(NULL, NULL);
    test_mpi_join();
    ck_assert_int_eq(test_size, 2);
    outside_open();
    if (callback) {
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &oldest_key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, oldest_key, &oldest_key);
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, exchange_at_the_end, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
        MPI_Comm_free_keyval(&key);
        MPI_Barrier(MPI_COMM_SELF); /* which must not add an attribute that goes before those */
    } else if (receives) {
        leave_receives_pending();
    } else {
        leave_sends_pending();
    }
    MPI_Finalize();
    for (int tag = 0; receives && test_rank == 1 && tag < SENDS; tag++)
        payload_consume(&rooms[tag], size_of(tag), tag);
    ck_assert(called_back == callback);
    test_assert_options_used();
    return 0;
}
