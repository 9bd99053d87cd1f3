/* One lasting copy of each name that the counters refer to. */
#ifndef PGS_CORE_REPORT_NAMES_H
#define PGS_CORE_REPORT_NAMES_H

#include <stdatomic.h>

/* A program may name communicators without end. */
#define PGS_MOST_NAMES 1024

/* Zero it to start. */
struct pgs_names {
    char *_Atomic places[2 * PGS_MOST_NAMES];
    atomic_int count;
};

/* Takes no lock. NULL for an empty name, and when there is no room. */
const char *pgs_names_keep(struct pgs_names *names, const char *name);

#endif
