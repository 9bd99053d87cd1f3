/* One buffer argument of a collective under test: its datatype, its blocks, and an image of what
 * all of its memory should hold, holes and margins included. */
#ifndef PGS_TESTS_SHIM_MPI_SIDE_H
#define PGS_TESTS_SHIM_MPI_SIDE_H

#include "tests/shim/mpi/memory.h"
#include "tests/shim/mpi/types.h"

#define MOST_RANKS 64

/* Datatypes that hold the same units in different places. */
enum shape {
    SHAPE_PLAIN,
    SHAPE_SPACED,  /* a hole after each unit */
    SHAPE_SHIFTED, /* no holes, but the lower bound is not 0 */
    SHAPE_SWAPPED, /* pairs in reverse, so its size equals its extent */
    SHAPE_TRIPLE,  /* contiguous */
    SHAPE_VECTOR,
    SHAPES,
    /* Contiguous, and only for the tests that name them. */
    SHAPE_LONG = SHAPES,
    SHAPE_HUGE /* more than a slot */
};

/* Every shape can hold a multiple of this many units. */
#define SHAPE_MULTIPLE 6
#define SHAPE_LONG_UNITS 402
#define SHAPE_HUGE_UNITS (100 * SHAPE_LONG_UNITS)

struct side {
    /* Filled by the caller. */
    struct unit unit;
    enum shape shape; /* becomes SHAPE_SPACED if it cannot hold the blocks */
    const struct memory *memory;
    int blocks;
    int units[MOST_RANKS];
    bool scattered; /* the blocks lie in any order, with gaps */

    /* The arguments for MPI. */
    char *base;
    MPI_Datatype datatype;
    size_t extent;
    int counts[MOST_RANKS], displs[MOST_RANKS];
    MPI_Count wide_counts[MOST_RANKS];
    MPI_Aint wide_displs[MOST_RANKS];

    char *buffer, *image;
    size_t bytes, lead; /* of the buffer; from the buffer to the base */
};

/* A side without blocks gets arguments that are invalid, since MPI must ignore them. */
void side_open(struct side *side, uint64_t *seed);
void side_close(struct side *side);

/* Writes a block's units into the image. */
void side_put(struct side *side, int block, const char *data);

/* The bytes from the base to the end of so many elements. */
size_t side_span(const struct side *side, int elements);

/* Copies the image to the buffer; and asserts that the buffer equals the image, but for bytes
 * [loose_from, loose_to) after the base. With `numbers`, equal values may differ in their bits. */
void side_upload(const struct side *side);
void side_verify(const struct side *side, const char *what, bool numbers, size_t loose_from,
                 size_t loose_to);

/* The user op of tests/support/reference.h, for any shape of MPI_UNSIGNED. */
MPI_Op side_user_op(void);

const char *shape_name(enum shape shape);

#endif
