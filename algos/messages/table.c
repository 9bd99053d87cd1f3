#include "algos/messages/table.h"

#include <stdlib.h>
#include <string.h>

#define GROWTH_BITS 2

void pgs_table_grow(struct pgs_table *table)
{
    const size_t old_count = pgs_table_buckets(table);
    struct pgs_bucket *old = table->many ? table->many : table->few;
    struct pgs_bucket *more = calloc(old_count << GROWTH_BITS, sizeof *more);
    if (!more)
        return;
    table->many = more;
    table->more_bits += GROWTH_BITS;
    for (size_t i = 0; i < old_count; i++)
        for (struct pgs_link *link = old[i].first, *next; link; link = next) {
            next = link->next;
            pgs_bucket_append(pgs_table_bucket(table, link->origin, link->tag), link);
        }
    if (old != table->few)
        free(old);
}

void pgs_table_shrink(struct pgs_table *table)
{
    free(table->many);
    memset(table, 0, sizeof *table);
}

void pgs_table_visit(struct pgs_table *table, void (*visit)(struct pgs_link *link, void *context),
                     void *context)
{
    struct pgs_bucket *buckets = table->many ? table->many : table->few;
    for (size_t i = 0; i < pgs_table_buckets(table) && table->count > 0; i++)
        for (struct pgs_link *link = buckets[i].first, *next; link; link = next) {
            next = link->next;
            visit(link, context);
        }
}
