#include "tests/core/types/random_type.h"

#include <stdlib.h>

#include "tests/support/random.h"
#include "tests/support/suite.h"

#define MOST 4
#define MOST_DIMENSIONS 3

/* Arguments for any constructor, each in both widths. */
struct arguments {
    int count;
    int lengths[MOST], displacements[MOST];
    MPI_Aint offsets[MOST];
    MPI_Count wide_lengths[MOST], wide_displacements[MOST], wide_offsets[MOST];
    struct mapped_type old[MOST];
    MPI_Datatype handles[MOST];
    bool large;
};

/* Calls a constructor with the plain arguments, or its `_c` form with the wide ones. */
#if MPI_VERSION >= 4
#define MAKE(name, plain, wide) (a->large ? MPI_Type_##name##_c wide : MPI_Type_##name plain)
#else
#define MAKE(name, plain, wide) MPI_Type_##name plain
#endif

static void place(struct mapped_type *type, const struct mapped_type *old, MPI_Aint offset,
                  int length)
{
    type->map = realloc(type->map, (type->size + length * old->size + 1) * sizeof *type->map);
    ck_assert(type->map);
    type->has_void |= old->has_void || length == 0;
    for (int copy = 0; copy < length; copy++)
        for (size_t i = 0; i < old->size; i++)
            type->map[type->size++] = offset + copy * old->extent + old->map[i];
}

static struct mapped_type random_predefined(uint64_t *seed)
{
    const struct {
        MPI_Datatype handle;
        int value_bytes, index_at;
    } all[] = {{MPI_CHAR, 1, 0},      {MPI_SHORT, 2, 0},     {MPI_INT, 4, 0},
               {MPI_DOUBLE, 8, 0},    {MPI_FLOAT_INT, 4, 4}, {MPI_2INT, 4, 4},
               {MPI_SHORT_INT, 2, 4}, {MPI_DOUBLE_INT, 8, 8}};
    const struct mapped_type byte = {.extent = 1, .map = (MPI_Aint[]){0}, .size = 1};
    size_t pick = random_next(seed) % PGS_COUNT_OF(all);
    struct mapped_type type = {.handle = all[pick].handle};
    place(&type, &byte, 0, all[pick].value_bytes);
    if (all[pick].index_at)
        place(&type, &byte, all[pick].index_at, sizeof(int));
    return type;
}

struct array {
    int dimensions, order, sizes[MOST_DIMENSIONS];
    MPI_Count wide_sizes[MOST_DIMENSIONS];
    unsigned taken[MOST_DIMENSIONS]; /* a bit for each index that the type holds */
};

static struct array random_array(uint64_t *seed)
{
    struct array array = {.dimensions = random_between(seed, 1, MOST_DIMENSIONS)};
    array.order = random_one_in(seed, 2) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    for (int d = 0; d < array.dimensions; d++)
        array.wide_sizes[d] = array.sizes[d] = random_between(seed, 1, 11 / array.dimensions);
    return array;
}

static void place_array(struct mapped_type *type, const struct mapped_type *old,
                        const struct array *array)
{
    for (int cell = 0;; cell++) {
        int rest = cell;
        bool taken = true;
        for (int i = 0; i < array->dimensions; i++) {
            int d = array->order == MPI_ORDER_C ? array->dimensions - 1 - i : i;
            taken &= array->taken[d] >> (rest % array->sizes[d]) & 1;
            rest /= array->sizes[d];
        }
        if (rest > 0)
            return;
        if (taken)
            place(type, old, cell * old->extent, 1);
    }
}

static void make_subarray(uint64_t *seed, const struct arguments *a, struct mapped_type *type)
{
    struct array array = random_array(seed);
    int lengths[MOST_DIMENSIONS], starts[MOST_DIMENSIONS], n = array.dimensions;
    MPI_Count wide[2][MOST_DIMENSIONS];
    for (int d = 0; d < n; d++) {
        wide[0][d] = lengths[d] = random_between(seed, 1, array.sizes[d]);
        wide[1][d] = starts[d] = random_between(seed, 0, array.sizes[d] - lengths[d]);
        array.taken[d] = ((1U << wide[0][d]) - 1) << wide[1][d];
    }
    MAKE(create_subarray,
         (n, array.sizes, lengths, starts, array.order, a->handles[0], &type->handle),
         (n, array.wide_sizes, wide[0], wide[1], array.order, a->handles[0], &type->handle));
    place_array(type, &a->old[0], &array);
}

static void make_darray(uint64_t *seed, const struct arguments *a, struct mapped_type *type)
{
    const int choices[] = {MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
    struct array array = random_array(seed);
    int kinds[MOST_DIMENSIONS], lengths[MOST_DIMENSIONS], grid[MOST_DIMENSIONS];
    int n = array.dimensions, ranks = 1, rank = 0;
    for (int d = 0; d < n; d++) {
        kinds[d] = choices[random_between(seed, 0, 2)];
        grid[d] = kinds[d] == MPI_DISTRIBUTE_NONE ? 1 : random_between(seed, 1, 3);
        int least =
            kinds[d] == MPI_DISTRIBUTE_CYCLIC ? 1 : (array.sizes[d] + grid[d] - 1) / grid[d];
        int length = random_between(seed, least, least + 2),
            mine = random_between(seed, 0, grid[d] - 1);
        lengths[d] = length == least ? MPI_DISTRIBUTE_DFLT_DARG : length;
        for (int index = 0; index < array.sizes[d]; index++)
            array.taken[d] |= (unsigned)(index / length % grid[d] == mine) << index;
        ranks *= grid[d];
        rank = rank * grid[d] + mine;
    }
    MPI_Datatype old = a->handles[0], *made = &type->handle;
    MAKE(create_darray, (ranks, rank, n, array.sizes, kinds, lengths, grid, array.order, old, made),
         (ranks, rank, n, array.wide_sizes, kinds, lengths, grid, array.order, old, made));
    place_array(type, &a->old[0], &array);
}

enum list {
    CONTIGUOUS,
    VECTOR,
    HVECTOR,
    INDEXED,
    HINDEXED,
    INDEXED_BLOCK,
    HINDEXED_BLOCK,
    STRUCT
};

static void make_list(enum list kind, const struct arguments *a, MPI_Datatype *made)
{
    int n = a->count, length = a->lengths[0];
    MPI_Datatype old = a->handles[0];
    if (kind == CONTIGUOUS)
        MAKE(contiguous, (n, old, made), (n, old, made));
    else if (kind == VECTOR)
        MAKE(vector, (n, length, a->displacements[0], old, made),
             (n, length, a->displacements[0], old, made));
    else if (kind == HVECTOR)
        MAKE(create_hvector, (n, length, a->offsets[0], old, made),
             (n, length, a->offsets[0], old, made));
    else if (kind == INDEXED)
        MAKE(indexed, (n, a->lengths, a->displacements, old, made),
             (n, a->wide_lengths, a->wide_displacements, old, made));
    else if (kind == HINDEXED)
        MAKE(create_hindexed, (n, a->lengths, a->offsets, old, made),
             (n, a->wide_lengths, a->wide_offsets, old, made));
    else if (kind == INDEXED_BLOCK)
        MAKE(create_indexed_block, (n, length, a->displacements, old, made),
             (n, length, a->wide_displacements, old, made));
    else if (kind == HINDEXED_BLOCK)
        MAKE(create_hindexed_block, (n, length, a->offsets, old, made),
             (n, length, a->wide_offsets, old, made));
    else
        MAKE(create_struct, (n, a->lengths, a->offsets, a->handles, made),
             (n, a->wide_lengths, a->wide_offsets, a->handles, made));
}

static void place_list(enum list kind, const struct arguments *a, struct mapped_type *type)
{
    MPI_Aint extent = a->old[0].extent;
    for (int i = 0; i < a->count; i++) {
        const struct {
            MPI_Aint offset;
            int length;
        } blocks[] = {
            [CONTIGUOUS] = {i * extent, 1},
            [VECTOR] = {i * a->displacements[0] * extent, a->lengths[0]},
            [HVECTOR] = {i * a->offsets[0], a->lengths[0]},
            [INDEXED] = {a->displacements[i] * extent, a->lengths[i]},
            [HINDEXED] = {a->offsets[i], a->lengths[i]},
            [INDEXED_BLOCK] = {a->displacements[i] * extent, a->lengths[0]},
            [HINDEXED_BLOCK] = {a->offsets[i], a->lengths[0]},
            [STRUCT] = {a->offsets[i], a->lengths[i]},
        };
        place(type, &a->old[kind == STRUCT ? i : 0], blocks[kind].offset, blocks[kind].length);
    }
}

static void construct(uint64_t *seed, const struct arguments *a, struct mapped_type *type)
{
    int kind = random_between(seed, 0, STRUCT + 4);
    /* Hosts refuse, or disagree on, an array of elements without data or extent. */
    bool solid = a->old[0].size > 0 && a->old[0].extent > 0;
    if (kind <= STRUCT) {
        make_list(kind, a, &type->handle);
        place_list(kind, a, type);
    } else if (kind == STRUCT + 1 && solid) {
        make_subarray(seed, a, type);
    } else if (kind == STRUCT + 2 && solid) {
        make_darray(seed, a, type);
    } else {
        if (kind == STRUCT + 3)
            MPI_Type_dup(a->handles[0], &type->handle);
        else
            MAKE(create_resized, (a->handles[0], a->offsets[0], a->offsets[1], &type->handle),
                 (a->handles[0], a->offsets[0], a->offsets[1], &type->handle));
        place(type, &a->old[0], 0, 1);
    }
}

static struct mapped_type random_derived(uint64_t *seed, int depth)
{
    struct arguments a = {.large = random_one_in(seed, 3)};
    a.count = random_one_in(seed, 30) ? 0 : random_between(seed, 1, MOST);
    for (int i = 0; i < MOST; i++) {
        a.wide_lengths[i] = a.lengths[i] = random_one_in(seed, 12) ? 0 : random_between(seed, 1, 3);
        a.wide_displacements[i] = a.displacements[i] = random_between(seed, -3, 6);
        a.wide_offsets[i] = a.offsets[i] = 4 * random_between(seed, -4, 12);
        a.old[i] = random_type(seed, i == 0 || random_one_in(seed, 2) ? depth - 1 : 0);
        a.handles[i] = a.old[i].handle;
    }
    struct mapped_type type = {.derived = true};
    construct(seed, &a, &type);
    type.has_void |= type.size == 0;
    for (int i = 0; i < MOST; i++)
        mapped_type_free(&a.old[i]);
    return type;
}

struct mapped_type random_type(uint64_t *seed, int depth)
{
    struct mapped_type type = depth > 0 ? random_derived(seed, depth) : random_predefined(seed);
    MPI_Aint low;
    MPI_Type_get_extent(type.handle, &low, &type.extent);
    return type;
}

void mapped_type_free(struct mapped_type *type)
{
    if (type->derived)
        MPI_Type_free(&type->handle);
    free(type->map);
}
