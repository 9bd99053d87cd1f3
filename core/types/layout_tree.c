/* Builds layouts, merging what is contiguous or evenly spaced so that runs come out long. */
#include "core/types/layout_tree.h"

#include <stdlib.h>

void pgs_layout_retain(const struct pgs_layout *layout)
{
    if (layout)
        atomic_fetch_add_explicit(&((struct pgs_layout *)layout)->references, 1,
                                  memory_order_relaxed);
}

/* If that was the last reference, the layout joins the list. */
static void drop_reference(const struct pgs_layout *layout, struct pgs_layout **unused)
{
    struct pgs_layout *own = (struct pgs_layout *)layout;
    /* Each release publishes its thread's reads to the one that frees. */
    if (!own || atomic_fetch_sub_explicit(&own->references, 1, memory_order_acq_rel) > 1)
        return;
    own->next_unused = *unused;
    *unused = own;
}

void pgs_layout_release(const struct pgs_layout *layout)
{
    struct pgs_layout *unused = NULL;
    drop_reference(layout, &unused);
    while (unused) {
        struct pgs_layout *first = unused;
        unused = first->next_unused;
        for (size_t i = 0; i < first->count; i++)
            drop_reference(first->parts[i].inner, &unused);
        free(first);
    }
}

struct pgs_part pgs_part_of(const struct pgs_type *element, size_t count, ptrdiff_t stride)
{
    struct pgs_part part = {
        .stride = stride, .count = count, .size = element->size, .inner = element->layout};
    if (part.inner && part.inner->count == 1) {
        struct pgs_part only = part.inner->parts[0];
        if (only.count == 1)
            only.stride = stride;
        if (count == 1 || only.stride * (ptrdiff_t)only.count == stride) {
            part = only;
            part.count *= count;
        }
    }
    if (!part.inner && part.stride == (ptrdiff_t)part.size) {
        part.size *= part.count;
        part.count = 1;
    }
    return part;
}

static void part_span(const struct pgs_part *part, ptrdiff_t *low, ptrdiff_t *high)
{
    ptrdiff_t last = (ptrdiff_t)(part->count - 1) * part->stride;
    *low = part->offset + (last < 0 ? last : 0) + (part->inner ? part->inner->low : 0);
    *high = part->offset + (last > 0 ? last : 0) +
            (part->inner ? part->inner->high : (ptrdiff_t)part->size);
}

void pgs_type_span(const struct pgs_type *type, size_t count, ptrdiff_t *low, ptrdiff_t *high)
{
    struct pgs_part part = pgs_part_of(type, count, type->extent);
    *low = *high = 0;
    if (type->size > 0)
        part_span(&part, low, high);
}

/* Makes `last` cover a single item that follows it, if it can. */
static bool absorb(struct pgs_part *last, const struct pgs_part *next)
{
    ptrdiff_t distance = next->offset - last->offset;
    if (next->count > 1 || next->inner != last->inner)
        return false;
    if (last->count == 1 && !last->inner && distance == (ptrdiff_t)last->size) {
        last->size += next->size;
        return true;
    }
    if (next->size != last->size)
        return false;
    if (last->count == 1)
        last->stride = distance;
    if (distance != last->stride * (ptrdiff_t)last->count)
        return false;
    last->count++;
    return true;
}

static bool resize(struct pgs_builder *builder, size_t capacity)
{
    struct pgs_layout *layout =
        realloc(builder->layout, sizeof *layout + capacity * sizeof(struct pgs_part));
    if (!layout)
        return false;
    if (!builder->layout) {
        atomic_init(&layout->references, 1);
        layout->low = layout->high = 0;
        layout->depth = layout->count = 0;
    }
    builder->layout = layout;
    builder->capacity = capacity;
    return true;
}

static bool append(struct pgs_builder *builder, const struct pgs_part *part)
{
    size_t count = builder->layout ? builder->layout->count : 0;
    if (count > 0 && absorb(&builder->layout->parts[count - 1], part))
        return true;
    if ((!builder->layout || count == builder->capacity) && !resize(builder, 2 * count + 1))
        return false;
    pgs_layout_retain(part->inner);
    if (part->inner)
        builder->layout->depth = pgs_max(builder->layout->depth, part->inner->depth + 1);
    builder->layout->parts[builder->layout->count++] = *part;
    return true;
}

void pgs_builder_add(struct pgs_builder *builder, const struct pgs_type *element, ptrdiff_t offset,
                     size_t count, ptrdiff_t stride)
{
    if (count == 0 || element->size == 0 || builder->failed)
        return;
    struct pgs_part part = pgs_part_of(element, count, stride);
    part.offset += offset;
    part.before = builder->size;
    builder->size += count * element->size;
    builder->failed = !append(builder, &part);
}

static bool is_dense(const struct pgs_builder *builder, ptrdiff_t extent)
{
    const struct pgs_layout *layout = builder->layout;
    if (extent != (ptrdiff_t)builder->size)
        return false;
    return !layout || (layout->count == 1 && layout->parts[0].count == 1 &&
                       layout->parts[0].offset == 0 && !layout->parts[0].inner);
}

static void find_bounds(struct pgs_layout *layout)
{
    for (size_t i = 0; i < layout->count; i++) {
        ptrdiff_t low, high;
        part_span(&layout->parts[i], &low, &high);
        if (i == 0 || low < layout->low)
            layout->low = low;
        if (i == 0 || high > layout->high)
            layout->high = high;
    }
}

bool pgs_builder_finish(struct pgs_builder *builder, ptrdiff_t extent, struct pgs_type *type)
{
    *type = (struct pgs_type){.size = builder->size, .extent = extent};
    if (!builder->failed && !is_dense(builder, extent)) {
        if (resize(builder, builder->layout ? builder->layout->count : 0)) {
            find_bounds(builder->layout);
            type->layout = builder->layout;
            return true;
        }
        builder->failed = true;
    }
    pgs_layout_release(builder->layout);
    return !builder->failed;
}
