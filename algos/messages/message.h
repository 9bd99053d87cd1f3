/* A message that has not ended: a send, a receive, or an arrival that no receive has matched yet.
 * All of this needs pgs_lock. */
#ifndef PGS_ALGOS_MESSAGES_MESSAGE_H
#define PGS_ALGOS_MESSAGES_MESSAGE_H

#include "algos/messages/channel.h"
#include "algos/messages/table.h"
#include "core/engine/task.h"

/* The longest message that is always one packet, and the longest that does not wait for its
 * receive. */
#define PGS_WHOLE_BYTES (8 * PGS_KIB)
#define PGS_EAGER_BYTES (256 * PGS_KIB)

/* Stands for any rank in an origin. */
#define PGS_ANY_RANK PGS_RANK_MASK

/* The form of a receive or a probe: a bit for each wildcard that it has. */
enum {
    PGS_FORM_ANY_RANK = 1,
    PGS_FORM_ANY_TAG = 2,
    PGS_FORM_ANY = PGS_FORM_ANY_RANK | PGS_FORM_ANY_TAG,
    PGS_FORMS
};

PGS_INLINE int pgs_form_of(uint64_t origin, int tag)
{
    return ((origin & PGS_RANK_MASK) == PGS_ANY_RANK ? PGS_FORM_ANY_RANK : 0) |
           (tag == MPI_ANY_TAG ? PGS_FORM_ANY_TAG : 0);
}

/* What a receive of that form names if it matches an envelope with this origin, or tag. */
PGS_INLINE uint64_t pgs_origin_in_form(int form, uint64_t origin)
{
    return form & PGS_FORM_ANY_RANK ? origin | PGS_ANY_RANK : origin;
}

PGS_INLINE int pgs_tag_in_form(int form, int tag)
{
    return form & PGS_FORM_ANY_TAG ? MPI_ANY_TAG : tag;
}

enum pgs_message_kind {
    PGS_MESSAGE_SEND,
    PGS_MESSAGE_RECEIVE,
    PGS_MESSAGE_ARRIVAL
};

struct PGS_MAY_ALIAS pgs_message {
    struct pgs_link link;        /* in pgs_posted, or in pgs_transfers while `in_transfer` */
    struct pgs_task *task;       /* whose state this is; NULL if it is from malloc */
    struct pgs_channel *channel; /* NULL for a receive that names no source and has not matched */
    struct pgs_message *next;    /* in its line */
    char *data;                  /* in one piece that the CPU can reach, or NULL */
    size_t moved;
    uint64_t number;        /* of a posted receive, among all */
    struct pgs_offer offer; /* `bytes` is always set for a send and for what has matched */
    uint8_t kind;           /* enum pgs_message_kind */
    uint8_t line;           /* enum pgs_line; PGS_LINES if it is in none */
    uint8_t reply;          /* enum pgs_packet_kind, in PGS_LINE_REPLIES */
    uint8_t form;           /* of a posted receive */
    bool posted, in_transfer;
    bool owns_data; /* `offer.bytes` from pgs_spares_alloc */
    bool granted;   /* its offer needs no answer, or has had one */
    bool retracts;  /* the program has cancelled the send */
};

/* The receives that wait for a message, by what they name; and the offers under way, by token. */
extern struct pgs_table pgs_posted, pgs_transfers;

/* How many of those are sends that are not eager. */
extern size_t pgs_long_sends;

static inline struct pgs_message *pgs_message_of(struct pgs_task *task)
{
    return PGS_STATE(task, struct pgs_message);
}

/* What to add to the origin of its team. */
PGS_INLINE uint64_t pgs_origin_flag_of(const struct pgs_task *task)
{
    return task->is_part ? PGS_PART_ORIGIN : 0;
}

PGS_INLINE void pgs_message_init(struct pgs_message *message, enum pgs_message_kind kind,
                                 struct pgs_task *task, struct pgs_channel *channel, char *data)
{
    message->task = task;
    message->channel = channel;
    message->data = data;
    message->moved = 0;
    message->kind = kind;
    message->line = PGS_LINES;
    message->posted = message->in_transfer = message->owns_data = false;
    message->granted = message->retracts = false;
}

/* Enter and find an offer by its token. */
void pgs_transfer_begin(struct pgs_message *message);
struct pgs_message *pgs_transfer_find(const struct pgs_channel *channel, uint64_t token, bool sent);

/* A message stands in one line at a time. Leaving none is harmless. */
void pgs_line_join(struct pgs_message *message, enum pgs_line line);
void pgs_line_leave(struct pgs_message *message);

static inline void pgs_message_reply(struct pgs_message *message, enum pgs_packet_kind reply)
{
    message->reply = reply;
    pgs_line_join(message, PGS_LINE_REPLIES);
}

/* The same for an offer that has no message here any more. False for lack of memory. */
bool pgs_message_notify(struct pgs_channel *channel, enum pgs_packet_kind reply, uint64_t token);

/* Takes a message out of its line and out of pgs_transfers, and lets go of its buffer. */
void pgs_message_detach(struct pgs_message *message);

/* The same, and then it ends with the error that its task holds; or it is freed. */
void pgs_message_end(struct pgs_message *message);

#endif
