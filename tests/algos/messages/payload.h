/* A message's buffer with its datatype. Checks cover the holes and a margin on either side. */
#ifndef PGS_TESTS_ALGOS_MESSAGES_PAYLOAD_H
#define PGS_TESTS_ALGOS_MESSAGES_PAYLOAD_H

#include "tests/support/mpi_suite.h"

/* All are made of MPI_BYTE, so any of them matches any other. */
enum placing {
    PLAIN,
    SHIFTED,     /* no holes, but the lower bound is not 0 */
    SPACED,      /* a hole after each byte, as many elements of a resized type */
    EVERY_OTHER, /* 8 bytes of every 16 */
    ROWS,        /* 1,000 bytes of every 1,024 */
    BACKWARDS,   /* runs of 24 bytes, with a negative stride */
    ABSOLUTE,    /* rows at absolute addresses, from MPI_BOTTOM */
    PLACINGS
};

struct payload {
    void *base;
    int count;
    MPI_Datatype type;

    enum placing placing;
    int bytes;
    unsigned char *memory;
    size_t span, first; /* of the memory; where the first byte of data lies in it */
};

/* The buffer, count and datatype arguments of a call. */
#define BUFFER(payload) (payload).base, (payload).count, (payload).type

/* Room for so many bytes; and the same, holding the data that a seed stands for. */
struct payload payload_room(int bytes, enum placing placing);
struct payload payload_of(int bytes, enum placing placing, uint64_t seed);

void payload_fill(const struct payload *payload, uint64_t seed);

/* Whether the first `bytes` are those of the seed, and all else is untouched. */
bool payload_holds(const struct payload *payload, int bytes, uint64_t seed);
void payload_check(const struct payload *payload, int bytes, uint64_t seed);

/* Only that nothing was written outside the room, as after a truncation. */
void payload_check_bounds(const struct payload *payload);

/* Spoils the data first, so that a send that still reads it is found out. */
void payload_free(struct payload *payload);

/* payload_check, then payload_free. */
void payload_consume(struct payload *payload, int bytes, uint64_t seed);

#endif
