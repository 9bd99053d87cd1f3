/* A node has one sparse file: the inboxes, and then a row of rings for each receiver. A process
 * maps its row and its column without access, so that mlockall and leak scans leave them alone. */
#include "algos/messages/channel.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/host/job.h"
#include "core/machine/memory.h"
#include "core/machine/process.h"
#include "core/machine/topology.h"
#include "core/settings/settings.h"
#include "core/shm/segment.h"

#define LARGEST_CAPACITY (512 * PGS_KIB)
#define SMALLEST_CAPACITY (32 * PGS_KIB)
#define SHUTTLES_IN_CAPACITY 16

/* The bytes that get pages at first. */
#define FIRST_OF_CIRCLE (16 * PGS_KIB)
#define FIRST_OF_SHUTTLE (2 * PGS_KIB)

/* An empty circle is begun anew here. That spares pages, and keeps the program's data cached. */
#define RESTART_AT (64 * PGS_KIB)

/* The rings may take this fraction of PGSHIM_SHM_LIMIT, if every peer sends. */
#define SHARE_OF_LIMIT 2

/* When all places are taken, a ring that knocks displaces another one time in so many. */
#define KNOCKS_PER_DISPLACEMENT 16

static struct pgs_inbox no_inbox; /* for the polls of a program that goes on after MPI has ended */

struct pgs_channels pgs_channels = {.own = &no_inbox};

static struct pgs_inbox *inboxes;
static size_t inboxes_bytes, ring_bytes, booked_bytes;

static size_t whole_pages(size_t bytes)
{
    return pgs_round_up(bytes, (size_t)sysconf(_SC_PAGESIZE));
}

static bool choose_capacity(size_t count)
{
    size_t capacity = 2 * LARGEST_CAPACITY;
    do {
        capacity /= 2;
        pgs_channels.shuttle_bytes = (uint32_t)capacity / SHUTTLES_IN_CAPACITY;
        ring_bytes = whole_pages(sizeof(struct pgs_ring) + capacity +
                                 (size_t)PGS_RING_SHUTTLES * pgs_channels.shuttle_bytes);
    } while (count * ring_bytes > pgs_settings.shm_limit / SHARE_OF_LIMIT &&
             capacity > SMALLEST_CAPACITY);
    pgs_channels.capacity = (uint32_t)capacity;
    if (count * ring_bytes <= pgs_settings.shm_limit / SHARE_OF_LIMIT &&
        pgs_shm_book(count * ring_bytes))
        booked_bytes = count * ring_bytes;
    return booked_bytes > 0;
}

static void *map(int fd, size_t offset, size_t bytes, int access)
{
    void *memory = mmap(NULL, bytes, access, MAP_SHARED | MAP_NORESERVE, fd, (off_t)offset);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, bytes, MADV_DONTFORK);
    return memory;
}

static struct pgs_ring *map_ring(int fd, int sender, int receiver)
{
    size_t place = (size_t)receiver * (size_t)pgs_channels.count + (size_t)sender;
    return map(fd, inboxes_bytes + place * ring_bytes, ring_bytes, PROT_NONE);
}

static bool attach(int fd)
{
    const int me = pgs_channels.own_index;
    if (!pgs_memory_reserve(fd, 0, inboxes_bytes) ||
        !(inboxes = map(fd, 0, inboxes_bytes, PROT_READ | PROT_WRITE)))
        return false;
    for (int index = 0; index < pgs_channels.count; index++) {
        struct pgs_channel *channel = &pgs_channels.all[index];
        channel->inbox = &inboxes[index];
        channel->in = map_ring(fd, index, me);
        /* ThreadSanitizer must see one address for one place. */
        channel->out = index == me ? channel->in : map_ring(fd, me, index);
        if (!channel->in || !channel->out)
            return false;
    }
    pgs_channels.own = &inboxes[me];
    pgs_channels.own->pid = getpid();
    pgs_channels.own->pid_namespace = pgs_pid_namespace();
    pgs_channels.own->bell = pgs_own_bell;
    return true;
}

static bool list_peers(int count)
{
    if (!(pgs_channels.all = calloc((size_t)count, sizeof *pgs_channels.all)))
        return false;
    for (int rank = 0; rank < pgs_job.size; rank++) {
        if (rank == pgs_job.rank)
            pgs_channels.own_index = pgs_channels.count;
        if (pgs_job.node_of[rank] != pgs_job.node_of[pgs_job.rank])
            continue;
        pgs_channels.all[pgs_channels.count].index = pgs_channels.count;
        pgs_channels.all[pgs_channels.count++].world_rank = rank;
    }
    return true;
}

static void meet_peers(void)
{
    /* Two ranks that exchange messages have four such buffers. */
    pgs_channels.uncached_bytes = pgs_bypass_threshold(pgs_topology_caches().last / 4);
    for (int index = 0; index < pgs_channels.count; index++) {
        struct pgs_channel *channel = &pgs_channels.all[index];
        channel->bell = channel->inbox->bell;
        channel->sees_pid = channel->inbox->pid_namespace == pgs_channels.own->pid_namespace;
        channel->may_fetch = channel->sees_pid;
        channel->result_filler.for_results = true;
        pgs_channel_keep_own_shuttles(channel);
    }
}

enum outcome {
    READY,
    NO_MEMORY,
    OVER_LIMIT,
    TOO_MANY
};

static enum outcome share(MPI_Comm node, int count)
{
    struct pgs_memory_key key = {0};
    enum outcome outcome = count > PGS_MOST_CHANNELS         ? TOO_MANY
                           : !choose_capacity((size_t)count) ? OVER_LIMIT
                           : !list_peers(count)              ? NO_MEMORY
                                                             : READY;
    inboxes_bytes = whole_pages((size_t)count * sizeof *inboxes);
    bool made = outcome == READY && pgs_channels.own_index == 0 &&
                pgs_memory_create(&key, inboxes_bytes + (size_t)count * (size_t)count * ring_bytes);
    PMPI(Bcast)(&key, sizeof key, MPI_BYTE, 0, node);
    int fd = outcome == READY ? pgs_memory_open(&key) : -1;
    if (outcome == READY && (fd < 0 || !attach(fd)))
        outcome = NO_MEMORY;
    if (fd >= 0)
        close(fd);
    int worst = outcome;
    PMPI(Allreduce)(MPI_IN_PLACE, &worst, 1, MPI_INT, MPI_MAX, pgs_job.comm);
    if (made)
        close(key.fd);
    return (enum outcome)worst;
}

const char *pgs_channels_open(void)
{
    static const char *const reasons[] = {[NO_MEMORY] = "no shared memory",
                                          [OVER_LIMIT] = "over PGSHIM_SHM_LIMIT",
                                          [TOO_MANY] = "too many ranks on a node"};
    MPI_Comm node = pgs_job.comm;
    int count = 0;
    if (!pgs_job.on_one_node &&
        PMPI(Comm_split)(pgs_job.comm, pgs_job.node_of[pgs_job.rank], 0, &node) != MPI_SUCCESS)
        pgs_job_abort("rank %d cannot meet the other ranks of its node", pgs_job.rank);
    PMPI(Comm_size)(node, &count);
    enum outcome outcome = share(node, count);
    if (!pgs_job.on_one_node)
        PMPI(Comm_free)(&node);
    if (outcome == READY)
        meet_peers();
    else
        pgs_channels_close();
    return reasons[outcome];
}

void pgs_channels_close(void)
{
    for (int index = 0; index < pgs_channels.count; index++) {
        struct pgs_channel *channel = &pgs_channels.all[index];
        if (channel->in)
            munmap(channel->in, ring_bytes);
        if (channel->out && channel->out != channel->in)
            munmap(channel->out, ring_bytes);
    }
    if (inboxes)
        munmap(inboxes, inboxes_bytes);
    pgs_shm_unbook(booked_bytes);
    free(pgs_channels.all);
    inboxes = NULL;
    booked_bytes = 0;
    pgs_channels = (struct pgs_channels){.own = &no_inbox};
}

static int compare_ranks(const void *rank, const void *channel)
{
    return *(const int *)rank - ((const struct pgs_channel *)channel)->world_rank;
}

struct pgs_channel *pgs_channel_to(int world_rank)
{
    return bsearch(&world_rank, pgs_channels.all, (size_t)pgs_channels.count,
                   sizeof *pgs_channels.all, compare_ranks);
}

/* A communicator's messages cannot go back to the host, and this may run inside the host. */
static PGS_COLD void end_without_memory(void)
{
    pgs_say("rank %d has no memory for its messages; PGSHIM_MESSAGES=off leaves them to the host",
            pgs_job.rank);
    _exit(EXIT_FAILURE);
}

/* Takes the pages now, so that touching them cannot fail. */
static void take_pages(char *start, size_t bytes)
{
    const size_t before = (uintptr_t)start % (size_t)sysconf(_SC_PAGESIZE);
    if (!pgs_memory_populate(start - before, before + bytes))
        end_without_memory();
}

static PGS_COLD void open_ring(struct pgs_ring *ring)
{
    if (mprotect(ring, ring_bytes, PROT_READ | PROT_WRITE) != 0)
        end_without_memory();
    take_pages((char *)ring, sizeof *ring);
}

void pgs_channel_renew(struct pgs_channel *channel)
{
    if (PGS_UNLIKELY(!channel->out_is_open)) {
        open_ring(channel->out);
        channel->out_is_open = true;
    }
    uint64_t taken = atomic_load_explicit(&channel->out->taken, memory_order_acquire);
    channel->limit.packets = (uint32_t)taken + PGS_RING_PACKETS;
    uint32_t taken_bytes = (uint32_t)(taken >> 32);
    if (channel->restarted_at - taken_bytes < pgs_channels.capacity)
        taken_bytes = channel->restarted_at; /* the receiver has yet to skip there */
    else
        channel->restarted_at = taken_bytes;
    channel->limit.bytes = taken_bytes + pgs_channels.capacity;
}

void pgs_channel_restart(struct pgs_channel *channel, size_t bytes)
{
    const uint32_t offset = channel->sent.bytes & (pgs_channels.capacity - 1);
    if (offset == 0 || offset + bytes <= RESTART_AT)
        return;
    pgs_channel_renew(channel);
    if (channel->limit.bytes != channel->sent.bytes + pgs_channels.capacity)
        return;
    channel->sent.bytes += pgs_channels.capacity - offset;
    channel->restarted_at = channel->sent.bytes;
    channel->limit.bytes = channel->sent.bytes + pgs_channels.capacity;
}

/* Doubles them until the payload that has just looked for room lies within. */
static void add_pages(struct pgs_channel *channel, size_t bytes)
{
    const uint32_t shuttle = channel->reserved.shuttle, had = channel->paged[shuttle];
    const size_t end =
        bytes + (shuttle ? 0 : channel->reserved.position & (pgs_channels.capacity - 1));
    if (end <= had)
        return;
    uint32_t wanted = shuttle ? FIRST_OF_SHUTTLE : FIRST_OF_CIRCLE;
    while (wanted < end)
        wanted *= 2;
    char *start = shuttle ? pgs_channel_shuttle(channel, shuttle) : channel->out->data;
    take_pages(start + had, wanted - had);
    channel->paged[shuttle] = wanted;
}

char *pgs_channel_make_room(struct pgs_channel *channel, size_t bytes)
{
    pgs_channel_renew(channel);
    char *payload = pgs_channel_find_room(channel, bytes);
    if (payload || channel->sent.packets == channel->limit.packets)
        return payload;
    if (!channel->reserved.shuttle)
        pgs_channel_restart(channel, bytes);
    if (!pgs_channel_find_room(channel, bytes))
        add_pages(channel, bytes);
    return pgs_channel_find_room(channel, bytes);
}

static void knock_at(struct pgs_inbox *inbox, int index)
{
    atomic_fetch_or(&inbox->knocks[index / 64], (uint64_t)1 << index % 64);
    atomic_store_explicit(&inbox->knocked, true, memory_order_release);
}

void pgs_channel_knock(const struct pgs_channel *channel)
{
    knock_at(channel->inbox, pgs_channels.own_index);
}

static void set_watched(struct pgs_channel *channel, bool watched)
{
    channel->watched = watched;
    channel->in->watched = watched;
}

static void knock_if_unread(const struct pgs_channel *channel)
{
    if (channel->in_is_open && !channel->watched && pgs_channel_peek(channel))
        knock_at(pgs_channels.own, channel->index);
}

static void consider_watching(struct pgs_channel *channel)
{
    static unsigned knocks;
    int place = pgs_channels.watched_count;
    if (place == PGS_WATCHED_RINGS) {
        if (++knocks % KNOCKS_PER_DISPLACEMENT != 0)
            return;
        place = (int)(knocks / KNOCKS_PER_DISPLACEMENT % PGS_WATCHED_RINGS);
        set_watched(pgs_channels.watched[place], false);
        knock_if_unread(pgs_channels.watched[place]);
    }
    set_watched(channel, true);
    pgs_channels.watched[place] = channel;
    if (place == pgs_channels.watched_count)
        pgs_channels.watched_count = place + 1;
}

bool pgs_channels_answer(bool (*drain)(struct pgs_channel *channel))
{
    bool moved = false;
    pgs_channels.own->knocked = false;
    for (int first = 0; first < pgs_channels.count; first += 64) {
        _Atomic uint64_t *word = &pgs_channels.own->knocks[first / 64];
        for (uint64_t bits = *word ? atomic_exchange(word, 0) : 0; bits; bits &= bits - 1) {
            struct pgs_channel *channel = &pgs_channels.all[first + __builtin_ctzll(bits)];
            if (PGS_UNLIKELY(!channel->in_is_open)) {
                open_ring(channel->in);
                channel->in_is_open = true;
            }
            if (!channel->watched)
                consider_watching(channel);
            moved |= drain(channel);
            knock_if_unread(channel);
        }
    }
    return moved;
}

void pgs_channels_find_lost_knocks(void)
{
    for (int index = 0; index < pgs_channels.count; index++)
        knock_if_unread(&pgs_channels.all[index]);
}
