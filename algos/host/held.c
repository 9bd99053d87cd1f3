#include "algos/host/held.h"

#include <pthread.h>

#include "core/host/job.h"
#include "core/host/quirks.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pgs_held *latest;

static bool overlap(int one, int other, int wildcard)
{
    return one == other || one == wildcard || other == wildcard;
}

/* Whether that receive, or one before it, could take such a message. */
static bool is_wanted(const struct pgs_held *held, const struct pgs_team *team, int source, int tag)
{
    while (held && !(held->team == team && overlap(held->source, source, MPI_ANY_SOURCE) &&
                     overlap(held->tag, tag, MPI_ANY_TAG)))
        held = held->earlier;
    return held;
}

bool pgs_held_begin(struct pgs_held *held, const struct pgs_team *team, int source, int tag)
{
    if (pgs_job.on_one_node || !pgs_host_has(PGS_QUIRK_WILDCARD_IS_LOST))
        return false;
    pthread_mutex_lock(&lock);
    const bool holds = source == MPI_ANY_SOURCE || is_wanted(latest, team, source, tag);
    if (holds) {
        *held = (struct pgs_held){team, source, tag, .earlier = latest};
        if (latest)
            latest->later = held;
        latest = held;
    }
    pthread_mutex_unlock(&lock);
    return holds;
}

/* The lock covers the probe, or an earlier receive could take the message and leave meanwhile. */
bool pgs_held_find(struct pgs_held *held, int *source, int *tag)
{
    int found = 0;
    MPI_Status status;
    pthread_mutex_lock(&lock);
    PMPI(Iprobe)(held->source, held->tag, held->team->comm, &found, &status);
    found = found && !is_wanted(held->earlier, held->team, status.MPI_SOURCE, status.MPI_TAG);
    pthread_mutex_unlock(&lock);
    if (found) {
        *source = status.MPI_SOURCE;
        *tag = status.MPI_TAG;
    }
    return found;
}

void pgs_held_end(struct pgs_held *held)
{
    pthread_mutex_lock(&lock);
    if (held->earlier)
        held->earlier->later = held->later;
    *(held->later ? &held->later->earlier : &latest) = held->earlier;
    held->team = NULL;
    pthread_mutex_unlock(&lock);
}
