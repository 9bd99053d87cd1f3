/* NCCL's groups, and their run on the device. */
#include <stdlib.h>
#include <string.h>

#include "tests/gpu/standin/nccl_inside.h"

#define MOST_MESSAGES (2 * MOST_RANKS * MOST_RANKS)
#define SLOW_LAUNCH_NS 300000

struct message {
    bool sending;
    int peer;
    char *data;
    struct envelope envelope, seen;
    size_t moved; /* of the envelope and the data together */
};

struct reduction {
    char *out, *inputs;
    int first_message;
    struct envelope envelope;
};

struct group {
    ncclComm_t comm;
    cudaStream_t stream;
    bool began;
    int messages, reductions;
    struct message message[MOST_MESSAGES];
    struct reduction reduction[MOST_RANKS];
};

static _Thread_local struct {
    int depth;
    ncclResult_t error;
    struct group *group;
} open_group;

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t flow(struct pipe *pipe, bool sending, char *data, size_t bytes)
{
    size_t written = pipe->written;
    size_t read = pipe->read;
    size_t at = (sending ? written : read) % PIPE_BYTES;
    size_t room = sending ? PIPE_BYTES - (written - read) : written - read;
    bytes = least(least(bytes, room), PIPE_BYTES - at);
    memcpy(sending ? pipe->data + at : data, sending ? data : pipe->data + at, bytes);
    atomic_fetch_add(sending ? &pipe->written : &pipe->read, bytes);
    return bytes;
}

/* Returns whether the message is through. */
static bool move(ncclComm_t comm, struct message *message)
{
    int from = message->sending ? comm->rank : message->peer;
    int to = message->sending ? message->peer : comm->rank;
    struct pipe *pipe = &comm->board->pipes[from * comm->size + to];
    if (comm->board->aborted[from] &&
        strcmp(comm->board->host_ids[from], comm->board->host_ids[to]) != 0)
        return false;
    const size_t head = sizeof(struct envelope);
    char *envelope = (char *)(message->sending ? &message->envelope : &message->seen);
    if (message->moved < head)
        message->moved +=
            flow(pipe, message->sending, envelope + message->moved, head - message->moved);
    if (message->moved < head)
        return false;
    if (memcmp(envelope, &message->envelope, head) != 0)
        standin_misuse("NCCL's rank %d is in %s of %zu bytes, but rank %d in %s of %zu", to,
                       message->envelope.call, message->envelope.bytes, from, message->seen.call,
                       message->seen.bytes);
    size_t done = message->moved - head;
    message->moved +=
        flow(pipe, message->sending, message->data + done, message->envelope.bytes - done);
    return message->moved == head + message->envelope.bytes;
}

static void end_reductions(struct group *group, bool succeeded)
{
    for (struct reduction *each = group->reduction; each < group->reduction + group->reductions;
         each++) {
        if (succeeded)
            standin_reduce(each->out, each->inputs, group->comm->size, &each->envelope);
        else
            memset(each->out, 0xdb, each->envelope.bytes);
        free(each->inputs);
    }
}

static bool move_all(struct group *group)
{
    bool blocked[2][MOST_RANKS] = {0};
    bool through = true;
    for (struct message *each = group->message; each < group->message + group->messages; each++) {
        bool *waits = &blocked[each->sending][each->peer];
        *waits = *waits || !move(group->comm, each);
        through &= !*waits;
    }
    return through;
}

/* A kernel that fails ends, and leaves its peers waiting. */
static bool run(void *argument)
{
    struct group *group = argument;
    ncclComm_t comm = group->comm;
    if (!group->began && standin_must_fail("kernel"))
        comm->error = ncclSystemError;
    group->began = true;
    bool alive = !comm->aborted && comm->error == ncclSuccess;
    if (alive && !move_all(group))
        return false;
    end_reductions(group, alive);
    return true;
}

/* Gives the reductions their memory. */
static void enqueue(struct group *group, CUstream stream)
{
    int size = group->comm->size;
    for (struct reduction *each = group->reduction; each < group->reduction + group->reductions;
         each++) {
        each->inputs = standin_allocate(each->envelope.bytes * (size_t)size);
        for (int peer = 0; peer < size; peer++)
            group->message[each->first_message + peer].data =
                each->inputs + each->envelope.bytes * (size_t)peer;
    }
    standin_enqueue_collective(stream, run, group);
}

static void replay(const void *group, CUstream stream)
{
    enqueue(memcpy(standin_allocate(sizeof(struct group)), group, sizeof(struct group)), stream);
}

void standin_launch(ncclComm_t comm)
{
    struct group *group = comm->launching;
    comm->launching = NULL;
    if (group && standin_is_capturing(group->stream))
        standin_add_node(replay, group);
    else if (group)
        enqueue(group, group->stream);
}

void standin_add_message(bool sending, int peer, char *data, const struct envelope *envelope)
{
    struct group *group = open_group.group;
    if (group->messages == MOST_MESSAGES)
        standin_misuse("too many NCCL calls in a group");
    struct message *message = &group->message[group->messages++];
    *message = (struct message){.sending = sending, .peer = peer, .data = data};
    memcpy(&message->envelope, envelope, sizeof *envelope);
}

void standin_add_reduction(char *out, const struct envelope *envelope)
{
    struct group *group = open_group.group;
    if (group->reductions == MOST_RANKS)
        standin_misuse("too many NCCL reductions in a group");
    group->reduction[group->reductions++] =
        (struct reduction){out, NULL, group->messages, *envelope};
    for (int peer = 0; peer < group->comm->size; peer++)
        standin_add_message(false, peer, NULL, envelope);
}

/* NCCL's algorithm, and so its connections, change with the size. */
static bool connect_for(const struct group *group)
{
    for (int i = 0; i < group->messages; i++) {
        const struct envelope *envelope = &group->message[i].envelope;
        uint64_t *connected = &group->comm->connected[strcmp(envelope->call, "a message") == 0];
        uint64_t size_class = (uint64_t)1 << __builtin_clzll(envelope->bytes) / 4;
        if (!(*connected & size_class) && standin_must_fail("connect"))
            return false;
        *connected |= size_class;
    }
    return true;
}

static ncclResult_t submit(struct group *group)
{
    ncclComm_t comm = group->comm;
    standin_release_group(comm);
    standin_hold_group(comm);
    standin_totals.nccl_groups++;
    standin_totals.nccl_threads += !comm->blocking;
    if (!comm->loaded)
        standin_wait_for_held_streams();
    comm->loaded = true;
    if (connect_for(group)) {
        comm->launching = group;
        comm->launch_at = standin_now() + (comm->slow ? SLOW_LAUNCH_NS : 0);
    } else {
        comm->error = ncclSystemError;
        free(group);
    }
    REQUIRE(comm->blocking, ncclInProgress);
    standin_launch(comm);
    return comm->error;
}

ncclResult_t standin_end_call(ncclResult_t result)
{
    REQUIRE(open_group.depth > 0, ncclInvalidUsage);
    if (result != ncclSuccess)
        open_group.error = result;
    if (--open_group.depth > 0)
        return result;
    struct group *group = open_group.group;
    result = open_group.error;
    open_group.group = NULL;
    open_group.error = ncclSuccess;
    if (group && result != ncclSuccess) {
        free(group);
    } else if (group) {
        result = submit(group);
    }
    return result;
}

ncclResult_t standin_begin_call(ncclComm_t comm, cudaStream_t stream)
{
    open_group.depth++;
    if (!comm->board)
        standin_misuse("a destroyed NCCL communicator is used");
    REQUIRE(comm->joined && !comm->launching && !comm->error, ncclInvalidUsage);
    REQUIRE(standin_current() && standin_current()->device == comm->device, ncclInvalidUsage);
    if (!open_group.group) {
        open_group.group = standin_allocate(sizeof(struct group));
        open_group.group->comm = comm;
        open_group.group->stream = stream;
    }
    REQUIRE(open_group.group->comm == comm && open_group.group->stream == stream, ncclInvalidUsage);
    return ncclSuccess;
}

ncclResult_t ncclGroupStart(void)
{
    ENTER_NCCL;
    open_group.depth++;
    return ncclSuccess;
}

ncclResult_t ncclGroupEnd(void)
{
    LOCKED;
    return standin_end_call(standin_must_fail(__func__) ? ncclSystemError : ncclSuccess);
}
