/* Call sites. The jump behind each exported MPI name notes where its call will return to. If that
 * is in a wrapper (a Fortran binding, a profiler, pgshim itself), the site is the wrapper's caller.
 * pgshim-report turns the addresses into functions and lines after the run. */
#ifndef PGS_CORE_REPORT_SITES_H
#define PGS_CORE_REPORT_SITES_H

#include "core/base.h"

/* Whether the jumps should note their callers. */
extern bool pgs_sites_wanted;

struct pgs_return {
    const void *address; /* NULL once the call has been counted */
    const char *stack;   /* the caller's stack pointer */
};

/* What is known of the MPI call that this thread has last begun. */
struct pgs_call_start {
    struct pgs_return from;
    int64_t ticks; /* when it began, unless that is 0 or the call has taken it */
};

extern PGS_THREAD_LOCAL struct pgs_call_start pgs_call_start;

/* The others are pg_*, which are not reached through a jump. */
PGS_INLINE bool pgs_is_mpi_call(const char *name)
{
    return *name == 'M';
}

/* A site as it is the same in every process. */
struct pgs_site {
    const char *object;   /* the path of the program or library; NULL if there is no site */
    const char *build_id; /* in hex, or NULL */
    uintptr_t offset;     /* of the return address, as the object was linked */
};

/* The sizes of wrappers' stack frames, which spare most calls the unwinding. */
struct pgs_site_cache {
    struct pgs_frame {
        const void *address;
        size_t bytes; /* 0 if it varies */
        uint64_t uses;
    } frames[256];
};

struct pgs_wrappers {
    size_t count;
    struct {
        uintptr_t start, bytes;
    } code[8];
};

extern struct pgs_wrappers pgs_wrappers;

void pgs_sites_start(void);

PGS_INLINE bool pgs_is_in_wrapper(const void *address)
{
    for (size_t i = 0; i < pgs_wrappers.count; i++)
        if ((uintptr_t)address - pgs_wrappers.code[i].start < pgs_wrappers.code[i].bytes)
            return true;
    return false;
}

const void *pgs_site_behind_wrappers(struct pgs_site_cache *cache, struct pgs_return from);

/* The site of the call that this thread is in, or NULL. */
PGS_INLINE const void *pgs_site_take(struct pgs_site_cache *cache)
{
    const struct pgs_return from = pgs_call_start.from;
    pgs_call_start.from.address = NULL;
    return from.address && pgs_is_in_wrapper(from.address) ? pgs_site_behind_wrappers(cache, from)
                                                           : from.address;
}

struct pgs_site pgs_site_describe(const void *address);

#endif
