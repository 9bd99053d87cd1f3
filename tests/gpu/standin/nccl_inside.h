/* The NCCL stand-in: the ranks share a file with a pipe for each pair, and a group of calls is a
 * list of messages that move while its stream is polled. */
#ifndef PGS_TESTS_GPU_STANDIN_NCCL_INSIDE_H
#define PGS_TESTS_GPU_STANDIN_NCCL_INSIDE_H

#include <nccl.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "tests/gpu/standin/inside.h"

#define MOST_RANKS STANDIN_DEVICES
#define PIPE_BYTES ((size_t)256 << 10)

/* The sender's release of `written` pairs with the receiver's acquire, and `read` the other way. */
struct pipe {
    atomic_size_t written, read;
    char data[PIPE_BYTES];
};

struct board {
    char host_ids[MOST_RANKS][64]; /* each is written before its device */
    atomic_int device_plus_one[MOST_RANKS];
    atomic_int leavers;
    atomic_bool aborted[MOST_RANKS]; /* what that rank has sent no longer reaches other hosts */
    struct pipe pipes[];             /* by sender, then by receiver */
};

/* Never freed, so that queued work and the checks can still look at it. */
struct ncclComm {
    ncclUniqueId id;
    struct board *board; /* NULL once destroyed */
    int rank, size;
    CUdevice device;
    bool blocking, joined, aborted, loaded;
    uint64_t connected[2]; /* for collectives and for messages: a bit for each class of size */
    ncclResult_t error;
    struct group *launching;   /* ended, but not on its stream yet */
    int64_t launch_at;         /* by standin_now() */
    bool slow;                 /* its threads are; on the next rank, the next communicator's are */
    struct ncclComm **held_in; /* the thread-local word of the thread that holds its last group */
    pid_t holder;
    struct ncclComm *next;
};

#define ENTER_NCCL \
    LOCKED;        \
    REQUIRE(!standin_must_fail(__func__), ncclSystemError)

/* What must match between the two ends of a message. */
struct envelope {
    size_t bytes;
    int type, op, root;
    char call[28]; /* leaves no padding, so that envelopes compare as bytes */
};

/* Add to the thread's open group. The data is at an address that the CPU can use. */
void standin_add_message(bool sending, int peer, char *data, const struct envelope *envelope);

/* Receives from every rank, and reduces into `out` when the group's messages have arrived. */
void standin_add_reduction(char *out, const struct envelope *envelope);

/* Bracket each call; together they are a group of their own if none is open. */
ncclResult_t standin_begin_call(ncclComm_t comm, cudaStream_t stream);
ncclResult_t standin_end_call(ncclResult_t result);

int64_t standin_now(void);

/* An old NCCL keeps a group in the calling thread, until the communicator's next call. */
void standin_hold_group(ncclComm_t comm);
void standin_release_group(ncclComm_t comm);

/* Puts comm->launching on its stream. */
void standin_launch(ncclComm_t comm);

void standin_reduce(char *out, const char *inputs, int count, const struct envelope *envelope);
size_t standin_type_size(ncclDataType_t type);

#endif
