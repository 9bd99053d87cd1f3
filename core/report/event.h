/* What the report is told of a call. */
#ifndef PGS_CORE_REPORT_EVENT_H
#define PGS_CORE_REPORT_EVENT_H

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

/* One finished call. The strings must live for ever. */
struct pgs_event {
    const char *call; /* "MPI_Allreduce", "pg_allreduce" */
    enum pgs_path path;
    const char *detail; /* the algorithm, or why the host ran the call */
    bool staged;        /* device data went through host memory */
    size_t bytes;
    int64_t began; /* by pgs_now(); the call ends now */
    MPI_Comm comm; /* still valid, or MPI_COMM_NULL */
};

#endif
