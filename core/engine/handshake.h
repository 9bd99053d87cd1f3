/* The first thing that the ranks do together, which names a rank that has not loaded pgshim. It
 * needs messages on WORLD, so a rank's part depends on whether its program may have used that. */
#ifndef PGS_CORE_ENGINE_HANDSHAKE_H
#define PGS_CORE_ENGINE_HANDSHAKE_H

enum pgs_handshake_role {
    PGS_HANDSHAKE_NONE,   /* MPI was started out of pgshim's sight */
    PGS_HANDSHAKE_ASK,    /* in MPI_Init, which no rank of a preloaded job can get past unseen */
    PGS_HANDSHAKE_ANSWER, /* pg_init has started MPI, and its peers may be of either other kind */
};

/* Set by the door that has just started MPI. */
extern enum pgs_handshake_role pgs_handshake_role;

/* Collective over WORLD; for pgs_job_start. */
void pgs_handshake(void);

#endif
