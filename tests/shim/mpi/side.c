#include "tests/shim/mpi/side.h"

#include <stdlib.h>
#include <string.h>

#include "tests/support/random.h"
#include "tests/support/reference.h"

#define MARGIN 64
#define UNTOUCHED 0xa5

/* Extents and places count units. */
static const struct {
    const char *name;
    int units, extent, places[SHAPE_MULTIPLE];
} shapes[] = {
    [SHAPE_PLAIN] = {"plain", 1, 1, {0}},
    [SHAPE_SPACED] = {"spaced", 1, 2, {0}},
    [SHAPE_SHIFTED] = {"shifted", 1, 1, {1}},
    [SHAPE_SWAPPED] = {"swapped", 2, 2, {1, 0}},
    [SHAPE_TRIPLE] = {"triple", 3, 3, {0, 1, 2}},
    [SHAPE_VECTOR] = {"vector", 6, 8, {0, 1, 3, 4, 6, 7}},
    [SHAPE_LONG] = {"long", SHAPE_LONG_UNITS, SHAPE_LONG_UNITS, {0}},
    [SHAPE_HUGE] = {"huge", SHAPE_HUGE_UNITS, SHAPE_HUGE_UNITS, {0}},
};

static int place_of(enum shape shape, int unit)
{
    return shape < SHAPES ? shapes[shape].places[unit] : unit;
}

const char *shape_name(enum shape shape)
{
    return shapes[shape].name;
}

static MPI_Datatype make_datatype(enum shape shape, struct unit unit)
{
    MPI_Datatype made;
    if (shape == SHAPE_PLAIN)
        return unit.handle;
    if (shape == SHAPE_SPACED)
        MPI_Type_create_resized(unit.handle, 0, 2 * (MPI_Aint)unit_extent(unit), &made);
    else if (shape == SHAPE_TRIPLE || shape >= SHAPES)
        MPI_Type_contiguous(shapes[shape].units, unit.handle, &made);
    else if (shape == SHAPE_VECTOR)
        MPI_Type_vector(3, 2, 3, unit.handle, &made);
    else
        MPI_Type_create_indexed_block(shapes[shape].units, 1, shapes[shape].places, unit.handle,
                                      &made);
    MPI_Type_commit(&made);
    MPI_Type_set_name(made, shapes[shape].name);
    return made;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature */
static void compose(void *in, void *inout, int *count, MPI_Datatype *datatype)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Type_get_name(*datatype, name, &length);
    enum shape shape = SHAPE_HUGE;
    while (shape > SHAPE_PLAIN && strcmp(shapes[shape].name, name) != 0)
        shape--;
    for (int i = 0; i < *count; i++)
        for (int unit = 0; unit < shapes[shape].units; unit++) {
            size_t at = (size_t)i * shapes[shape].extent + place_of(shape, unit);
            ((uint32_t *)inout)[at] =
                reference_user_op(((uint32_t *)in)[at], ((uint32_t *)inout)[at]);
        }
}

MPI_Op side_user_op(void)
{
    static MPI_Op op;
    if (!op)
        MPI_Op_create(compose, false, &op);
    return op;
}

/* Returns the elements from the base to the end of the last block. */
static int place_blocks(struct side *side, uint64_t *seed)
{
    int end = 0, turn = side->scattered ? random_between(seed, 0, side->blocks - 1) : 0;
    for (int i = 0; i < side->blocks; i++) {
        int block = turn ? (side->blocks + turn - i) % side->blocks : i;
        end += side->scattered ? random_between(seed, 0, 2) : 0;
        side->wide_displs[block] = side->displs[block] = end;
        side->wide_counts[block] = side->counts[block] =
            side->units[block] / shapes[side->shape].units;
        end += side->counts[block];
    }
    return end;
}

void side_open(struct side *side, uint64_t *seed)
{
    side->datatype = MPI_DATATYPE_NULL;
    side->counts[0] = -1;
    if (side->blocks == 0)
        return;
    for (int block = 0; block < side->blocks; block++)
        if (side->units[block] % shapes[side->shape].units != 0)
            side->shape = SHAPE_SPACED;
    size_t size = unit_extent(side->unit), elements = place_blocks(side, seed);
    side->datatype = make_datatype(side->shape, side->unit);
    side->extent = shapes[side->shape].extent * size;
    side->lead = MARGIN + size * random_between(seed, 0, 7);
    side->bytes = side->lead + (elements * shapes[side->shape].extent + 1) * size + MARGIN;
    side->image = memset(test_alloc(side->bytes), UNTOUCHED, side->bytes);
    side->buffer = side->memory->allocate(side->bytes);
    side->base = side->buffer + side->lead;
}

void side_close(struct side *side)
{
    if (side->blocks == 0)
        return;
    if (side->shape != SHAPE_PLAIN)
        MPI_Type_free(&side->datatype);
    side->memory->release(side->buffer);
    free(side->image);
}

void side_put(struct side *side, int block, const char *data)
{
    size_t size = pgs_elem_size(side->unit.elem), step = unit_extent(side->unit);
    char *element = side->image + side->lead + side->displs[block] * side->extent;
    if (side->shape == SHAPE_PLAIN && step == size) {
        memcpy(element, data, side->counts[block] * size);
        return;
    }
    for (int i = 0; i < side->counts[block]; i++, element += side->extent)
        for (int unit = 0; unit < shapes[side->shape].units; unit++, data += size)
            unit_unpack(side->unit, element + place_of(side->shape, unit) * step, data);
}

size_t side_span(const struct side *side, int elements)
{
    size_t units = (size_t)elements * shapes[side->shape].extent + (side->shape == SHAPE_SHIFTED);
    return units * unit_extent(side->unit);
}

void side_upload(const struct side *side)
{
    if (side->blocks > 0)
        side->memory->upload(side->buffer, side->image, side->bytes);
}

static bool same_number(const struct side *side, const char *found, size_t at)
{
    size_t size = pgs_elem_size(side->unit.elem);
    if (side->shape != SHAPE_PLAIN || size != unit_extent(side->unit) || at < side->lead ||
        at >= side->lead + side->units[0] * size)
        return false;
    at -= (at - side->lead) % size;
    return reference_equal(side->unit.elem, found + at, side->image + at);
}

void side_verify(const struct side *side, const char *what, bool numbers, size_t loose_from,
                 size_t loose_to)
{
    if (side->blocks == 0)
        return;
    char *found = test_alloc(side->bytes);
    side->memory->download(found, side->buffer, side->bytes);
    memcpy(found + side->lead + loose_from, side->image + side->lead + loose_from,
           loose_to - loose_from);
    bool same = memcmp(found, side->image, side->bytes) == 0;
    for (size_t at = 0; !same && at < side->bytes; at++)
        ck_assert_msg(found[at] == side->image[at] || (numbers && same_number(side, found, at)),
                      "byte %td of the %s buffer is 0x%02hhx, not 0x%02hhx (0x%02x is untouched)",
                      (ptrdiff_t)(at - side->lead), what, found[at], side->image[at], UNTOUCHED);
    free(found);
}
