/* The first two ranks of each node hand a block over both ways, a few times, and keep the best
 * times. The host's messages only tell each rank when it is its turn. */
#include "core/shm/kernel_copy.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "core/host/job.h"
#include "core/machine/memory.h"
#include "core/settings/settings.h"
#include "core/shm/filler.h"

#define BLOCK (128 * PGS_KIB)
#define ROUNDS (3 * PGS_FILL_WAYS)

struct side {
    struct pgs_memory_key key; /* of the slot, which the sender makes */
    char *block, *slot;
    struct pgs_copy_times best;
};

/* The other of the node's first two ranks, or -1. */
static int find_partner(void)
{
    const int first = pgs_job.node_of[pgs_job.rank];
    int second = first + 1;
    while (second < pgs_job.size && pgs_job.node_of[second] != first)
        second++;
    if (second == pgs_job.size)
        return -1;
    return pgs_job.rank == first ? second : pgs_job.rank == second ? first : -1;
}

static struct side meet(const struct side *mine, int partner)
{
    struct side theirs;
    PMPI(Sendrecv)
    (mine, sizeof *mine, MPI_BYTE, partner, PGS_TAG_TIMING, &theirs, sizeof theirs, MPI_BYTE,
     partner, PGS_TAG_TIMING, pgs_job.comm, MPI_STATUS_IGNORE);
    return theirs;
}

static void time_copy(uint64_t *best, enum pgs_fill_way way, char *to, const char *from)
{
    const int64_t began = pgs_now();
    pgs_copy_by(way, to, from, BLOCK);
    pgs_finish_stores();
    *best = pgs_min(*best, (uint64_t)(pgs_now() - began));
}

static void time_kernel(uint64_t *best, char *block, const struct side *sender)
{
    const struct iovec to = {block, BLOCK};
    const struct iovec from = {sender->block, BLOCK};
    const int64_t began = pgs_now();
    if (process_vm_readv(sender->key.pid, &to, 1, &from, 1, 0) == BLOCK)
        *best = pgs_min(*best, (uint64_t)(pgs_now() - began));
}

static struct pgs_copy_times take_turns(struct side *mine, int partner, bool sends)
{
    struct side theirs;
    for (int round = 0; round < ROUNDS; round++) {
        memset(mine->block, round, BLOCK);
        if (sends)
            time_copy(&mine->best.into_slot, round / (ROUNDS / PGS_FILL_WAYS), mine->slot,
                      mine->block);
        theirs = meet(mine, partner);
        if (!sends) {
            time_copy(&mine->best.out_of_slot, PGS_FILL_ORDINARY, mine->block, mine->slot);
            time_kernel(&mine->best.through_kernel, mine->block, &theirs);
        }
        theirs = meet(mine, partner);
    }
    struct pgs_copy_times times = sends ? theirs.best : mine->best;
    times.into_slot = (sends ? mine->best : theirs.best).into_slot;
    return times;
}

/* Ranks that share a core would time each other. */
static enum pgs_kernel_copy time_with(int partner)
{
    const bool sends = pgs_job.rank < partner;
    struct side mine = {.block = malloc(BLOCK), .best = {UINT64_MAX, UINT64_MAX, UINT64_MAX}};
    const bool made = sends && !pgs_job.crowded && pgs_memory_create(&mine.key, BLOCK);
    const struct side theirs = meet(&mine, partner);
    if (mine.block && !pgs_job.crowded)
        mine.slot = pgs_memory_attach(sends ? &mine.key : &theirs.key, BLOCK);

    enum pgs_kernel_copy verdict = PGS_KERNEL_COPY_AUTO;
    if (meet(&mine, partner).slot && mine.slot)
        verdict = pgs_kernel_loses(take_turns(&mine, partner, sends)) ? PGS_KERNEL_COPY_SLOW
                                                                      : PGS_KERNEL_COPY_FAST;
    if (mine.slot)
        munmap(mine.slot, BLOCK);
    if (made)
        close(mine.key.fd);
    free(mine.block);
    return verdict;
}

bool pgs_kernel_copy_is_slow(void)
{
    if (pgs_settings.kernel_copy != PGS_KERNEL_COPY_AUTO)
        return pgs_settings.kernel_copy == PGS_KERNEL_COPY_SLOW;
    if (pgs_settings.disable || !pgs_settings.single_copy)
        return false;
    const int programs_errno = errno;
    const int partner = find_partner();
    int verdict = partner < 0 ? PGS_KERNEL_COPY_AUTO : (int)time_with(partner);
    errno = programs_errno;
    PMPI(Allreduce)(MPI_IN_PLACE, &verdict, 1, MPI_INT, MPI_MAX, pgs_job.comm);
    return verdict == PGS_KERNEL_COPY_SLOW;
}
