/* One NCCL communicator. Only leaving waits for another rank, and not for long. */
#ifndef PGS_GPU_CLIQUE_H
#define PGS_GPU_CLIQUE_H

#include "core/engine/task.h"

#define PGS_CLIQUE_ID_BYTES 128

/* Zeroed, there is none. */
struct pgs_clique {
    struct pgs_context *context;
    struct pgs_worker *worker; /* calls an old NCCL; otherwise NULL */
    void *comm, *stream;
    void *event;    /* follows the running collective */
    bool retired;   /* set before leaving, at the end of a team that has not failed */
    bool launching; /* NCCL has the collective, but may not have queued it on the stream yet */
};

/* Opens the library, or finds the one that the program loaded. Fails in a build without NCCL. */
bool pgs_clique_load(struct pgs_error *error);

/* One rank makes the id, and all join with it. Step until DONE after joining and launching. */
bool pgs_clique_make_id(struct pgs_context *context, void *id, struct pgs_error *error);
bool pgs_clique_join(struct pgs_clique *clique, struct pgs_context *context, const void *id,
                     int rank, int size, struct pgs_error *error);

/* Whether NCCL has this reduction. */
bool pgs_clique_reduces(struct pgs_reduction reduction);

/* Takes the collectives in PGS_NCCL_COLLS, on device buffers without a layout; alltoall and
 * reduce_scatter not in place. */
bool pgs_clique_launch(struct pgs_clique *clique, const struct pgs_op *op, int rank, int size,
                       struct pgs_error *error);

/* DONE, IDLE or FAILED. */
enum pgs_step pgs_clique_step(struct pgs_clique *clique, struct pgs_error *error);

/* Its parts, for a caller with several collectives under way. The first is DONE once NCCL has
 * queued all that it was given. The second then returns an event that follows them, or NULL. */
enum pgs_step pgs_clique_poll(const struct pgs_clique *clique, struct pgs_error *error);
void *pgs_clique_mark_launch(struct pgs_clique *clique, struct pgs_error *error);

/* In any state. NCCL may wait until the peers leave too. Unless they have `agreed` to do so now,
 * that is left to a thread after a second. Returns whether NCCL has let go of all buffers. */
bool pgs_clique_leave(struct pgs_clique *clique, bool agreed);

/* Waits a while for those threads. */
void pgs_cliques_release(void);

#endif
