/* NCCL's functions, opened at run time. All of them exist since NCCL 2.14. */
#ifndef PGS_GPU_NCCL_LIBRARY_H
#define PGS_GPU_NCCL_LIBRARY_H

#include <nccl.h>

#include "gpu/driver.h"

#define PGS_NCCL_FUNCTIONS(X) \
    X(ncclGetVersion)         \
    X(ncclGetErrorString)     \
    X(ncclGetLastError)       \
    X(ncclGetUniqueId)        \
    X(ncclCommInitRankConfig) \
    X(ncclCommGetAsyncError)  \
    X(ncclCommDestroy)        \
    X(ncclCommAbort)          \
    X(ncclGroupStart)         \
    X(ncclGroupEnd)           \
    X(ncclAllReduce)          \
    X(ncclReduce)             \
    X(ncclBroadcast)          \
    X(ncclAllGather)          \
    X(ncclReduceScatter)      \
    X(ncclSend)               \
    X(ncclRecv)

struct pgs_nccl {
    PGS_NCCL_FUNCTIONS(PGS_FUNCTION_POINTER)
};

/* Opens the library, or finds the one that the program loaded, and fills pgs_nccl. */
bool pgs_nccl_load(struct pgs_error *error);
extern struct pgs_nccl pgs_nccl;

/* True for ncclSuccess and ncclInProgress; otherwise records PGS_ERR_DEVICE. */
bool pgs_nccl_ok(ncclResult_t result, const char *what, struct pgs_error *error);

#define PGS_NCCL(error, function, ...) pgs_nccl_ok(pgs_nccl.function(__VA_ARGS__), #function, error)

/* Hands NCCL the calls that make up a collective, as one group. */
struct pgs_op;
struct pgs_clique;
bool pgs_nccl_issue(const struct pgs_clique *clique, const struct pgs_op *op, int rank, int size,
                    struct pgs_error *error);

#endif
