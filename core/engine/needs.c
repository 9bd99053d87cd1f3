#include "core/engine/needs.h"

#include "core/engine/transport.h"

#define FIRST_SHOWN_AFTER (5 * PGS_MILLISECOND)
#define SHOWN_EVERY (20 * PGS_MILLISECOND)

/* This outlasts a wait that expires: its peers time out a moment later, and one in slices goes on.
 */
#define BELIEVED_FOR (200 * PGS_MILLISECOND)

PGS_THREAD_LOCAL int64_t pgs_needs_shown_at;

static bool is_in_transport(const struct pgs_request *request)
{
    return request->state == PGS_REQUEST_PARKED ||
           (request->call && request->kind != PGS_COLLECTIVE &&
            request->phase != PGS_REQUEST_WAITING && request->task.algorithm->parks);
}

static bool is_on_board(const struct pgs_request *request)
{
    const struct pgs_task *task = &request->task;
    return request->state != PGS_REQUEST_DONE && request->kind == PGS_COLLECTIVE &&
           request->phase == PGS_REQUEST_RUNNING && !task->on_device &&
           (task->path == PGS_PATH_SHM || task->path == PGS_PATH_MULTI_NODE);
}

static void list_missing(struct pgs_request *request, bool only_absent,
                         struct pgs_rank_list *missing)
{
    struct pgs_task *task = &request->task;
    const struct pgs_transport *transport = pgs_transport;
    if (transport && is_in_transport(request))
        transport->list_missing(task, only_absent, missing);
    else if (is_on_board(request) && task->team->list_missing)
        task->team->list_missing(task, missing);
}

void pgs_request_list_missing(struct pgs_request *request, struct pgs_rank_list *missing)
{
    list_missing(request, false, missing);
}

void pgs_needs_add(struct pgs_needs *needs, int rank)
{
    if (rank >= 0 && needs->count < PGS_COUNT_OF(needs->ranks))
        needs->ranks[needs->count++] = rank;
}

void pgs_request_list_needs(struct pgs_request *request, struct pgs_needs *needs)
{
    struct pgs_rank_list missing = {0};
    list_missing(request, true, &missing);
    for (int i = 0; i < pgs_rank_list_kept(&missing); i++)
        pgs_needs_add(needs, missing.first[i]);
}

void pgs_needs_show(pgs_list_needs *list, void *context, int64_t waited, int64_t now)
{
    const struct pgs_transport *transport = pgs_transport;
    if (waited < FIRST_SHOWN_AFTER || now - pgs_needs_shown_at < SHOWN_EVERY || !transport)
        return;
    struct pgs_needs needs = {0};
    list(context, &needs);
    transport->show_needs(&needs, now + BELIEVED_FOR);
    pgs_needs_shown_at = now;
}

void pgs_needs_withdraw(void)
{
    const struct pgs_transport *transport = pgs_transport;
    if (transport)
        transport->show_needs(&(struct pgs_needs){0}, 0);
    pgs_needs_shown_at = 0;
}
