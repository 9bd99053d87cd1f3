#include "tests/algos/messages/plan.h"

#include "tests/support/random.h"

/* Mostly small; often at or beside a power of two, or the 48 bytes of a cell. */
static int draw_bytes(uint64_t *seed)
{
    int bits = random_one_in(seed, 40) ? 20 : random_one_in(seed, 3) ? 15 : 8;
    int size = random_one_in(seed, 10) ? 48 : 1 << random_between(seed, bits - 8, bits);
    return random_one_in(seed, 2) ? size + random_between(seed, -1, 1)
                                  : random_between(seed, 0, size);
}

void plan_draw(struct plan *plan, uint64_t seed, int ranks, int first_tag)
{
    int popular = random_between(&seed, 0, ranks - 1);
    plan->count = random_between(&seed, 1, random_one_in(&seed, 4) ? MOST_PLANNED : 12);
    for (int i = 0; i < plan->count; i++) {
        struct planned *message = &plan->messages[i];
        message->to = random_one_in(&seed, 2) ? popular : random_between(&seed, 0, ranks - 1);
        int distance = random_one_in(&seed, 10) ? 0 : random_between(&seed, 1, ranks - 1);
        message->from = (message->to + distance) % ranks;
        message->tag = first_tag + random_between(&seed, 0, PLAN_TAGS - 1);
        message->bytes = draw_bytes(&seed);
        message->mode = random_one_in(&seed, 2) ? STANDARD : random_between(&seed, 0, BUFFERED);
        message->seed = random_next(&seed);
        message->taken = false;
    }
}

static bool fits(const struct planned *message, struct pattern pattern)
{
    return message->to == pattern.to &&
           (pattern.from == MPI_ANY_SOURCE || pattern.from == message->from) &&
           (pattern.tag == MPI_ANY_TAG || pattern.tag == message->tag);
}

struct candidates plan_find(struct plan *plan, struct pattern pattern)
{
    struct candidates found = {.one_source = true};
    for (struct planned *message = plan->messages; message < plan->messages + plan->count;
         message++) {
        if (message->taken || !fits(message, pattern))
            continue;
        if (found.count++ == 0)
            found.earliest = message;
        found.one_source &= message->from == found.earliest->from;
        found.most_bytes = (int)pgs_max(found.most_bytes, message->bytes);
    }
    return found;
}
