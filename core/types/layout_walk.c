/* Cuts a range of a type's data into whole parts, and turns those into runs of memory. */
#include "core/types/layout_tree.h"

/* Up to this many levels of a layout take one call each. */
#define SHALLOW 8

struct walk {
    pgs_parts_visitor *visit;
    void *context;
};

static void walk_layout(const struct walk *walk, const struct pgs_layout *layout, uintptr_t base,
                        size_t offset, size_t bytes);

/* The address of the item that holds byte *offset of a part; *offset becomes one in that item. */
PGS_INLINE uintptr_t seek_item(const struct pgs_part *part, uintptr_t base, size_t *offset)
{
    if (*offset < part->size)
        return pgs_item_at(part, base, 0);
    const size_t index = *offset / part->size;
    *offset %= part->size;
    return pgs_item_at(part, base, index);
}

static void walk_item(const struct walk *walk, const struct pgs_part *part, uintptr_t item,
                      size_t offset, size_t bytes)
{
    if (part->inner)
        walk_layout(walk, part->inner, item, offset, bytes);
    else
        walk->visit(&(struct pgs_part){.count = 1, .size = bytes}, 1, item + offset, bytes,
                    walk->context);
}

static bool is_shallow(const struct pgs_part *part)
{
    return !part->inner || part->inner->depth <= SHALLOW;
}

static void walk_part(const struct walk *walk, const struct pgs_part *part, uintptr_t base,
                      size_t offset, size_t bytes)
{
    uintptr_t item = seek_item(part, base, &offset);
    while (bytes > 0) {
        size_t taken = pgs_min(bytes, part->size - offset), items = 1;
        if (taken == part->size && is_shallow(part)) {
            if (bytes > taken)
                items = bytes / taken;
            const struct pgs_part whole = {0, part->stride, items, part->size, part->inner, 0};
            taken *= items;
            walk->visit(&whole, 1, item, taken, walk->context);
        } else {
            walk_item(walk, part, item, offset, taken);
        }
        item += items * (uintptr_t)part->stride;
        bytes -= taken;
        offset = 0;
    }
}

static const struct pgs_part *part_at(const struct pgs_layout *layout, size_t offset)
{
    size_t low = 0, high = offset > 0 ? layout->count : 1;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (layout->parts[middle].before <= offset)
            low = middle;
        else
            high = middle;
    }
    return &layout->parts[low];
}

/* Types may nest more deeply than the stack allows. So this goes down in a loop while the range
 * lies in one item, and hands a deep item at most half of the range: the calls then nest no more
 * deeply than the length has bits. */
__attribute__((noinline)) static void walk_deep_layout(const struct walk *walk,
                                                       const struct pgs_layout *layout,
                                                       uintptr_t base, size_t offset, size_t bytes)
{
    const size_t half = pgs_div_up(bytes, 2);
    while (bytes > 0) {
        const struct pgs_part *part = part_at(layout, offset);
        size_t within = offset - part->before;
        size_t taken = pgs_min(bytes, part->count * part->size - within);
        if (is_shallow(part)) {
            walk_part(walk, part, base, within, taken);
        } else {
            uintptr_t item = seek_item(part, base, &within);
            if (bytes <= part->size - within) {
                layout = part->inner;
                base = item;
                offset = within;
                continue;
            }
            taken = pgs_min(part->size - within, half);
            walk_deep_layout(walk, part->inner, item, within, taken);
        }
        offset += taken;
        bytes -= taken;
    }
}

static void walk_layout(const struct walk *walk, const struct pgs_layout *layout, uintptr_t base,
                        size_t offset, size_t bytes)
{
    if (PGS_UNLIKELY(layout->depth > SHALLOW)) {
        walk_deep_layout(walk, layout, base, offset, bytes);
        return;
    }
    const size_t end = offset + bytes;
    const struct pgs_part *first = part_at(layout, offset), *last = part_at(layout, end - 1);
    if (first < last) {
        const struct pgs_part *next = first + 1;
        walk_part(walk, first, base, offset - first->before, next->before - offset);
        if (next < last)
            walk->visit(next, (size_t)(last - next), base, last->before - next->before,
                        walk->context);
        offset = last->before;
    }
    walk_part(walk, last, base, offset - last->before, end - offset);
}

void pgs_type_cut(const struct pgs_type *type, uintptr_t base, size_t offset, size_t bytes,
                  pgs_parts_visitor *visit, void *context)
{
    if (bytes == 0)
        return;
    struct pgs_part array = pgs_part_of(type, pgs_div_up(offset + bytes, type->size), type->extent);
    walk_part(&(struct walk){visit, context}, &array, base, offset, bytes);
}

struct runs {
    pgs_run_visitor *visit;
    void *context;
};

static void visit_runs(const struct pgs_part *parts, size_t count, uintptr_t base, size_t bytes,
                       void *context)
{
    const struct runs *runs = context;
    (void)bytes;
    for (const struct pgs_part *part = parts; part < parts + count; part++) {
        if (part->inner) {
            for (size_t i = 0; i < part->count; i++)
                visit_runs(part->inner->parts, part->inner->count, pgs_item_at(part, base, i),
                           part->size, context);
        } else {
            const struct pgs_run run = {(char *)pgs_item_at(part, base, 0), part->size, part->count,
                                        part->count > 1 ? part->stride : (ptrdiff_t)part->size};
            runs->visit(&run, runs->context);
        }
    }
}

void pgs_type_walk(const struct pgs_type *type, char *base, size_t offset, size_t bytes,
                   pgs_run_visitor *visit, void *context)
{
    pgs_type_cut(type, (uintptr_t)base, offset, bytes, visit_runs, &(struct runs){visit, context});
}
