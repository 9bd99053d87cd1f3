/* The messages between nodes that one task has under way on the hidden communicator.
 *
 * All messages to one member of a team bear one tag, so they match by their order alone: two
 * members must post what passes between them, in each direction, in the same order. */
#ifndef PGS_ALGOS_NODES_POST_H
#define PGS_ALGOS_NODES_POST_H

#include "core/engine/task.h"

struct pgs_letter {
    MPI_Request request; /* null once it has ended */
    int peer;
    int least, most; /* bytes */
    bool incoming;
    int code, bytes; /* once it has ended: the host's, and how many were moved */
};

struct pgs_post {
    const struct pgs_team *team;
    struct pgs_letter *letters; /* room for two for each member */
    int finished, count;        /* letters [finished, count) are under way */
    int64_t gives_up_at;        /* on them, once one has failed; else 0 */
};

bool pgs_post_send(struct pgs_post *post, int peer, const void *data, size_t bytes,
                   struct pgs_error *error);
bool pgs_post_receive(struct pgs_post *post, int peer, void *data, size_t least, size_t most,
                      struct pgs_error *error);

/* DONE once nothing is under way. A message that is too short or too long fails. The others still
 * get a moment to end, since the program may then reuse a buffer that a send has yet to read. */
enum pgs_step pgs_post_test(struct pgs_post *post, struct pgs_error *error);

/* Adds the peers of the messages that have not ended. */
void pgs_post_list_missing(struct pgs_post *post, struct pgs_rank_list *missing);

/* Cancels the receives and lets go of the sends. Returns false if the host still uses the memory of
 * any of them. */
bool pgs_post_drop(struct pgs_post *post);

#endif
