/* Destroying groups. An idle group goes at once. Pending work is waited for, unless the other
 * members turn out to have left without it. */
#include <pthread.h>

#include "core/engine/wait.h"
#include "shim/pg/retired.h"
#include "shim/pg/roll.h"
#include "shim/pg/work.h"
#include "shim/route/router.h"

/* How long to wait before asking the others, between questions, and for the messages that were
 * under way when the last of them closed. */
#define PATIENCE_SECONDS 0.05

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pg_group *groups;

void pgs_group_register(pg_group *group)
{
    pthread_mutex_lock(&lock);
    group->next = groups;
    groups = group;
    pthread_mutex_unlock(&lock);
}

/* Returns false if the group is not registered. Never reads such a group. */
static bool unregister(const pg_group *group)
{
    pthread_mutex_lock(&lock);
    pg_group **link = &groups;
    while (*link && *link != group)
        link = &(*link)->next;
    bool found = *link;
    if (found)
        *link = group->next;
    pthread_mutex_unlock(&lock);
    return found;
}

static bool is_settled(const pg_group *group)
{
    for (int queue = 0; queue < PGS_QUEUES; queue++)
        if (group->pending[queue])
            return false;
    /* A callback that destroys a group must not wait for itself. */
    if (group->callbacks && !pgs_work_in_callback())
        return false;
    unsigned condition = pgs_group_condition(group);
    return !(condition & PGS_GROUP_LENT) || condition & PGS_GROUP_DESERTED;
}

static pg_status settle(struct pgs_caller caller, pg_group *group, double seconds)
{
    struct pgs_waiter waiter = {0};
    struct pgs_rank_list open = {0};
    double ask_at = PATIENCE_SECONDS;
    bool all_closed = false;
    int64_t began = pgs_now();
    while (!is_settled(group)) {
        if (pgs_work_advance_all()) {
            waiter = (struct pgs_waiter){0};
            continue;
        }
        if (!pgs_wait(&waiter))
            continue;
        double waited = (double)(pgs_now() - began) * 1e-9;
        if (waited >= ask_at) {
            open = (struct pgs_rank_list){0};
            pgs_roll_ask_closed(group, &open);
            if (all_closed)
                atomic_fetch_or(&group->condition, PGS_GROUP_DESERTED);
            all_closed = open.count == 0;
            ask_at = waited + PATIENCE_SECONDS + waited / 8;
        }
        /* However short the timeout, the others get the time to answer. */
        if (waited >= seconds + 3 * PATIENCE_SECONDS && !is_settled(group) &&
            (!all_closed || pgs_group_condition(group) & PGS_GROUP_DESERTED))
            return PGS_PG_FAIL(PG_ERR_TIMEOUT, caller,
                               "after %g s, pending work still borrows its buffers and waits for "
                               "%s; the group still exists",
                               seconds, pgs_rank_list_text(&open));
    }
    return PG_OK;
}

static void dismantle(pg_group *group)
{
    MPI_Comm comm = group->team.comm;
    pgs_receive_cache_free(&group->receive_cache);
    pgs_roll_leave(group);
    pgs_router_tear_down(&group->team);
    pgs_retire(comm, group->id);
    pgs_group_release(group);
}

pg_status pg_group_destroy(pg_group *group)
{
    struct pgs_caller caller = {__func__, group};
    PGS_PG_TRY(pgs_check_group(caller));
    if (group == atomic_load(&pgs_world))
        return PGS_PG_INVALID(caller, "only pg_finalize destroys the world");
    if (!unregister(group))
        return PGS_PG_INVALID(((struct pgs_caller){__func__, NULL}),
                              "the group has been destroyed already");
    atomic_fetch_or(&group->condition, PGS_GROUP_CLOSING);
    pg_status status = settle(caller, group, pgs_group_timeout(group));
    if (status == PG_OK)
        dismantle(group);
    else
        pgs_group_register(group);
    return status;
}

void pgs_groups_destroy(void)
{
    pthread_mutex_lock(&lock);
    pg_group *all = groups;
    groups = NULL;
    pthread_mutex_unlock(&lock);

    /* All close first, because the ranks may hold their groups in different orders. */
    for (pg_group *group = all; group; group = group->next)
        atomic_fetch_or(&group->condition, PGS_GROUP_CLOSING);
    for (pg_group *group = all; group; group = group->next)
        settle((struct pgs_caller){"pg_finalize", group}, group, PG_FOREVER);
    atomic_store(&pgs_world, NULL);
    while (all) {
        pg_group *next = all->next;
        dismantle(all);
        all = next;
    }
}
