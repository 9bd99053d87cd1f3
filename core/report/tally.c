#include "core/report/tally.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "core/host/job.h"

struct pgs_tally *_Atomic pgs_tallies;
PGS_THREAD_LOCAL struct pgs_tally *pgs_own_tally;
int pgs_traffic_shift;

static pthread_key_t thread_end;
static bool has_thread_end;

static void give_back(void *own)
{
    struct pgs_tally *tally = own;
    pgs_own_tally = NULL;
    tally->call = NULL;
    tally->taken = false;
}

void pgs_tallies_start(void)
{
    while ((pgs_job.size - 1) >> pgs_traffic_shift >= PGS_TRAFFIC_GROUPS)
        pgs_traffic_shift++;
    has_thread_end = pthread_key_create(&thread_end, give_back) == 0;
    pgs_tally();
}

/* Most of its pages are never touched. */
static struct pgs_tally *make(void)
{
    struct pgs_tally *tally = calloc(1, sizeof *tally + (size_t)pgs_job.size * sizeof(pgs_figure));
    if (!tally)
        return NULL;
    tally->taken = true;
    tally->next = pgs_tallies;
    while (!atomic_compare_exchange_weak(&pgs_tallies, &tally->next, tally))
        continue;
    return tally;
}

struct pgs_tally *pgs_tally_take(void)
{
    const int programs_errno = errno;
    struct pgs_tally *tally = pgs_tallies;
    while (tally && atomic_exchange(&tally->taken, true))
        tally = tally->next;
    pgs_own_tally = tally ? tally : make();
    if (has_thread_end)
        pthread_setspecific(thread_end, pgs_own_tally);
    errno = programs_errno;
    return pgs_own_tally;
}
