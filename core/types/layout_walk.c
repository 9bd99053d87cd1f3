/* Turns a range of a type's data into runs of memory. */
#include "core/types/layout_tree.h"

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

static void walk_part(const struct walk *walk, const struct pgs_part *part, uintptr_t base,
                      size_t offset, size_t bytes)
{
    uintptr_t item = base + (uintptr_t)part->offset;
    if (offset >= part->size) {
        item += offset / part->size * (uintptr_t)part->stride;
        offset %= part->size;
    }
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

static void walk_layout(const struct walk *walk, const struct pgs_layout *layout, uintptr_t base,
                        size_t offset, size_t bytes)
{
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
