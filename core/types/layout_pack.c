/* Copies between a type's data in host memory and memory without gaps.
 *
 * A derived type often has thousands of runs of a few bytes. So no run takes a call or a division,
 * and the test of its width is shared by as many runs as can be. */
#include <stdlib.h>
#include <string.h>

#include "core/types/layout_tree.h"

/* An array of short items goes member by member, so many items at a time. They stay in the cache.
 */
#define LONGEST_SHORT_ITEM 256
#define FEWEST_ITEMS_AT_ONCE 8
#define MOST_ITEMS_AT_ONCE 32

struct rows {
    uintptr_t start;
    ptrdiff_t pitch;
};

/* For a width from `unit` to twice that: its first and its last `unit` bytes. */
PGS_INLINE void copy_ends(size_t unit, size_t width, size_t count, struct rows to, struct rows from)
{
    for (; count > 0; count--, to.start += to.pitch, from.start += from.pitch) {
        memcpy((char *)to.start, (char *)from.start, unit);
        memcpy((char *)to.start + width - unit, (char *)from.start + width - unit, unit);
    }
}

PGS_INLINE void copy_each(size_t width, size_t count, struct rows to, struct rows from)
{
#pragma GCC unroll 4
    for (; count > 0; count--, to.start += to.pitch, from.start += from.pitch)
        memcpy((char *)to.start, (char *)from.start, width);
}

PGS_INLINE void copy_rows(size_t width, size_t count, struct rows typed, struct rows dense,
                          bool unpacks)
{
    const struct rows to = unpacks ? typed : dense, from = unpacks ? dense : typed;
    if (width == 8)
        copy_each(8, count, to, from);
    else if (width == 4)
        copy_each(4, count, to, from);
    else if (width > 64)
        copy_each(width, count, to, from);
    else if (width > 32)
        copy_ends(32, width, count, to, from);
    else if (width > 16)
        copy_ends(16, width, count, to, from);
    else if (width > 8)
        copy_ends(8, width, count, to, from);
    else if (width > 4)
        copy_ends(4, width, count, to, from);
    else if (width > 1)
        copy_ends(2, width, count, to, from);
    else
        copy_each(1, count, to, from);
}

static void copy_by_members(const struct pgs_layout *layout, size_t items, struct rows typed,
                            struct rows dense, bool unpacks)
{
    for (const struct pgs_part *part = layout->parts; part < layout->parts + layout->count; part++)
        for (size_t i = 0; i < part->count; i++, dense.start += part->size) {
            const struct rows member = {pgs_item_at(part, typed.start, i), typed.pitch};
            if (part->inner)
                copy_by_members(part->inner, items, member, dense, unpacks);
            else
                copy_rows(part->size, items, member, dense, unpacks);
        }
}

/* Where items overlap, the later one must win, as it does on the hosts. */
static bool goes_by_members(const struct pgs_part *part)
{
    return part->count >= FEWEST_ITEMS_AT_ONCE && part->size <= LONGEST_SHORT_ITEM &&
           labs(part->stride) >= part->inner->high - part->inner->low;
}

static void copy_parts(const struct pgs_part *parts, size_t count, uintptr_t base, uintptr_t dense,
                       bool unpacks);

static void copy_items(const struct pgs_part *part, uintptr_t base, uintptr_t dense, bool unpacks)
{
    const struct pgs_layout *inner = part->inner;
    if (!goes_by_members(part)) {
        for (size_t i = 0; i < part->count; i++)
            copy_parts(inner->parts, inner->count, pgs_item_at(part, base, i),
                       dense + i * part->size, unpacks);
        return;
    }
    /* Items a power of two apart compete for the ways of one cache set. */
    const size_t batch = part->stride % 2048 == 0 ? FEWEST_ITEMS_AT_ONCE : MOST_ITEMS_AT_ONCE;
    for (size_t i = 0; i < part->count; i += batch)
        copy_by_members(inner, pgs_min(batch, part->count - i),
                        (struct rows){pgs_item_at(part, base, i), part->stride},
                        (struct rows){dense + i * part->size, (ptrdiff_t)part->size}, unpacks);
}

static void copy_parts(const struct pgs_part *parts, size_t count, uintptr_t base, uintptr_t dense,
                       bool unpacks)
{
    for (const struct pgs_part *part = parts; part < parts + count; part++) {
        const size_t bytes = part->count * part->size;
        if (part->inner)
            copy_items(part, base, dense, unpacks);
        else
            copy_rows(part->size, part->count,
                      (struct rows){pgs_item_at(part, base, 0), part->stride},
                      (struct rows){dense, (ptrdiff_t)part->size}, unpacks);
        dense += bytes;
    }
}

struct transfer {
    uintptr_t dense; /* advances */
    bool unpacks;
};

static void transfer_parts(const struct pgs_part *parts, size_t count, uintptr_t base, size_t bytes,
                           void *context)
{
    struct transfer *transfer = context;
    copy_parts(parts, count, base, transfer->dense, transfer->unpacks);
    transfer->dense += bytes;
}

void pgs_type_pack(const struct pgs_type *type, const char *base, size_t offset, size_t bytes,
                   void *to)
{
    pgs_type_cut(type, (uintptr_t)base, offset, bytes, transfer_parts,
                 &(struct transfer){(uintptr_t)to, false});
}

void pgs_type_unpack(const struct pgs_type *type, char *base, size_t offset, size_t bytes,
                     const void *from)
{
    pgs_type_cut(type, (uintptr_t)base, offset, bytes, transfer_parts,
                 &(struct transfer){(uintptr_t)from, true});
}
