#include "algos/messages/arrival.h"

#include "algos/messages/spares.h"
#include "core/engine/hook.h"
#include "core/engine/lock.h"
#include "core/host/job.h"

/* From the first of these on, senders wait for their receives, as long as the program keeps taking
 * messages. The second bounds what is buffered for one that does not. */
#define CONGESTED_BYTES (32 * PGS_MIB)
#define MOST_BUFFERED_BYTES (128 * PGS_MIB)

/* What has not changed for two such periods has waited long. */
#define AGING_PERIOD (100 * PGS_MILLISECOND)

/* A program that takes nothing may be waiting, outside pgshim, for what lies behind a flood. So
 * even a sparing thread keeps this many more in each period. On a host without a hook, it may be in
 * one of the host's calls, which would take them in far faster. */
#define TRICKLE 32
#define TRICKLE_UNHOOKED 2048

atomic_size_t pgs_arrivals_count;

static struct pgs_table tables[PGS_FORMS] = {PGS_EMPTY_TABLE(tables[0]), PGS_EMPTY_TABLE(tables[1]),
                                             PGS_EMPTY_TABLE(tables[2]),
                                             PGS_EMPTY_TABLE(tables[3])};

/* A bit for each table in use. Those of one wildcard are filled when a receive first needs them. */
static unsigned forms_in_use = 1U << 0 | 1U << PGS_FORM_ANY;

static size_t held_bytes;
static unsigned congested_periods; /* since the program last took an arrival */
static unsigned trickle;           /* what is left of it in this period */

PGS_THREAD_LOCAL bool pgs_keeps_sparingly;

static void show_congestion(void)
{
    const size_t limit = congested_periods < 2 ? CONGESTED_BYTES : MOST_BUFFERED_BYTES;
    bool was = atomic_load_explicit(&pgs_channels.own->congested, memory_order_relaxed);
    if (PGS_UNLIKELY(was ? held_bytes < limit / 2 : held_bytes > limit))
        pgs_channels.own->congested = !was;
}

static void weigh(struct pgs_arrival *arrival, size_t weight)
{
    held_bytes += weight - arrival->weight;
    arrival->weight = weight;
    show_congestion();
}

static void recount(void)
{
    atomic_store_explicit(&pgs_arrivals_count, tables[0].count, memory_order_relaxed);
}

PGS_INLINE void file(struct pgs_arrival *arrival, int form)
{
    pgs_table_add(&tables[form], &arrival->filed[form],
                  pgs_origin_in_form(form, arrival->filed[0].origin),
                  pgs_tag_in_form(form, arrival->filed[0].tag));
}

bool pgs_arrival_lacks_memory(const struct pgs_channel *channel)
{
    static bool has_said;
    if (!has_said)
        pgs_say("warning: rank %d has no memory for a message from rank %d that came before its "
                "receive, so the later ones wait behind it; if the job hangs, give it more memory "
                "or set PGSHIM_MESSAGES=off",
                pgs_job.rank, channel->world_rank);
    has_said = true;
    return false;
}

bool pgs_arrival_keep(struct pgs_channel *channel, const struct pgs_packet *packet, uint32_t stamp,
                      const char *payload)
{
    if (PGS_UNLIKELY(pgs_keeps_sparingly) && pgs_channels.own->congested) {
        if (trickle == 0)
            return false;
        trickle--;
    }
    const size_t bytes = pgs_stamp_bytes(stamp);
    struct pgs_arrival *arrival = pgs_spares_alloc(sizeof *arrival + bytes);
    if (!arrival)
        return pgs_arrival_lacks_memory(channel);
    struct pgs_message *message = &arrival->message;
    pgs_message_init(message, PGS_MESSAGE_ARRIVAL, NULL, channel, NULL);
    arrival->weight = 0;
    arrival->claimed = arrival->aged = arrival->spoiled = false;
    if (pgs_stamp_kind(stamp) == PGS_PACKET_WHOLE) {
        pgs_copy(arrival->whole, payload, bytes);
        message->data = arrival->whole;
        message->offer = (struct pgs_offer){.bytes = bytes, .eager = true};
        message->moved = bytes;
    } else {
        message->offer = packet->offer;
        pgs_transfer_begin(message);
    }
    message->granted = message->offer.eager && !message->offer.synchronous;
    /* An eager offer counts in full, since many more may follow before its pieces do. */
    weigh(arrival, sizeof *arrival + (message->offer.eager ? message->offer.bytes : 0));
    pgs_table_add(&tables[0], &arrival->filed[0], packet->origin, packet->tag);
    for (int form = 1; form < PGS_FORMS; form++)
        if (forms_in_use >> form & 1)
            file(arrival, form);
    recount();
    return true;
}

bool pgs_arrival_make_room(struct pgs_arrival *arrival)
{
    struct pgs_message *message = &arrival->message;
    if (!message->data && (message->data = pgs_spares_alloc(message->offer.bytes))) {
        message->owns_data = true;
        weigh(arrival, sizeof *arrival + message->offer.bytes);
    }
    return message->data;
}

static struct pgs_arrival *arrival_at(struct pgs_link *link, int form)
{
    return link
               ? (struct pgs_arrival *)((char *)(link - form) - offsetof(struct pgs_arrival, filed))
               : NULL;
}

static void file_late(struct pgs_link *link, void *form)
{
    file(arrival_at(link, PGS_FORM_ANY), *(const int *)form);
}

struct pgs_arrival *pgs_arrival_find(uint64_t origin, int tag)
{
    int form = pgs_form_of(origin, tag);
    if (PGS_UNLIKELY(!(forms_in_use >> form & 1))) {
        forms_in_use |= 1U << form;
        pgs_table_visit(&tables[PGS_FORM_ANY], file_late, &form); /* in the order of arrival */
    }
    return arrival_at(pgs_table_find(&tables[form], origin, tag), form);
}

struct pgs_arrival *pgs_arrival_next(uint64_t origin, const struct pgs_arrival *arrival)
{
    const int form = PGS_FORM_ANY;
    origin |= PGS_ANY_RANK;
    return arrival ? arrival_at(pgs_link_seek(arrival->filed[form].next, origin, MPI_ANY_TAG), form)
                   : pgs_arrival_find(origin, MPI_ANY_TAG);
}

void pgs_arrival_claim(struct pgs_arrival *arrival)
{
    if (arrival->claimed)
        return;
    arrival->claimed = true;
    for (int form = 0; form < PGS_FORMS; form++)
        if (forms_in_use >> form & 1)
            pgs_table_remove(&tables[form], &arrival->filed[form]);
    recount();
}

void pgs_arrival_forget(struct pgs_arrival *arrival)
{
    pgs_arrival_claim(arrival);
    congested_periods = 0;
    weigh(arrival, 0);
    pgs_message_detach(&arrival->message);
}

void pgs_arrival_drop(struct pgs_arrival *arrival)
{
    const struct pgs_message *message = &arrival->message;
    const size_t bytes = message->data && !message->owns_data ? message->offer.bytes : 0;
    pgs_arrival_forget(arrival);
    pgs_spares_free(arrival, sizeof *arrival + bytes);
}

/* No host buffers a long one, so a program may have forgotten it and freed its buffer. */
static bool is_worth_buffering(const struct pgs_message *offered, bool long_ones)
{
    return offered->offer.bytes <= PGS_EAGER_BYTES ||
           (long_ones &&
            atomic_load_explicit(&offered->channel->in->awaited, memory_order_relaxed));
}

static void buffer_if_old(struct pgs_link *link, void *long_ones)
{
    struct pgs_message *message = (struct pgs_message *)link;
    struct pgs_arrival *arrival = (struct pgs_arrival *)link;
    if (message->kind != PGS_MESSAGE_ARRIVAL)
        return;
    if (arrival->aged && !message->granted && !message->offer.synchronous &&
        is_worth_buffering(message, *(const bool *)long_ones) &&
        held_bytes + message->offer.bytes <= MOST_BUFFERED_BYTES &&
        pgs_channel_reserve(message->channel, 0) && pgs_arrival_make_room(arrival)) {
        pgs_channel_publish(message->channel, PGS_PACKET_GRANT, message->offer.token, 0, 0);
        message->granted = true;
    }
    arrival->aged = true;
}

void pgs_arrivals_age(int64_t now, bool long_ones)
{
    static _Atomic int64_t due;
    if (now < due)
        return;
    due = now + AGING_PERIOD;
    pgs_lock();
    if (pgs_channels.own->congested && ++congested_periods == 2)
        pgs_channels.own->congested = held_bytes > MOST_BUFFERED_BYTES;
    trickle = congested_periods < 2 ? 0 : pgs_hook_kind() ? TRICKLE : TRICKLE_UNHOOKED;
    pgs_table_visit(&pgs_transfers, buffer_if_old, &long_ones);
    due = pgs_now() + AGING_PERIOD; /* the visit itself may take longer */
    pgs_unlock();
}

void pgs_arrivals_drop(uint64_t origin)
{
    for (struct pgs_arrival *arrival; (arrival = pgs_arrival_next(origin, NULL));)
        pgs_arrival_drop(arrival);
}

static void drop_linked(struct pgs_link *link, void *unused)
{
    (void)unused;
    pgs_arrival_drop(arrival_at(link, 0));
}

void pgs_arrivals_drop_all(void)
{
    pgs_table_visit(&tables[0], drop_linked, NULL);
    for (int form = 0; form < PGS_FORMS; form++)
        pgs_table_shrink(&tables[form]);
}
