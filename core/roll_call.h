/* The first thing that the ranks do together, which names a rank that has not loaded pgshim. It
 * needs messages on WORLD, so a rank's part depends on whether its program may have used that. */
#ifndef PGS_CORE_ROLL_CALL_H
#define PGS_CORE_ROLL_CALL_H

enum pgs_roll_call_part {
    PGS_ROLL_CALL_NONE,   /* MPI was started out of pgshim's sight */
    PGS_ROLL_CALL_ASK,    /* in MPI_Init, which no rank of a preloaded job can get past unseen */
    PGS_ROLL_CALL_ANSWER, /* pg_init has started MPI, and its peers may be of either other kind */
};

/* Set by the door that has just started MPI. */
extern enum pgs_roll_call_part pgs_roll_call_part;

/* Collective over WORLD; for pgs_job_start. */
void pgs_roll_call(void);

#endif
