/* What the ranks of MPI_COMM_WORLD learn about each other when MPI starts. */
#ifndef PGS_CORE_HOST_JOB_H
#define PGS_CORE_HOST_JOB_H

#include "core/host/host.h"

/* Tags on the hidden communicator. Every MPI offers tags up to 32767. */
enum {
    PGS_TAG_REPORT = 0,
    PGS_TAG_ROLL = 1,
    PGS_TAG_ALONE = 14,       /* makes a communicator of one */
    PGS_TAG_NEVER = 15,       /* probed to turn the progress engine; never sent */
    PGS_TAG_GROUP_FIRST = 16, /* up to PGS_TAG_TEAM_FIRST: for MPI_Comm_create_group */
    PGS_TAG_TEAM_FIRST = 16384,
    PGS_TAG_END = 32768
};

struct pgs_job {
    bool started;
    int rank, size;
    int thread_level;
    MPI_Comm comm;   /* the hidden copy of WORLD; it returns errors */
    MPI_Group group; /* of WORLD */
    int *node_of;    /* for each world rank, the lowest world rank that shares its memory */
    bool crowded;    /* the ranks that share this rank's CPUs outnumber them */
};

extern struct pgs_job pgs_job;

/* Collective over WORLD, once MPI runs. Reads the settings, makes them equal on all ranks and
 * fills pgs_job. A bad setting on any rank fails on all. */
bool pgs_job_start(struct pgs_error *error);
void pgs_job_stop(void);

/* Collective over WORLD: whether all ranks succeeded. If not, all get the first failure's error. */
bool pgs_job_all_succeeded(bool succeeded, struct pgs_error *error);

/* Prints the message and ends the whole job. */
PGS_COLD PGS_PRINTF(1, 2) _Noreturn void pgs_job_abort(const char *format, ...);

#endif
