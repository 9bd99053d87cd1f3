/* What the report is told of a call. */
#ifndef PGS_CORE_REPORT_EVENT_H
#define PGS_CORE_REPORT_EVENT_H

#include <limits.h>

#include "core/host/host.h"

enum pgs_path {
    PGS_PATH_SHM,
    PGS_PATH_MULTI_NODE,
    PGS_PATH_NCCL,
    PGS_PATH_HOST,
    PGS_PATHS
};

/* "shm", "multi-node", "nccl", "host". */
const char *pgs_path_name(enum pgs_path path);

/* One end of a message. The rank is the communicator's, and both may be MPI's wildcards. */
struct pgs_address {
    int rank, tag;
};

#define PGS_NO_TAG INT_MIN

/* One finished call. The strings must live for ever. */
struct pgs_event {
    const char *call; /* "MPI_Allreduce", "pg_allreduce" */
    enum pgs_path path;
    const char *detail; /* the algorithm, or why the host ran the call */
    bool staged;        /* device data went through host memory */
    bool background;    /* it went on after its call had returned */
    bool has_to, has_from;
    bool sent; /* `bytes` went to `to` */
    size_t bytes;
    int64_t began; /* from pgs_report_enter, or pgs_ticks in the background; the call ends now */
    MPI_Comm comm; /* still valid, or MPI_COMM_NULL */
    struct pgs_address to, from;
};

/* The call that stands for all waiting for work in the background. */
#define PGS_WORK_WAIT "pg_work_wait"

#endif
