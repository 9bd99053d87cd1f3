/* Follows each of MPI's type constructors to say where the data lies. Extents are always the
 * host's, because hosts pad in different ways. `n` holds the constructor's numbers in order. */
#include "core/types/layout_tree.h"

static const struct pgs_type byte = {.size = 1, .extent = 1};

static void add_block(struct pgs_builder *builder, const struct pgs_type *element, int64_t offset,
                      int64_t length)
{
    pgs_builder_add(builder, element, offset, (size_t)length, element->extent);
}

/* `count` blocks of `length` elements each. */
static void add_blocks(struct pgs_builder *builder, const struct pgs_type *element, int64_t offset,
                       int64_t length, int64_t count, int64_t stride)
{
    struct pgs_builder inner = {0};
    struct pgs_type block;
    add_block(&inner, element, 0, length);
    if (!pgs_builder_finish(&inner, length * element->extent, &block))
        builder->failed = true;
    pgs_builder_add(builder, &block, offset, (size_t)count, stride);
    pgs_layout_release(block.layout);
}

/* n: count, one length or one for each block, displacements in `unit` bytes. */
static void add_indexed(struct pgs_builder *builder, const struct pgs_type *element,
                        const int64_t *n, bool one_length, int64_t unit)
{
    const int64_t *lengths = n + 1, *displacements = lengths + (one_length ? 1 : n[0]);
    for (int64_t i = 0; i < n[0]; i++)
        add_block(builder, element, displacements[i] * unit, lengths[one_length ? 0 : i]);
}

/* n: count, lengths, displacements. */
static bool add_struct(struct pgs_builder *builder, const struct pgs_recipe *recipe,
                       struct pgs_error *error)
{
    const int64_t *n = recipe->numbers;
    for (int64_t i = 0; i < n[0]; i++) {
        struct pgs_type member;
        if (!pgs_type_describe(recipe->types[i], &member, error))
            return false;
        add_block(builder, &member, n[1 + n[0] + i], n[1 + i]);
    }
    return true;
}

/* One dimension of an array: of `size` indices, it takes `length` from `first` on, and again after
 * every `period`. */
struct dimension {
    int64_t size, first, length, period;
};

/* n: dimensions, sizes, subsizes, starts, order. */
static struct dimension subarray_dimension(const int64_t *n, int64_t index)
{
    int64_t count = n[0], size = n[1 + index];
    return (struct dimension){size, n[1 + 2 * count + index], n[1 + count + index], size};
}

/* n: processes, rank, dimensions, sizes, distributions, their arguments, the grid, order. */
static struct dimension darray_dimension(const int64_t *n, int64_t index)
{
    int64_t count = n[2], size = n[3 + index], distribution = n[3 + count + index];
    int64_t length = n[3 + 2 * count + index], rank = n[1];
    const int64_t *grid = n + 3 + 3 * count;
    if (distribution == MPI_DISTRIBUTE_NONE)
        length = size;
    else if (length == MPI_DISTRIBUTE_DFLT_DARG)
        length = distribution == MPI_DISTRIBUTE_BLOCK ? (size + grid[index] - 1) / grid[index] : 1;
    /* The grid is in row-major order, whatever the array's order. */
    for (int64_t later = index + 1; later < count; later++)
        rank /= grid[later];
    return (struct dimension){size, rank % grid[index] * length, length, length * grid[index]};
}

static void add_dimension(struct pgs_builder *builder, const struct pgs_type *element,
                          struct dimension d)
{
    if (d.first >= d.size || d.length == 0)
        return;
    int64_t whole = (d.size - d.first + d.period - d.length) / d.period;
    int64_t rest = d.first + whole * d.period;
    add_blocks(builder, element, d.first * element->extent, d.length, whole,
               d.period * element->extent);
    if (rest < d.size)
        add_block(builder, element, rest * element->extent, d.size - rest);
}

/* From the dimension that varies fastest outwards, each slice is the next one's element. */
static void add_array(struct pgs_builder *builder, const struct pgs_type *element, const int64_t *n,
                      int64_t dimensions, int64_t order,
                      struct dimension (*dimension)(const int64_t *n, int64_t index))
{
    struct pgs_type slice = *element;
    pgs_layout_retain(slice.layout);
    for (int64_t i = 0; i < dimensions; i++) {
        struct dimension d = dimension(n, order == MPI_ORDER_C ? dimensions - 1 - i : i);
        struct pgs_builder outer = {0};
        add_dimension(&outer, &slice, d);
        pgs_layout_release(slice.layout);
        if (!pgs_builder_finish(&outer, d.size * slice.extent, &slice))
            builder->failed = true;
    }
    add_block(builder, &slice, 0, 1);
    pgs_layout_release(slice.layout);
}

static bool add_derived(struct pgs_builder *builder, const struct pgs_recipe *recipe,
                        struct pgs_error *error)
{
    const int64_t *n = recipe->numbers;
    struct pgs_type element = byte;
    if (recipe->combiner == MPI_COMBINER_STRUCT)
        return add_struct(builder, recipe, error);
    if (recipe->type_count > 0 && !pgs_type_describe(recipe->types[0], &element, error))
        return false;

    switch (recipe->combiner) {
    case MPI_COMBINER_DUP:
    case MPI_COMBINER_RESIZED:
        add_block(builder, &element, 0, 1);
        return true;
    case MPI_COMBINER_CONTIGUOUS:
        add_block(builder, &element, 0, n[0]);
        return true;
    case MPI_COMBINER_VECTOR:
        add_blocks(builder, &element, 0, n[1], n[0], n[2] * element.extent);
        return true;
    case MPI_COMBINER_HVECTOR:
        add_blocks(builder, &element, 0, n[1], n[0], n[2]);
        return true;
    case MPI_COMBINER_INDEXED:
    case MPI_COMBINER_INDEXED_BLOCK:
        add_indexed(builder, &element, n, recipe->combiner != MPI_COMBINER_INDEXED, element.extent);
        return true;
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_HINDEXED_BLOCK:
        add_indexed(builder, &element, n, recipe->combiner != MPI_COMBINER_HINDEXED, 1);
        return true;
    case MPI_COMBINER_SUBARRAY:
        add_array(builder, &element, n, n[0], n[1 + 3 * n[0]], subarray_dimension);
        return true;
    case MPI_COMBINER_DARRAY:
        add_array(builder, &element, n, n[2], n[3 + 4 * n[2]], darray_dimension);
        return true;
    default:
        return pgs_fail(error, PGS_ERR_INVALID, "a datatype has the unknown combiner %d",
                        recipe->combiner);
    }
}

/* The only predefined types with a hole inside are pairs such as MPI_SHORT_INT: a value, and an
 * index that is as long as the distance to it. */
static void add_predefined(struct pgs_builder *builder, MPI_Datatype datatype, MPI_Count size)
{
    MPI_Count low = 0, span = size;
    PMPI(Type_get_true_extent_x)(datatype, &low, &span);
    MPI_Count index = size > 0 && span > size ? span / 2 : 0;
    add_block(builder, &byte, 0, size - index);
    add_block(builder, &byte, span - index, index);
}

bool pgs_type_decode(MPI_Datatype datatype, const struct pgs_recipe *recipe, struct pgs_type *type,
                     struct pgs_error *error)
{
    MPI_Count size, low, extent;
    if (!pgs_host_ok(PMPI(Type_size_x)(datatype, &size), "MPI_Type_size", error) ||
        !pgs_host_ok(PMPI(Type_get_extent_x)(datatype, &low, &extent), "MPI_Type_get_extent",
                     error))
        return false;

    struct pgs_builder builder = {0};
    bool decoded = true;
    if (recipe->predefined)
        add_predefined(&builder, datatype, size);
    else if (size > 0)
        decoded = add_derived(&builder, recipe, error);

    if (!pgs_builder_finish(&builder, (ptrdiff_t)extent, type) && decoded)
        decoded = pgs_fail(error, PGS_ERR_NO_MEMORY, "no memory to describe a derived datatype");
    if (decoded && type->size != (size_t)size)
        decoded = pgs_fail(error, PGS_ERR_INVALID,
                           "the recipe of a datatype gives %zu bytes, but the host counts %lld",
                           type->size, (long long)size);
    if (!decoded)
        pgs_layout_release(type->layout);
    return decoded;
}
