/* A random list of messages that every rank draws alike, and MPI's rules for matching them. Nothing
 * here calls MPI. */
#ifndef PGS_TESTS_ALGOS_MESSAGES_PLAN_H
#define PGS_TESTS_ALGOS_MESSAGES_PLAN_H

#include "tests/algos/messages/forms.h"

#define MOST_PLANNED 48
#define PLAN_TAGS 3

struct planned {
    int from, to, tag, bytes;
    enum mode mode;
    uint64_t seed; /* of the data */
    bool taken;    /* by one of this rank's receives */
};

/* Each rank sends its messages in the order of the list. */
struct plan {
    int count;
    struct planned messages[MOST_PLANNED];
};

/* With tags from `first_tag` on. */
void plan_draw(struct plan *plan, uint64_t seed, int ranks, int first_tag);

/* A receive on the rank `to`; `from` and `tag` may be wildcards. */
struct pattern {
    int from, to, tag;
};

/* The messages that fit a pattern and are not yet taken. */
struct candidates {
    int count, most_bytes;
    bool one_source;          /* then the receive must get the earliest */
    struct planned *earliest; /* in the list */
};

struct candidates plan_find(struct plan *plan, struct pattern pattern);

#endif
