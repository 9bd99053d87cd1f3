/* pgshim's native API: process groups with the semantics of PyTorch's c10d. pgshim(7) is the
 * overview, and every function has a man page. Build with `pkg-config --cflags --libs pgshim`.
 *
 * No function aborts or prints. One that fails returns a status other than PG_OK (or the value
 * that its comment gives) and leaves the reason in pg_last_error(). Every rank argument and result
 * is a rank of the group, and every count and offset is in elements. */
#ifndef PG_H
#define PG_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

#define PG_VERSION_MAJOR 0
#define PG_VERSION_MINOR 1
#define PG_VERSION_PATCH 0

#define PG_NO_RANK (-1)
#define PG_NO_COLOR (-1)
#define PG_ANY_SOURCE (-2)
#define PG_ANY_TAG (-2)
#define PG_FOREVER HUGE_VAL /* as a number of seconds: no limit */

typedef struct pg_group pg_group;
typedef struct pg_work pg_work;

/* Later versions may add values to each enumeration. */
typedef enum pg_status {
    PG_OK = 0,
    PG_ERR_INVALID = 1, /* a bad argument or setting; nothing was started */
    PG_ERR_STATE = 2,   /* before pg_init, after pg_finalize, or after MPI has ended */
    PG_ERR_NO_MEMORY = 3,
    PG_ERR_TRUNCATED = 4, /* a peer sent more than the buffer holds */
    PG_ERR_MISMATCH = 5,  /* the ranks disagree on the call or its arguments */
    PG_ERR_TIMEOUT = 6,
    PG_ERR_CANCELLED = 7,
    PG_ERR_GROUP_FAILED = 8, /* an earlier collective of the group failed, or it was aborted */
    PG_ERR_PEER = 9,         /* a peer died or gave up */
    PG_ERR_HOST = 10,        /* the MPI library failed; the text quotes it */
    PG_ERR_DEVICE = 11,      /* CUDA or NCCL failed */
    PG_ERR_SYSTEM = 12
} pg_status;

typedef enum pg_dtype {
    PG_INT8 = 1,
    PG_INT16 = 2,
    PG_INT32 = 3,
    PG_INT64 = 4,
    PG_UINT8 = 5,
    PG_UINT16 = 6,
    PG_UINT32 = 7,
    PG_UINT64 = 8,
    PG_BOOL = 9, /* one byte, 0 or 1 */
    PG_FLOAT16 = 10,
    PG_BFLOAT16 = 11,
    PG_FLOAT32 = 12,
    PG_FLOAT64 = 13,
    PG_COMPLEX64 = 14, /* two float32 */
    PG_COMPLEX128 = 15
} pg_dtype;

/* No value is also a pg_dtype, so swapped arguments are caught. On PG_BOOL a sum or max is "or",
 * and a product or min is "and". */
typedef enum pg_op {
    PG_SUM = 101,
    PG_PRODUCT = 102,
    PG_MIN = 103,  /* not for complex types */
    PG_MAX = 104,  /* not for complex types */
    PG_AVG = 105,  /* not for PG_BOOL; integers round towards zero */
    PG_BAND = 106, /* the bitwise ops take integers and PG_BOOL */
    PG_BOR = 107,
    PG_BXOR = 108,
    PG_OP_BOUND = 0x7fffffff /* not an op: it makes room for those of pg_op_create */
} pg_op;

typedef enum pg_mpi_state {
    PG_MPI_NOT_STARTED = 0,
    PG_MPI_RUNNING = 1,
    PG_MPI_ENDED = 2 /* MPI cannot start again in this process */
} pg_mpi_state;

/* ---- The library ---- */

/* Counted. The first call is collective over the job, and starts MPI unless the program has. */
pg_status pg_init(void);
/* The last call destroys all groups, and ends MPI if pg_init started it. */
pg_status pg_finalize(void);
bool pg_is_initialized(void);

/* These may be called at any time, and start nothing. */
const char *pg_version(void);      /* of the library, as in "0.1.0" */
const char *pg_host_version(void); /* of the MPI underneath, as in "MPICH 4.0.2"; NULL on failure */
pg_mpi_state pg_host_state(void);
size_t pg_dtype_size(pg_dtype type);          /* 0 on failure */
const char *pg_status_name(pg_status status); /* "PG_ERR_TIMEOUT" */
/* The text of this thread's latest failure, valid until its next; "" if there was none. */
const char *pg_last_error(void);

/* How many of this rank's finished calls match a name ("pg_allreduce", "MPI_Bcast"), a path ("shm",
 * "multi-node", "nccl", "host") and a detail (an algorithm, or "staged"). NULL matches anything.
 * Calls are counted only while a report is asked for, as by PGSHIM_REPORT=1. */
uint64_t pg_report_count(const char *call, const char *path, const char *detail);

/* Whether a report or a trace will be written when MPI ends, which all ranks must then reach. */
bool pg_report_is_due(void);

/* Memory, aligned to 64 bytes, that the node's other ranks can map, so that collectives need not
 * copy it. When shared memory runs out it is ordinary memory. It outlives pg_finalize, and
 * before pg_init it is ordinary memory too. */
pg_status pg_alloc(size_t bytes, void **memory);
void pg_free(void *memory);

/* ---- User ops ---- */

/* Sets inout[i] = in[i] op inout[i] for `count` operands in host memory; `in` comes from the lower
 * ranks. The op must be associative, but need not commute. The function may run on any thread that
 * advances the collective, and must call neither this library nor MPI. */
typedef void pg_op_function(const void *in, void *inout, size_t count, void *context);

/* Start from PG_OP_OPTIONS_INIT. */
typedef struct pg_op_options {
    size_t size;  /* sizeof(pg_op_options) */
    size_t width; /* elements in one operand; a call's counts must be multiples of it */
} pg_op_options;

/* clang-format off */
#define PG_OP_OPTIONS_INIT {sizeof(pg_op_options), 1}
/* clang-format on */

/* Local, and at any time. The op serves every reduction of `type`, in any group. `options` may be
 * NULL. Pending work needs `context`, but not the op. */
pg_status pg_op_create(pg_op_function *function, void *context, pg_dtype type,
                       const pg_op_options *options, pg_op *op);
pg_status pg_op_free(pg_op op);

/* ---- Groups ---- */

/* Start from PG_GROUP_OPTIONS_INIT. */
typedef struct pg_group_options {
    size_t size;      /* sizeof(pg_group_options) */
    int tag;          /* equal on all members; tells apart groups that threads create at once */
    double timeout;   /* seconds or PG_FOREVER; 0 takes the parent's */
    const char *name; /* for messages and the report; copied; may be NULL */
} pg_group_options;

/* clang-format off */
#define PG_GROUP_OPTIONS_INIT {sizeof(pg_group_options), 0, 0.0, NULL}
/* clang-format on */

pg_group *pg_world(void);           /* NULL on failure */
int pg_rank(const pg_group *group); /* PG_NO_RANK on failure */
int pg_size(const pg_group *group); /* 0 on failure */

/* PG_NO_RANK on failure, or when the world rank is not a member. */
int pg_rank_to_world(const pg_group *group, int rank);
int pg_rank_from_world(const pg_group *group, int world_rank);

/* Only members call, all with the same list: rank i of the new group is ranks[i] of the parent.
 * `options` may be NULL. The new group does not depend on its parent. */
pg_status pg_group_create(pg_group *parent, const int *ranks, int count,
                          const pg_group_options *options, pg_group **group);
/* Collective over the parent: one group for each color >= 0, ordered by key and then by rank.
 * PG_NO_COLOR gives *group = NULL. */
pg_status pg_group_split(pg_group *parent, int color, int key, const pg_group_options *options,
                         pg_group **group);
/* Cancels pending receives and waits for the group's other pending work, but for no other member.
 * After PG_OK no buffer is borrowed any more, and work handles stay valid until they are freed.
 * After PG_ERR_TIMEOUT the group still exists. */
pg_status pg_group_destroy(pg_group *group);
/* Fails the group and ends its pending work, without waiting for the other members. */
pg_status pg_group_abort(pg_group *group);
/* The same, and this rank's later errors on the group quote the reason. */
pg_status pg_group_abort_because(pg_group *group, const char *reason);
/* PG_OK, or PG_ERR_GROUP_FAILED with the first failure in pg_last_error(). */
pg_status pg_group_status(const pg_group *group);

const char *pg_group_name(const pg_group *group); /* NULL on failure */
/* Whether work advances while the program computes. All members give the same answer. */
bool pg_group_has_progress_thread(const pg_group *group);
/* Whether all members are on one node and reach each other through pgshim's shared memory. */
bool pg_group_shares_memory(const pg_group *group);

/* Local. The limit for blocking calls and pg_work_wait; the world starts with PGSHIM_TIMEOUT. */
pg_status pg_group_set_timeout(pg_group *group, double seconds);
double pg_group_timeout(const pg_group *group); /* 0 on failure */

/* Local. Later calls on device buffers are ordered after what this CUDA stream holds at the time of
 * the call. A new group has NULL, the default stream. */
pg_status pg_group_set_stream(pg_group *group, void *stream);
void *pg_group_stream(const pg_group *group);

/* Local, but equal on all members at each collective; off in a new group. In stream order, as in
 * c10d's NCCL backend, a collective is queued on the GPU with no wait for it or for the other
 * members. The program promises that all buffers are in device memory, and that the collectives of
 * all such groups are made in one order on all ranks. */
pg_status pg_group_set_stream_order(pg_group *group, bool on);
bool pg_group_stream_order(const pg_group *group);

/* ---- Collectives ----
 *
 * All members call the same collectives in the same order, and all pass `work` or none does. A call
 * blocks when `work` is NULL; otherwise it returns at once and borrows the buffers until the work
 * is done. Arrays of counts and offsets have one entry for each rank and are copied; NULL offsets
 * put the blocks one after another. What only the root uses may be NULL elsewhere.
 *
 * in == out means in place, as in MPI: an allgather's input, and at the root a gather's input and a
 * scatter's output, are then this rank's block of the one buffer, and a reduce_scatter's output is
 * its start. Passing the address of this rank's block of the other buffer, as in NCCL, works too.
 * Any other overlap is an error.
 *
 * A collective that fails or times out fails its group. The host may not be able to take it back,
 * so its buffers, like those of the group's other work, stay borrowed until pg_group_destroy. */

pg_status pg_barrier(pg_group *group, pg_work **work);
/* On PG_ERR_TIMEOUT the text names the ranks that did not arrive, and `missing` (room for pg_size
 * ranks) lists them all. Both pointers may be NULL. */
pg_status pg_monitored_barrier(pg_group *group, double seconds, int *missing, int *missing_count);

pg_status pg_broadcast(pg_group *group, void *buf, size_t count, pg_dtype type, int root,
                       pg_work **work);
pg_status pg_reduce(pg_group *group, const void *in, void *out, size_t count, pg_dtype type,
                    pg_op op, int root, pg_work **work);
pg_status pg_allreduce(pg_group *group, const void *in, void *out, size_t count, pg_dtype type,
                       pg_op op, pg_work **work);
/* Rank r gets the reduction of ranks 0 to r, or in an exscan 0 to r - 1. There rank 0 gets nothing,
 * and may pass NULL for `out`. */
pg_status pg_scan(pg_group *group, const void *in, void *out, size_t count, pg_dtype type, pg_op op,
                  pg_work **work);
pg_status pg_exscan(pg_group *group, const void *in, void *out, size_t count, pg_dtype type,
                    pg_op op, pg_work **work);
pg_status pg_reduce_scatter(pg_group *group, const void *in, void *out, size_t count_per_rank,
                            pg_dtype type, pg_op op, pg_work **work);
pg_status pg_gather(pg_group *group, const void *in, void *out, size_t count_per_rank,
                    pg_dtype type, int root, pg_work **work);
pg_status pg_scatter(pg_group *group, const void *in, void *out, size_t count_per_rank,
                     pg_dtype type, int root, pg_work **work);
pg_status pg_allgather(pg_group *group, const void *in, void *out, size_t count_per_rank,
                       pg_dtype type, pg_work **work);
pg_status pg_alltoall(pg_group *group, const void *in, void *out, size_t count_per_rank,
                      pg_dtype type, pg_work **work);

pg_status pg_reduce_scatterv(pg_group *group, const void *in, void *out, const size_t *counts,
                             pg_dtype type, pg_op op, pg_work **work);
pg_status pg_gatherv(pg_group *group, const void *in, size_t in_count, void *out,
                     const size_t *out_counts, const size_t *out_offsets, pg_dtype type, int root,
                     pg_work **work);
pg_status pg_scatterv(pg_group *group, const void *in, const size_t *in_counts,
                      const size_t *in_offsets, void *out, size_t out_count, pg_dtype type,
                      int root, pg_work **work);
pg_status pg_allgatherv(pg_group *group, const void *in, size_t in_count, void *out,
                        const size_t *out_counts, const size_t *out_offsets, pg_dtype type,
                        pg_work **work);
pg_status pg_alltoallv(pg_group *group, const void *in, const size_t *in_counts,
                       const size_t *in_offsets, void *out, const size_t *out_counts,
                       const size_t *out_offsets, pg_dtype type, pg_work **work);

/* ---- Point-to-point ----
 *
 * Messages with one source and tag arrive in order. A receive's `count` is the room in its buffer;
 * it may name PG_ANY_SOURCE and PG_ANY_TAG. `envelope` may be NULL, and `work` may not. */

/* What a blocking receive found. Its size never changes. */
typedef struct pg_envelope {
    int source;
    int tag;
    size_t count;
    uint64_t reserved[2];
} pg_envelope;

/* Tags run from 0 to this bound, which is at least 32767; -1 on failure. */
int pg_max_tag(void);

pg_status pg_send(pg_group *group, const void *buf, size_t count, pg_dtype type, int dst, int tag);
pg_status pg_recv(pg_group *group, void *buf, size_t count, pg_dtype type, int src, int tag,
                  pg_envelope *envelope);
pg_status pg_sendrecv(pg_group *group, const void *in, size_t in_count, int dst, int send_tag,
                      void *out, size_t out_count, int src, int recv_tag, pg_dtype type,
                      pg_envelope *envelope);
pg_status pg_isend(pg_group *group, const void *buf, size_t count, pg_dtype type, int dst, int tag,
                   pg_work **work);
pg_status pg_irecv(pg_group *group, void *buf, size_t count, pg_dtype type, int src, int tag,
                   pg_work **work);

/* ---- Work ----
 *
 * A call that fails sets *work to NULL. Every other handle must be freed, done or not. Waiting for
 * or testing work that is done returns the operation's status, as often as it is asked. That status
 * is never PG_ERR_TIMEOUT, which always means that the work is still pending. */

/* Waits at most the group's timeout. */
pg_status pg_work_wait(pg_work *work);
pg_status pg_work_wait_for(pg_work *work, double seconds);
/* Makes progress and never blocks. */
pg_status pg_work_test(pg_work *work, bool *done);
/* Both skip NULL entries. wait_any gives the lowest index of work that is done, and its status;
 * *index is `count` if there is none. wait_all gives the first failure once all are done. */
pg_status pg_work_wait_any(pg_work *const *works, size_t count, double seconds, size_t *index);
pg_status pg_work_wait_all(pg_work *const *works, size_t count, double seconds);
/* Orders what is later put on a CUDA stream after the work. It is pg_work_wait, unless the work is
 * on a stream: a pending collective that NCCL has in stream order. */
pg_status pg_work_wait_stream(pg_work *work, void *stream);
bool pg_work_is_on_stream(const pg_work *work);
/* Advances all pending work once, and never blocks. */
pg_status pg_progress(void);

/* Runs once when the work is done, even if it was freed: at once if it is done already, otherwise
 * on the progress thread or inside some call of the library, before another thread sees the work as
 * done. No lock is held, and `work` is valid until the callback returns. One for each work. */
typedef void pg_work_callback(pg_work *work, pg_status status, void *context);
pg_status pg_work_set_callback(pg_work *work, pg_work_callback *callback, void *context);

/* Receives only. The work then ends with PG_ERR_CANCELLED, or as usual if a message had matched. */
pg_status pg_work_cancel(pg_work *work);

/* Of a receive that is done; otherwise PG_NO_RANK, -1 and 0. */
int pg_work_source_rank(const pg_work *work);
int pg_work_tag(const pg_work *work);
size_t pg_work_received_count(const pg_work *work);
/* Why the work failed, valid until it is freed; "" while it is pending or if it succeeded. */
const char *pg_work_error(const pg_work *work);

/* Pending work goes on, and borrows its buffers until it ends or its group is destroyed. */
void pg_work_free(pg_work *work);

#ifdef __GNUC__
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif

#endif
