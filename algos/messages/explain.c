#include "algos/messages/explain.h"

#include "algos/messages/inspect.h"
#include "algos/messages/receive.h"

#define LISTED_ARRIVALS 4
#define LISTED_WAITS 8

void pgs_messages_show_needs(const struct pgs_needs *needs, int64_t until)
{
    uint64_t bits[PGS_MOST_CHANNELS / 64] = {0};
    for (size_t i = 0; i < needs->count; i++) {
        const struct pgs_channel *channel = pgs_channel_to(needs->ranks[i]);
        if (channel)
            bits[channel->index / 64] |= (uint64_t)1 << channel->index % 64;
    }
    for (size_t i = 0; i < PGS_COUNT_OF(bits); i++)
        pgs_channels.own->needs[i] = bits[i];
    pgs_channels.own->needs_until = until;
}

static void print_arrivals(FILE *text, const struct pgs_team *team)
{
    size_t count = 0;
    const struct pgs_arrival *arrival = NULL;
    while ((arrival = pgs_arrival_next(team->messages.origin, arrival))) {
        const struct pgs_envelope held = pgs_arrival_envelope(arrival);
        if (count++ < LISTED_ARRIVALS)
            fprintf(text, "%s from rank %d with tag %d (%zu bytes)",
                    count == 1 ? "; it holds unmatched messages" : ",", held.peer, held.tag,
                    held.bytes);
    }
    if (count > LISTED_ARRIVALS)
        fprintf(text, " and %zu more", count - LISTED_ARRIVALS);
    while ((arrival = pgs_arrival_next(team->messages.origin | PGS_PART_ORIGIN, arrival)))
        count++; /* a collective's, of which the program knows nothing */
    size_t elsewhere = pgs_arrivals_count - count;
    if (elsewhere > 0)
        fprintf(text, "; it holds %zu unmatched message%s on other communicators", elsewhere,
                elsewhere == 1 ? "" : "s");
}

struct partners {
    const struct pgs_team *team;
    bool awaited[PGS_MOST_CHANNELS];
};

static void note_if_part(struct pgs_task *task, void *context)
{
    struct partners *partners = context;
    if (task->is_part && task->team == partners->team)
        partners->awaited[task->envelope.peer] = true;
}

static void print_partners(FILE *text, const struct pgs_team *team)
{
    struct partners partners = {.team = team};
    struct pgs_rank_list list = {0};
    pgs_messages_visit(note_if_part, &partners);
    for (int rank = 0; rank < team->facts.size; rank++)
        if (partners.awaited[rank])
            pgs_rank_list_add(&list, rank);
    if (list.count > 0)
        fprintf(text, "; its collectives wait for %s", pgs_rank_list_text(&list));
}

static void print_finalized(FILE *text, const struct pgs_team *team)
{
    struct pgs_rank_list list = {0};
    for (int rank = 0; rank < team->facts.size; rank++)
        if (team->messages.channels[rank]->inbox->finalizing)
            pgs_rank_list_add(&list, rank);
    if (list.count > 0)
        fprintf(text, "; %s %s finalized", pgs_rank_list_text(&list),
                list.count == 1 ? "has" : "have");
}

/* A depth-first search along the waits, from this rank. */
struct walk {
    int64_t now;
    int length;
    int path[PGS_MOST_CHANNELS];
    int place[PGS_MOST_CHANNELS]; /* 1 + where on the path; 0 if not seen; -1 if a dead end */
};

/* The first channel that `from` waits for and that is no dead end, or -1. */
static int next_needed(const struct walk *walk, int from)
{
    const struct pgs_inbox *inbox = pgs_channels.all[from].inbox;
    for (int to = 0; to < pgs_channels.count && walk->now < inbox->needs_until; to++)
        if (inbox->needs[to / 64] >> to % 64 & 1 && walk->place[to] >= 0)
            return to;
    return -1;
}

/* Returns where on the path a cycle begins that ends with it, or -1. */
static int find_cycle(struct walk *walk)
{
    int next = pgs_channels.own_index;
    do {
        if (next >= 0) {
            walk->path[walk->length++] = next;
            walk->place[next] = walk->length;
        } else {
            walk->place[walk->path[--walk->length]] = -1;
        }
        if (walk->length == 0)
            return -1;
        next = next_needed(walk, walk->path[walk->length - 1]);
    } while (next < 0 || !walk->place[next]);
    return walk->place[next] - 1;
}

static void print_cycle(FILE *text)
{
    struct walk walk = {.now = pgs_now()};
    const int begin = find_cycle(&walk);
    if (begin < 0)
        return;
    const int *cycle = &walk.path[begin], length = walk.length - begin;
    int lowest = 0; /* comes first, so that all ranks say the same */
    for (int i = 1; i < length; i++)
        lowest = cycle[i] < cycle[lowest] ? i : lowest;
    fprintf(text, "; the waits form a cycle: world rank %d",
            pgs_channels.all[cycle[lowest]].world_rank);
    for (int i = 1; i <= length && i <= LISTED_WAITS; i++)
        fprintf(text, "%s waits for %d", i == 1 ? "" : ", which",
                pgs_channels.all[cycle[(lowest + i) % length]].world_rank);
    if (length > LISTED_WAITS)
        fprintf(text, ", and so on through %d ranks", length);
}

void pgs_messages_explain(FILE *text, const struct pgs_team *team)
{
    if (team->messages.channels) {
        if (!team->control) /* a process group has no schedules */
            print_partners(text, team);
        print_arrivals(text, team);
        print_finalized(text, team);
    }
    print_cycle(text);
}
