/* What the ranks of MPI_COMM_WORLD learn about each other when MPI starts. */
#ifndef PGS_CORE_HOST_JOB_H
#define PGS_CORE_HOST_JOB_H

#include "core/host/host.h"

/* Tags on the hidden communicator. Every MPI offers tags up to 32767. */
enum {
    PGS_TAG_REPORT = 0,
    PGS_TAG_CONTROL = 1,
    PGS_TAG_TIMING = 13,      /* takes turns in timing the kernel's copy */
    PGS_TAG_ALONE = 14,       /* makes a communicator of one */
    PGS_TAG_GROUP_FIRST = 16, /* up to PGS_TAG_TEAM_FIRST: for MPI_Comm_create_group */
    PGS_TAG_TEAM_FIRST = 16384,
    PGS_TAG_END = 32768
};

struct pgs_job {
    bool started;
    int rank, size;
    int thread_level;
    int max_tag;
    MPI_Comm comm;       /* the hidden copy of WORLD; it returns errors */
    MPI_Group group;     /* of WORLD */
    MPI_Request pending; /* never completes; asking for its status turns the host */
    int *node_of;        /* for each world rank, the lowest world rank that shares its memory */
    bool on_one_node;
    int64_t timeout;  /* PGSHIM_TIMEOUT, or PGS_FOREVER */
    bool crowded;     /* the ranks that share this rank's CPUs outnumber them */
    bool host_yields; /* after a poll that misses, as Open MPI does if it is told to */
    double ranks_per_cpu;
    atomic_int callbacks;                  /* that are set on pending work, or running */
    void (*before_abort)(const char *why); /* or NULL */
};

extern struct pgs_job pgs_job;

/* Set while the host's progress loop has called into pgshim, which must then not call MPI. */
extern PGS_THREAD_LOCAL bool pgs_inside_host;

/* Whether another thread or a callback could call MPI while this thread waits. It is slow. */
bool pgs_job_has_other_callers(void);

/* Collective over WORLD: the lowest rank on which `yes` holds, or INT_MAX. */
int pgs_job_first_rank_with(bool yes);

/* Collective over WORLD: whether all ranks succeeded. If not, all get the first failure's error. */
bool pgs_job_all_succeeded(bool succeeded, struct pgs_error *error);

/* Prints the message and ends the whole job. */
PGS_COLD PGS_PRINTF(1, 2) _Noreturn void pgs_job_abort(const char *format, ...);

#endif
