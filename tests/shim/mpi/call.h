/* Makes one collective call from a description, and checks every byte of its buffers against a
 * result that each rank works out alone. */
#ifndef PGS_TESTS_SHIM_MPI_CALL_H
#define PGS_TESTS_SHIM_MPI_CALL_H

#include "core/types/op.h"
#include "tests/shim/mpi/side.h"

struct call {
    /* Equal on all ranks. */
    enum pgs_coll coll;
    MPI_Comm comm;
    int root;
    struct unit unit;
    enum pgs_operator op;
    int units; /* in a block; in the ragged forms, the most */
    bool in_place;
    MPI_Request *later; /* if not NULL, the call is nonblocking, and this gets its request */
    bool persistent;    /* with `later`: it is made, started once and freed; needs MPI 4 */
    uint64_t seed;      /* of the data and the ragged sizes */

    /* This rank's own. No memory means the heap. A reduction ignores the shapes, but under
     * PGS_USER, which takes MPI_UNSIGNED, both of its buffers have `send_shape`. */
    bool large; /* the `_c` form, where the host has one */
    enum shape send_shape, recv_shape;
    const struct memory *send_memory, *recv_memory;
    /* Runs while a nonblocking call is pending, and may complete it; or NULL. */
    void (*meanwhile)(const struct call *call);

    /* What the report must show; NULL for anything. */
    const char *path, *detail;
};

void call_check(const struct call *call);

/* The same, but returns the error if MPI reports one. */
int call_try(const struct call *call);

/* Only the call, with buffers that are ready. */
int call_invoke(const struct call *call, const struct side *send, const struct side *recv);

/* As the report has it: "MPI_Allreduce", for the `_c` form too. */
const char *call_name(const struct call *call);

/* What the options --path and --ragged-path ask of this collective; NULL for any path. */
const char *expected_path(enum pgs_coll coll);

/* A sum of ints on the expected path, with a new seed each time on this thread. */
struct call call_of(enum pgs_coll coll, MPI_Comm comm, int units);

#endif
