#include "algos/messages/explain.h"

#include "algos/messages/inspect.h"
#include "algos/messages/receive.h"

#define LISTED_ARRIVALS 4
#define LISTED_WAITS 8

void pgs_messages_show_wait(const struct pgs_team *team, int peer, int64_t until)
{
    if (team && peer == MPI_ANY_SOURCE && team->facts.size == 2)
        peer = !team->rank;
    pgs_channels.own->awaits_until = until;
    pgs_channels.own->awaits = team && peer >= 0 ? team->messages.channels[peer]->index + 1 : 0;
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

static int awaited_by(int index)
{
    if (index < 0)
        return index;
    const struct pgs_inbox *inbox = pgs_channels.all[index].inbox;
    return pgs_now() < inbox->awaits_until ? inbox->awaits - 1 : -1;
}

static void print_cycle(FILE *text)
{
    /* After as many steps as there are ranks, a walk that has not ended is on a cycle. */
    int start = pgs_channels.own_index;
    for (int steps = 0; steps < pgs_channels.count; steps++)
        start = awaited_by(start);
    if (start < 0)
        return;
    int length = 1;
    for (int at = awaited_by(start), first = start; at != first; at = awaited_by(at), length++) {
        if (at < 0 || length > pgs_channels.count)
            return; /* some wait has just ended */
        start = at < start ? at : start;
    }
    fprintf(text, "; the waits form a cycle: world rank %d", pgs_channels.all[start].world_rank);
    int at = start;
    for (int i = 0; i < length && i < LISTED_WAITS && (at = awaited_by(at)) >= 0; i++)
        fprintf(text, "%s waits for %d", i == 0 ? "" : ", which", pgs_channels.all[at].world_rank);
    if (length > LISTED_WAITS)
        fprintf(text, ", and so on through %d ranks", length);
}

void pgs_messages_explain(FILE *text, const struct pgs_team *team)
{
    if (!team->control) /* a process group has no schedules */
        print_partners(text, team);
    print_arrivals(text, team);
    print_finalized(text, team);
    print_cycle(text);
}
