/* A hash table of things that are found by an origin and a tag. Those with one key are found in
 * the order in which they were added. */
#ifndef PGS_ALGOS_MESSAGES_TABLE_H
#define PGS_ALGOS_MESSAGES_TABLE_H

#include "core/base.h"

#define PGS_FEW_BUCKETS 64

/* A member of the thing that the table holds. */
struct pgs_link {
    struct pgs_link *next, *previous;
    struct pgs_bucket *bucket;
    uint64_t origin;
    int tag;
};

struct pgs_bucket {
    struct pgs_link *first, *last;
};

struct pgs_table {
    size_t count, mask;         /* there are mask + 1 buckets */
    struct pgs_bucket *buckets; /* `few`, or from malloc */
    struct pgs_bucket few[PGS_FEW_BUCKETS];
};

#define PGS_EMPTY_TABLE(name)                              \
    {                                                      \
        .mask = PGS_FEW_BUCKETS - 1, .buckets = (name).few \
    }

/* Neighbouring tags get neighbouring buckets, which keeps a long run of them in the caches. */
PGS_INLINE struct pgs_bucket *pgs_table_bucket(struct pgs_table *table, uint64_t origin, int tag)
{
    const uint64_t odd = 0x9e3779b97f4a7c15;
    const uint64_t mixed = (origin * odd + (uint32_t)tag / PGS_FEW_BUCKETS) * odd;
    return &table->buckets[((mixed >> 32) + (uint32_t)tag) & table->mask];
}

/* Without the memory to grow, it only gets slower. */
PGS_COLD void pgs_table_grow(struct pgs_table *table);

/* For an empty table. */
PGS_COLD void pgs_table_shrink(struct pgs_table *table);

PGS_INLINE void pgs_bucket_append(struct pgs_bucket *bucket, struct pgs_link *link)
{
    link->bucket = bucket;
    link->next = NULL;
    link->previous = bucket->last;
    *(bucket->last ? &bucket->last->next : &bucket->first) = link;
    bucket->last = link;
}

PGS_INLINE void pgs_table_add(struct pgs_table *table, struct pgs_link *link, uint64_t origin,
                              int tag)
{
    if (PGS_UNLIKELY(table->count++ == table->mask))
        pgs_table_grow(table);
    link->origin = origin;
    link->tag = tag;
    pgs_bucket_append(pgs_table_bucket(table, origin, tag), link);
}

PGS_INLINE void pgs_table_remove(struct pgs_table *table, struct pgs_link *link)
{
    struct pgs_bucket *bucket = link->bucket;
    *(link->previous ? &link->previous->next : &bucket->first) = link->next;
    *(link->next ? &link->next->previous : &bucket->last) = link->previous;
    table->count--;
}

/* The first with that key from `link` on, in its bucket; or NULL. */
PGS_INLINE struct pgs_link *pgs_link_seek(struct pgs_link *link, uint64_t origin, int tag)
{
    while (link && (link->origin != origin || link->tag != tag))
        link = link->next;
    return link;
}

PGS_INLINE struct pgs_link *pgs_table_find(struct pgs_table *table, uint64_t origin, int tag)
{
    return pgs_link_seek(pgs_table_bucket(table, origin, tag)->first, origin, tag);
}

/* `visit` may remove the link that it is given, and must add none to this table. */
void pgs_table_visit(struct pgs_table *table, void (*visit)(struct pgs_link *link, void *context),
                     void *context);

#endif
