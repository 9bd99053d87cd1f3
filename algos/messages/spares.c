#include "algos/messages/spares.h"

/* Blocks come in four sizes for each power of two, so that at most a fifth of one is wasted. */
#define STEP_BITS 2
#define STEPS (1U << STEP_BITS)
#define SIZE_CLASSES (STEPS * 24)

struct spare {
    struct spare *next;
};

static struct spare *spares[SIZE_CLASSES];
static size_t kept_bytes;

PGS_INLINE size_t bytes_of(unsigned size_class)
{
    return (size_t)(STEPS + 1 + size_class % STEPS) << size_class / STEPS;
}

_Static_assert((size_t)2 * STEPS << (SIZE_CLASSES / STEPS - 1) >= PGS_MOST_SPARE_BYTES,
               "the longest block needs a class");

/* The smallest that holds that many. */
PGS_INLINE unsigned size_class_of(size_t bytes)
{
    const unsigned shift = 63 - (unsigned)__builtin_clzll(bytes - 1) - STEP_BITS;
    return shift * STEPS + (unsigned)((bytes - 1) >> shift) % STEPS;
}

static void *pop(unsigned size_class)
{
    struct spare *spare = spares[size_class];
    spares[size_class] = spare->next;
    kept_bytes -= bytes_of(size_class);
    return spare;
}

/* Frees the shortest first, and none of the class `spared`. */
static void shrink_to(size_t bytes, unsigned spared)
{
    for (unsigned size_class = 0; size_class < SIZE_CLASSES && kept_bytes > bytes; size_class++)
        while (size_class != spared && spares[size_class] && kept_bytes > bytes)
            free(pop(size_class));
}

void pgs_spares_drop_all(void)
{
    shrink_to(0, SIZE_CLASSES);
}

size_t pgs_spares_kept_bytes(void)
{
    return kept_bytes;
}

void *pgs_spares_take(size_t bytes)
{
    const unsigned size_class = size_class_of(bytes);
    void *block = spares[size_class] ? pop(size_class) : malloc(bytes_of(size_class));
    if (PGS_LIKELY(block) || kept_bytes == 0)
        return block;
    pgs_spares_drop_all();
    return malloc(bytes_of(size_class));
}

/* Other sizes give way, since the program may be done with them. */
void pgs_spares_keep(void *block, size_t bytes)
{
    const unsigned size_class = size_class_of(bytes);
    const size_t most_before = PGS_MOST_SPARE_BYTES - bytes_of(size_class);
    shrink_to(most_before, size_class);
    if (kept_bytes > most_before) {
        free(block);
        return;
    }
    struct spare *spare = block;
    spare->next = spares[size_class];
    spares[size_class] = spare;
    kept_bytes += bytes_of(size_class);
}
