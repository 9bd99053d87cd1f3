#include "algos/messages/table.h"

#include <stdlib.h>

#define GROWTH_BITS 2

void pgs_table_grow(struct pgs_table *table)
{
    const size_t old_count = table->mask + 1;
    struct pgs_bucket *old = table->buckets;
    struct pgs_bucket *more = calloc(old_count << GROWTH_BITS, sizeof *more);
    if (!more)
        return;
    table->buckets = more;
    table->mask = (old_count << GROWTH_BITS) - 1;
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
    if (table->buckets != table->few)
        free(table->buckets);
    *table = (struct pgs_table)PGS_EMPTY_TABLE(*table);
}

void pgs_table_visit(struct pgs_table *table, void (*visit)(struct pgs_link *link, void *context),
                     void *context)
{
    for (size_t i = 0; i <= table->mask && table->count > 0; i++)
        for (struct pgs_link *link = table->buckets[i].first, *next; link; link = next) {
            next = link->next;
            visit(link, context);
        }
}
