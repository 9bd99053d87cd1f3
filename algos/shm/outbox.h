/* The sending half of a pipeline: it posts the send buffer, a piece of each block in each round.
 *
 * With one block, a slot holds the piece and the cell's length is the block's. With a block for
 * each rank, a slot holds a table of their lengths (in round 0, if the receivers cannot know them)
 * and then their pieces, and the cell's length is the distance between those. */
#ifndef PGS_ALGOS_SHM_OUTBOX_H
#define PGS_ALGOS_SHM_OUTBOX_H

#include "algos/shm/blocks.h"

struct pgs_outbox {
    size_t piece;                    /* the same on all ranks */
    size_t length;                   /* for the cell */
    uint32_t rounds, filled, posted; /* filled runs ahead of posted while a mover copies */
    bool to_self;
};

/* Begins the call. With `to_self`, the rank's own block is posted too. */
void pgs_outbox_begin(struct pgs_outbox *outbox, struct pgs_task *task, bool to_self);

/* Opens the cell and posts a round, as far as it can. Returns whether it did anything. */
bool pgs_outbox_step(struct pgs_outbox *outbox, struct pgs_task *task);

static inline bool pgs_outbox_is_done(const struct pgs_outbox *outbox, const struct pgs_shm *shm)
{
    return shm->opened && outbox->posted == outbox->rounds;
}

/* Whether a round's output may be written. In place, that overwrites the round's input. */
static inline bool pgs_outbox_has_sent(const struct pgs_outbox *outbox, const struct pgs_shm *shm,
                                       uint32_t round)
{
    return outbox->posted > round || pgs_outbox_is_done(outbox, shm);
}

/* For the receiver: the length of the block that a peer sends it, valid while round 0 is; and that
 * block's piece in a round that the peer has posted. */
size_t pgs_outbox_length(const struct pgs_shm *shm, const struct pgs_op *op, int peer);
const char *pgs_outbox_piece(const struct pgs_shm *shm, const struct pgs_op *op, int peer,
                             uint32_t round);

#endif
