#include "algos/messages/message.h"

#include <stdlib.h>

#include "algos/messages/spares.h"
#include "core/engine/queue.h"

struct pgs_table pgs_posted = PGS_EMPTY_TABLE(pgs_posted);
struct pgs_table pgs_transfers = PGS_EMPTY_TABLE(pgs_transfers);
size_t pgs_long_sends;

static bool is_long_send(const struct pgs_message *message)
{
    return message->kind == PGS_MESSAGE_SEND && !message->offer.eager;
}

/* Each direction of a channel has its own tokens. */
static uint64_t direction(const struct pgs_channel *channel, bool sent)
{
    return (uint64_t)channel->index << 1 | sent;
}

void pgs_transfer_begin(struct pgs_message *message)
{
    pgs_table_add(&pgs_transfers, &message->link,
                  direction(message->channel, message->kind == PGS_MESSAGE_SEND),
                  (int)message->offer.token);
    message->in_transfer = true;
    message->channel->transfers++;
    pgs_long_sends += is_long_send(message);
}

struct pgs_message *pgs_transfer_find(const struct pgs_channel *channel, uint64_t token, bool sent)
{
    struct pgs_link *link = pgs_table_find(&pgs_transfers, direction(channel, sent), (int)token);
    while (link && ((struct pgs_message *)link)->offer.token != token)
        link = pgs_link_seek(link->next, link->origin, link->tag);
    return (struct pgs_message *)link;
}

void pgs_line_join(struct pgs_message *message, enum pgs_line line)
{
    struct pgs_channel *channel = message->channel;
    struct pgs_message **last = &channel->lines[line].last;
    message->line = line;
    message->next = NULL;
    *(*last ? &(*last)->next : &channel->lines[line].first) = message;
    *last = message;
    if (channel->busy)
        return;
    channel->busy = true;
    channel->next_busy = atomic_load_explicit(&pgs_channels.busy, memory_order_relaxed);
    atomic_store_explicit(&pgs_channels.busy, channel, memory_order_relaxed);
}

void pgs_line_leave(struct pgs_message *message)
{
    if (message->line == PGS_LINES)
        return;
    struct pgs_message *before = NULL;
    struct pgs_message **link = &message->channel->lines[message->line].first;
    for (; *link != message; link = &before->next)
        before = *link;
    *link = message->next;
    if (!message->next)
        message->channel->lines[message->line].last = before;
    message->line = PGS_LINES;
}

bool pgs_message_notify(struct pgs_channel *channel, enum pgs_packet_kind reply, uint64_t token)
{
    struct pgs_message *notice = malloc(sizeof *notice);
    if (!notice)
        return false;
    pgs_message_init(notice, PGS_MESSAGE_SEND, NULL, channel, NULL);
    notice->offer = (struct pgs_offer){.token = token};
    pgs_message_reply(notice, reply);
    return true;
}

void pgs_message_detach(struct pgs_message *message)
{
    struct pgs_task *task = message->task;
    pgs_line_leave(message);
    if (message->in_transfer) {
        pgs_table_remove(&pgs_transfers, &message->link);
        message->channel->transfers--;
        pgs_long_sends -= is_long_send(message);
    }
    if (message->owns_data)
        pgs_spares_free(message->data, message->offer.bytes);
    message->in_transfer = message->owns_data = false;
    if (task && task->pipe) {
        task->pipe->close(task->pipe, &task->error);
        task->pipe = NULL;
    }
}

void pgs_message_end(struct pgs_message *message)
{
    pgs_message_detach(message);
    if (message->task)
        pgs_task_finish(message->task);
    else
        free(message);
}
