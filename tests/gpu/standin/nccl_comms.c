/* NCCL's communicators. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "tests/gpu/standin/nccl_inside.h"

static ncclComm_t comms;

static size_t board_bytes(int size)
{
    return sizeof(struct board) + (size_t)size * (size_t)size * sizeof(struct pipe);
}

int64_t standin_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * (int64_t)1000000000 + now.tv_nsec;
}

ncclResult_t ncclGetVersion(int *version)
{
    *version = getenv("STANDIN_OLD_NCCL") ? NCCL_VERSION(2, 25, 1) : NCCL_VERSION(2, 28, 3);
    return ncclSuccess;
}

void standin_hold_group(ncclComm_t comm)
{
    static _Thread_local ncclComm_t held;
    if (held)
        standin_misuse("a thread still holds the group of another NCCL communicator");
    if (comm->blocking || !getenv("STANDIN_OLD_NCCL"))
        return;
    held = comm;
    comm->held_in = &held;
    comm->holder = (pid_t)syscall(SYS_gettid);
}

void standin_release_group(ncclComm_t comm)
{
    if (!comm->held_in)
        return;
    if (syscall(SYS_tgkill, getpid(), comm->holder, 0) != 0)
        standin_misuse("the thread that holds an NCCL communicator's group has exited");
    *comm->held_in = NULL;
    comm->held_in = NULL;
}

const char *ncclGetErrorString(ncclResult_t result)
{
    return result == ncclSystemError    ? "unhandled system error"
           : result == ncclInvalidUsage ? "invalid usage"
                                        : "invalid argument";
}

const char *ncclGetLastError(ncclComm_t comm)
{
    (void)comm;
    return "said the stand-in";
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id)
{
    ENTER_NCCL;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    /* Wide enough that every part of the id matters. */
    snprintf(id->internal, sizeof id->internal, "/nccl-standin-%030d-%030ld-%030ld", (int)getpid(),
             (long)now.tv_sec, now.tv_nsec);
    return ncclSuccess;
}

static struct board *open_board(const ncclUniqueId *id, int size)
{
    int file = shm_open(id->internal, O_RDWR | O_CREAT, 0600);
    if (file < 0)
        return NULL;
    void *board = MAP_FAILED;
    if (ftruncate(file, (off_t)board_bytes(size)) == 0)
        board = mmap(NULL, board_bytes(size), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return board == MAP_FAILED ? NULL : board;
}

static ncclResult_t look_for_peers(ncclComm_t comm)
{
    bool shared = false;
    for (int rank = 0; rank < comm->size; rank++) {
        int device = comm->board->device_plus_one[rank] - 1;
        REQUIRE(device >= 0, ncclInProgress);
        for (int before = 0; before < rank; before++)
            shared |= comm->board->device_plus_one[before] - 1 == device &&
                      strcmp(comm->board->host_ids[before], comm->board->host_ids[rank]) == 0;
    }
    shm_unlink(comm->id.internal);
    comm->joined = true;
    return comm->error = shared ? ncclInvalidUsage : ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *made, int size, ncclUniqueId id, int rank,
                                    ncclConfig_t *config)
{
    *made = NULL;
    ENTER_NCCL;
    REQUIRE(standin_current(), ncclUnhandledCudaError);
    REQUIRE(size <= MOST_RANKS && rank >= 0 && rank < size, ncclInvalidArgument);
    REQUIRE(!config || config->magic == 0xcafebeef, ncclInvalidArgument);
    struct board *board = open_board(&id, size);
    REQUIRE(board, ncclSystemError);
    ncclComm_t comm = standin_allocate(sizeof *comm);
    *comm = (struct ncclComm){id,
                              board,
                              rank,
                              size,
                              standin_current()->device,
                              .blocking = !config || config->blocking != 0,
                              .slow = comms ? !comms->slow : rank % 2,
                              .next = comms};
    *made = comms = comm;
    standin_hold_group(comm);
    standin_totals.nccl_comms++;
    const char *host_id = getenv("NCCL_HOSTID");
    snprintf(board->host_ids[rank], sizeof board->host_ids[rank], "%s", host_id ? host_id : "");
    board->device_plus_one[rank] = comm->device + 1;
    while (comm->blocking && look_for_peers(comm) == ncclInProgress)
        standin_pause();
    return comm->blocking ? comm->error : ncclInProgress;
}

ncclResult_t ncclCommInitRank(ncclComm_t *made, int size, ncclUniqueId id, int rank)
{
    return ncclCommInitRankConfig(made, size, id, rank, NULL);
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *state)
{
    ENTER_NCCL;
    if (!comm->board)
        standin_misuse("a destroyed NCCL communicator is used");
    *state = !comm->joined ? look_for_peers(comm) : comm->launching ? ncclInProgress : comm->error;
    if (standin_now() >= comm->launch_at)
        standin_launch(comm);
    return ncclSuccess;
}

/* An injected failure here would prove nothing: no caller can do more than try. */
static ncclResult_t leave(ncclComm_t comm, bool aborting)
{
    LOCKED;
    if (!comm->board)
        standin_misuse("an NCCL communicator is destroyed twice");
    if (!aborting && (!comm->joined || comm->launching || comm->error))
        standin_misuse("ncclCommDestroy is called on a communicator that is busy or has failed");
    comm->board->aborted[comm->rank] = aborting;
    standin_release_group(comm);
    comm->aborted = true;
    standin_launch(comm);
    shm_unlink(comm->id.internal);
    comm->board->leavers++;
    standin_wait_for_held_streams();
    while (comm->joined && comm->board->leavers < comm->size)
        standin_pause();
    munmap(comm->board, board_bytes(comm->size));
    comm->board = NULL;
    standin_totals.nccl_comms--;
    return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm)
{
    return leave(comm, true);
}

ncclResult_t ncclCommDestroy(ncclComm_t comm)
{
    return leave(comm, false);
}
