/* The sending half of a pipeline: it posts the send buffer, a piece of each block in each round.
 *
 * With one block, a slot holds the piece and the cell's length is the block's. With a block for
 * each rank, a slot holds a table of their lengths (in round 0, if the receivers cannot know them)
 * and then their pieces, and the cell's length is the distance between those.
 *
 * Among many ranks those pieces would be tiny. So the ranks form windows, and each piece of the
 * blocks takes several rounds, called turns. In a turn the windows meet in pairs, and a slot holds
 * only the partner's table and pieces. */
#ifndef PGS_ALGOS_SHM_OUTBOX_H
#define PGS_ALGOS_SHM_OUTBOX_H

#include "algos/shm/blocks.h"

struct pgs_outbox {
    size_t piece;                    /* the same on all ranks */
    size_t length;                   /* for the cell */
    uint32_t rounds, filled, posted; /* filled runs ahead of posted while a mover copies */
    bool to_self;
    uint8_t turn_bits; /* there are 2 to this power turns */
    uint16_t window;   /* ranks in each but the last */
};

static inline uint32_t pgs_outbox_turns(const struct pgs_outbox *outbox)
{
    return 1U << outbox->turn_bits;
}

/* Where in their blocks a round's pieces begin. */
static inline size_t pgs_outbox_offset(const struct pgs_outbox *outbox, uint32_t round)
{
    return outbox->piece * (round >> outbox->turn_bits);
}

/* The bytes of a block in a round, and the rounds that it takes. */
static inline size_t pgs_outbox_part(const struct pgs_outbox *outbox, size_t length, uint32_t round)
{
    return pgs_part_in_round(length, outbox->piece, round >> outbox->turn_bits);
}

static inline uint32_t pgs_outbox_rounds(const struct pgs_outbox *outbox, size_t length)
{
    return pgs_rounds_for(length, outbox->piece) << outbox->turn_bits;
}

/* The ranks that this one meets in a round, which may include itself. Only with several turns. */
struct pgs_sources pgs_outbox_partners(const struct pgs_outbox *outbox, const struct pgs_shm *shm,
                                       uint32_t round);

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

/* For the receiver, of a round that a peer has posted for it: the length of the block, if it is the
 * first such round; and the block's piece. */
size_t pgs_outbox_length(const struct pgs_outbox *outbox, const struct pgs_task *task, int peer,
                         uint32_t round);
const char *pgs_outbox_piece(const struct pgs_outbox *outbox, const struct pgs_task *task, int peer,
                             uint32_t round);

#endif
