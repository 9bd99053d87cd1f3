#include "gpu/turn.h"

#include <pthread.h>
#include <stdatomic.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pgs_turn *line; /* oldest first */
static struct pgs_turn *holder;
static atomic_int shares; /* grows only under the lock */

bool pgs_turn_try(struct pgs_turn *turn)
{
    pthread_mutex_lock(&lock);
    if (!turn->in_line) {
        struct pgs_turn **link = &line;
        while (*link && (*link)->ticket <= turn->ticket)
            link = &(*link)->next;
        turn->next = *link;
        turn->in_line = true;
        *link = turn;
    }
    if (!holder && shares == 0 && turn->ticket == line->ticket)
        holder = turn;
    bool held = holder == turn;
    pthread_mutex_unlock(&lock);
    return held;
}

void pgs_turn_yield(struct pgs_turn *turn)
{
    pthread_mutex_lock(&lock);
    if (holder == turn)
        holder = NULL;
    pthread_mutex_unlock(&lock);
}

void pgs_turn_end(struct pgs_turn *turn)
{
    if (!turn->in_line)
        return;
    pthread_mutex_lock(&lock);
    if (holder == turn)
        holder = NULL;
    struct pgs_turn **link = &line;
    while (*link != turn)
        link = &(*link)->next;
    *link = turn->next;
    turn->in_line = false;
    pthread_mutex_unlock(&lock);
}

bool pgs_turn_share(void)
{
    pthread_mutex_lock(&lock);
    bool shared = !holder;
    shares += shared;
    pthread_mutex_unlock(&lock);
    return shared;
}

void pgs_turn_unshare(void)
{
    shares--;
}

bool pgs_turn_is_shared(void)
{
    return shares > 0;
}
