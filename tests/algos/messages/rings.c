/* The two ends of one channel, in one thread: where payloads travel, and that none is overwritten
 * before it is read. */
#include <stdlib.h>
#include <string.h>

#include "algos/messages/progress.h"
#include "algos/messages/send.h"
#include "tests/support/suite.h"

#define CAPACITY (256 * PGS_KIB)
#define SHUTTLE (2 * PGS_KIB)

static struct pgs_channel ends[2];

static void connect_ends(void)
{
    const size_t bytes = sizeof(struct pgs_ring) + CAPACITY + PGS_RING_SHUTTLES * SHUTTLE;
    pgs_channels.capacity = CAPACITY;
    pgs_channels.shuttle_bytes = SHUTTLE;
    memset(ends, 0, sizeof ends);
    for (int end = 0; end < 2; end++) {
        struct pgs_ring *ring = aligned_alloc(PGS_LINE_PAIR, bytes);
        ck_assert_ptr_nonnull(ring);
        ends[end].out = ends[!end].in = memset(ring, 0, bytes);
        ring->watched = ends[end].out_is_open = true;
        pgs_channel_keep_own_shuttles(&ends[end]);
    }
}

static void disconnect_ends(void)
{
    free(ends[0].out);
    free(ends[1].out);
}

/* Where the payload went, or NULL if the ring is full. */
static const char *send_from(int end, size_t bytes, int tag)
{
    char *payload = pgs_channel_reserve(&ends[end], bytes);
    if (payload) {
        const uint32_t shuttle = ends[end].reserved.shuttle;
        const char *start = shuttle ? payload : ends[end].out->data;
        ck_assert(bytes <= PGS_INLINE_BYTES || payload + bytes <= start + ends[end].paged[shuttle]);
        memset(payload, tag, bytes);
        pgs_channel_publish(&ends[end], PGS_PACKET_WHOLE, 0, tag, bytes);
    }
    return payload;
}

static bool receive_at(int end, int tag)
{
    const struct pgs_packet *packet = pgs_channel_peek(&ends[end]);
    if (!packet)
        return false;
    const uint32_t stamp = packet->stamp;
    const char *payload = pgs_channel_payload(&ends[end], packet, stamp);
    size_t wrong = 0;
    for (size_t i = 0; i < pgs_stamp_bytes(stamp); i++)
        wrong += payload[i] != (char)tag;
    ck_assert_msg(packet->tag == tag && wrong == 0, "message %d came as %d, with %zu wrong bytes",
                  tag, packet->tag, wrong);
    pgs_channel_consume(&ends[end], packet, stamp);
    return true;
}

static bool is_in_circle(int end, const char *payload)
{
    return (uintptr_t)payload - (uintptr_t)ends[end].out->data < CAPACITY;
}

START_TEST(a_reply_goes_where_the_message_came)
{
    const char *first = send_from(0, SHUTTLE, 0);
    for (int turn = 1; turn < 1000; turn++) {
        ck_assert(receive_at(turn % 2, turn - 1));
        ck_assert_ptr_eq(send_from(turn % 2, PGS_INLINE_BYTES + (size_t)turn, turn), first);
    }
}
END_TEST

START_TEST(the_circle_serves_who_has_no_shuttle_that_fits)
{
    ck_assert(is_in_circle(0, send_from(0, SHUTTLE + 1, 0)));
    ck_assert(receive_at(1, 0));
    for (int end = 0; end < 2; end++)
        for (int sent = 0; sent < 3 * PGS_RING_SHUTTLES; sent++) {
            const int at_hand = (1 + end) * PGS_RING_SHUTTLES;
            ck_assert(is_in_circle(end, send_from(end, SHUTTLE, sent)) == (sent >= at_hand));
            ck_assert(receive_at(!end, sent));
        }
}
END_TEST

/* The loop's index says how many messages come first, each read at once. */
START_TEST(only_a_backlog_takes_all_pages_and_it_finds_room)
{
    const size_t bytes = SHUTTLE + PGS_CACHE_LINE;
    int sent = 0;
    for (; sent < _i; sent++) {
        ck_assert_ptr_nonnull(send_from(0, bytes, sent));
        ck_assert(receive_at(1, sent));
    }
    ck_assert_uint_le(ends[0].paged[0], CAPACITY / 4);
    while (send_from(0, bytes, sent))
        sent++;
    ck_assert_uint_gt((size_t)(sent - _i + 2) * bytes, CAPACITY);
    for (int received = _i; received < sent; received++)
        ck_assert(receive_at(1, received));
}
END_TEST

START_TEST(a_longer_message_goes_whole_only_in_a_shuttle)
{
    static struct pgs_inbox inbox;
    struct pgs_channel channel = {.inbox = &inbox};
    pgs_channels.shuttle_bytes = 2 * PGS_WHOLE_BYTES;
    ck_assert(pgs_goes_whole(&channel, PGS_WHOLE_BYTES));
    ck_assert(!pgs_goes_whole(&channel, PGS_WHOLE_BYTES + 1));
    pgs_channel_keep_own_shuttles(&channel);
    ck_assert(pgs_goes_whole(&channel, 2 * PGS_WHOLE_BYTES));
    ck_assert(!pgs_goes_whole(&channel, 2 * PGS_WHOLE_BYTES + 1));
    inbox.congested = true;
    ck_assert(!pgs_goes_whole(&channel, PGS_WHOLE_BYTES + 1));
}
END_TEST

/* As after whole laps, of which a few are left until the counts wrap around. */
static void begin_near_wrap_around(void)
{
    const struct pgs_position start = {0U - 4 * PGS_RING_PACKETS, 0U - 4 * (uint32_t)CAPACITY};
    for (int end = 0; end < 2; end++) {
        ends[end].sent = ends[end].limit = start;
        ends[end].arrived = start.packets;
        ends[end].arrived_bytes = ends[end].restarted_at = start.bytes;
        ends[end].in->taken = (uint64_t)start.bytes << 32 | start.packets;
    }
}

/* In spells, so that rings run full and empty, and the shuttles pile up at either end. */
START_TEST(any_traffic_arrives_whole_and_in_order)
{
    if (_i)
        begin_near_wrap_around();
    const size_t longest[] = {PGS_INLINE_BYTES + 8, SHUTTLE + 8, CAPACITY / 4};
    unsigned seed = 1;
    int sent[2] = {0}, received[2] = {0}, refused = 0;
    for (int spell = 0; spell < 2000; spell++) {
        const int end = rand_r(&seed) % 2, steps = 1 << rand_r(&seed) % 9;
        const bool sends = rand_r(&seed) % 2;
        const size_t most = longest[rand_r(&seed) % 3];
        for (int step = 0; step < steps; step++)
            if (!sends)
                received[end] += receive_at(!end, received[end]);
            else if (send_from(end, (size_t)rand_r(&seed) % most, sent[end]))
                sent[end]++;
            else
                refused++;
    }
    for (int end = 0; end < 2; end++) {
        while (receive_at(!end, received[end]))
            received[end]++;
        ck_assert_int_eq(received[end], sent[end]);
    }
    ck_assert_int_gt(refused, 0);
}
END_TEST

/* The sender still takes the ring for watched, and the receiver's program is computing. */
START_TEST(the_progress_thread_finds_a_packet_without_its_knock)
{
    static struct pgs_inbox inbox;
    pgs_channels.own = ends[1].inbox = &inbox;
    pgs_channels.all = &ends[1];
    pgs_channels.count = 1;
    ends[1].in_is_open = true;
    ck_assert_ptr_nonnull(send_from(0, 0, 0));
    ends[1].in->watched = false;
    pgs_messages_help();
    ck_assert_uint_eq(pgs_channel_arrived(&ends[1]), 1);
    pgs_arrivals_drop_all();
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("rings");
    TCase *tests = test_case(suite, "payloads");
    tcase_add_checked_fixture(tests, connect_ends, disconnect_ends);
    tcase_add_test(tests, a_reply_goes_where_the_message_came);
    tcase_add_test(tests, the_circle_serves_who_has_no_shuttle_that_fits);
    tcase_add_loop_test(tests, only_a_backlog_takes_all_pages_and_it_finds_room, 0, 70);
    tcase_add_test(tests, a_longer_message_goes_whole_only_in_a_shuttle);
    tcase_add_loop_test(tests, any_traffic_arrives_whole_and_in_order, 0, 2);
    tcase_add_test(tests, the_progress_thread_finds_a_packet_without_its_knock);
    return test_run(suite);
}
