/* Turns a range of a type's data into runs of memory. */
#include "core/types/layout_tree.h"

/* Up to this many levels of a layout take one call each. */
#define SHALLOW 8

struct walk {
    pgs_run_visitor *visit;
    void *context;
};

/* Addresses are integers here, because MPI_BOTTOM is a null pointer. */
static void visit_run(const struct walk *walk, uintptr_t start, size_t width, size_t rows,
                      ptrdiff_t pitch)
{
    struct pgs_run run = {(char *)start, width, rows, rows > 1 ? pitch : (ptrdiff_t)width};
    walk->visit(&run, walk->context);
}

static void walk_layout(const struct walk *walk, const struct pgs_layout *layout, uintptr_t base,
                        size_t offset, size_t bytes);

/* The address of the item that holds byte *offset of a part; *offset becomes one in that item. */
PGS_INLINE uintptr_t seek_item(const struct pgs_part *part, uintptr_t base, size_t *offset)
{
    uintptr_t item = base + (uintptr_t)part->offset;
    if (*offset >= part->size) {
        item += *offset / part->size * (uintptr_t)part->stride;
        *offset %= part->size;
    }
    return item;
}

static void walk_part(const struct walk *walk, const struct pgs_part *part, uintptr_t base,
                      size_t offset, size_t bytes)
{
    uintptr_t item = seek_item(part, base, &offset);
    while (bytes > 0) {
        size_t width = pgs_min(bytes, part->size - offset), rows = 1;
        if (part->inner) {
            walk_layout(walk, part->inner, item, offset, width);
        } else {
            if (offset == 0 && bytes > width)
                rows = bytes / width;
            visit_run(walk, item + offset, width, rows, part->stride);
        }
        item += rows * (uintptr_t)part->stride;
        bytes -= rows * width;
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
        if (!part->inner || part->inner->depth <= SHALLOW) {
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
    const struct pgs_part *part = part_at(layout, offset);
    for (offset -= part->before; bytes > 0; part++) {
        size_t taken = pgs_min(bytes, part->count * part->size - offset);
        walk_part(walk, part, base, offset, taken);
        bytes -= taken;
        offset = 0;
    }
}

void pgs_type_walk(const struct pgs_type *type, char *base, size_t offset, size_t bytes,
                   pgs_run_visitor *visit, void *context)
{
    if (bytes == 0)
        return;
    struct pgs_part array = pgs_part_of(type, pgs_div_up(offset + bytes, type->size), type->extent);
    walk_part(&(struct walk){visit, context}, &array, (uintptr_t)base, offset, bytes);
}
