/* The tree behind a layout, and how to build one. Needs no MPI call. */
#ifndef PGS_CORE_TYPES_LAYOUT_TREE_H
#define PGS_CORE_TYPES_LAYOUT_TREE_H

#include "core/types/layout.h"
#include "core/types/layout_recipe.h"

/* `count` items of `size` bytes of data each, `stride` apart, from `offset` on. */
struct pgs_part {
    ptrdiff_t offset, stride;
    size_t count, size;
    const struct pgs_layout *inner; /* of one item; NULL when its bytes are in a row */
    size_t before;                  /* bytes of data in the earlier parts, for seeking */
};

/* Immutable once built, and shared between the types that are made from it. */
struct pgs_layout {
    atomic_size_t references;
    ptrdiff_t low, high;            /* the offsets that hold data */
    size_t depth;                   /* the most levels of layouts below this one */
    struct pgs_layout *next_unused; /* while it is being freed */
    size_t count;
    struct pgs_part parts[]; /* in the order of the type map; none is empty */
};

/* `count` > 0 elements, `stride` apart, as one part with as few levels as possible. */
struct pgs_part pgs_part_of(const struct pgs_type *element, size_t count, ptrdiff_t stride);

/* Addresses are integers here, because MPI_BOTTOM is a null pointer. */
static inline uintptr_t pgs_item_at(const struct pgs_part *part, uintptr_t base, size_t index)
{
    return base + (uintptr_t)part->offset + index * (uintptr_t)part->stride;
}

/* Gets `count` whole parts, which hold `bytes` and are shallow enough for recursion. */
typedef void pgs_parts_visitor(const struct pgs_part *parts, size_t count, uintptr_t base,
                               size_t bytes, void *context);

/* pgs_type_walk in stretches of parts that are as long as can be. */
void pgs_type_cut(const struct pgs_type *type, uintptr_t base, size_t offset, size_t bytes,
                  pgs_parts_visitor *visit, void *context);

/* Zero it, add the pieces in order, then finish it. */
struct pgs_builder {
    struct pgs_layout *layout;
    size_t capacity, size;
    bool failed;
};

void pgs_builder_add(struct pgs_builder *builder, const struct pgs_type *element, ptrdiff_t offset,
                     size_t count, ptrdiff_t stride);

/* The caller releases type->layout, which is NULL after a failure (for lack of memory). */
bool pgs_builder_finish(struct pgs_builder *builder, ptrdiff_t extent, struct pgs_type *type);

/* Builds a datatype's layout from its recipe, whose types have been described already. The caller
 * releases type->layout. */
bool pgs_type_decode(MPI_Datatype datatype, const struct pgs_recipe *recipe, struct pgs_type *type,
                     struct pgs_error *error);

#endif
