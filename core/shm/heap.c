/* The heap is one sparse file, mapped whole, so that a peer maps it once and for all. Its blocks
 * are few and large, and a sorted list keeps track of them. */
#include "core/shm/heap.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

/* Free space keeps its pages for the next allocation, up to this much in all. */
#define KEPT_BYTES (64 * PGS_MIB)
#define MOST_BYTES ((size_t)64 << 30)

struct block {
    size_t offset, bytes;
    enum {
        USED,
        KEPT, /* free, with pages */
        HOLE  /* free, without */
    } state;
    struct block *next;
};

struct mapping {
    struct pgs_heap_key key;
    char *memory;
    struct mapping *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pgs_heap_key key;
static char *_Atomic base; /* set once, after `key` */
static struct block *blocks;
static size_t kept_bytes;
static struct mapping *mappings;

static bool create(void)
{
    /* Each peer maps the whole, which would use up a limited address space. */
    struct rlimit address_space;
    struct sysinfo machine;
    if (getrlimit(RLIMIT_AS, &address_space) != 0 || address_space.rlim_cur != RLIM_INFINITY ||
        sysinfo(&machine) != 0)
        return false;
    size_t bytes = pgs_min((size_t)machine.totalram * machine.mem_unit, MOST_BYTES);
    key.bytes = bytes / PGS_MIB * PGS_MIB;
    struct block *all = malloc(sizeof *all);
    bool made = all && pgs_memory_create(&key.memory, key.bytes);
    char *memory = made ? pgs_memory_map(key.memory.fd, key.bytes) : NULL;
    if (!memory) {
        if (made)
            close(key.memory.fd);
        free(all);
        return false;
    }
    madvise(memory, key.bytes, MADV_DONTDUMP); /* a core dump would fill in every hole */
    *all = (struct block){.bytes = key.bytes, .state = HOLE};
    blocks = all;
    key.base = (uintptr_t)memory;
    base = memory;
    return true;
}

/* Through madvise, which a host that caches registered memory watches. */
static void drop_pages(struct block *block)
{
    madvise(base + block->offset, block->bytes, MADV_REMOVE);
    block->state = HOLE;
}

static void *take(struct block *block, size_t bytes)
{
    if (block->bytes > bytes) {
        struct block *rest = malloc(sizeof *rest);
        if (!rest)
            return NULL;
        *rest =
            (struct block){block->offset + bytes, block->bytes - bytes, block->state, block->next};
        block->bytes = bytes;
        block->next = rest;
    }
    if (block->state == KEPT) {
        kept_bytes -= bytes;
    } else if (!pgs_memory_reserve(key.memory.fd, block->offset, bytes)) {
        drop_pages(block);
        return NULL;
    }
    block->state = USED;
    return base + block->offset;
}

static void merge_free_blocks(void)
{
    for (struct block *block = blocks; block; block = block->next)
        while (block->state != USED && block->next && block->next->state == block->state) {
            struct block *next = block->next;
            block->bytes += next->bytes;
            block->next = next->next;
            free(next);
        }
}

/* A forked child shares the pages with its parent, so it must leave their use to the parent. */
static bool is_my_heap(void)
{
    return key.memory.pid == getpid();
}

void *pgs_heap_alloc(size_t bytes)
{
    if (bytes > MOST_BYTES)
        return NULL;
    bytes = pgs_round_up(pgs_max(bytes, 1), (size_t)sysconf(_SC_PAGESIZE));
    void *memory = NULL;
    pthread_mutex_lock(&lock);
    if ((base || create()) && is_my_heap()) {
        struct block *best = NULL;
        for (struct block *block = blocks; block; block = block->next)
            if (block->state != USED && block->bytes >= bytes &&
                (!best || (best->state == HOLE && block->state == KEPT)))
                best = block;
        memory = best ? take(best, bytes) : NULL;
    }
    pthread_mutex_unlock(&lock);
    return memory;
}

bool pgs_heap_free(void *memory)
{
    if (!pgs_heap_holding(memory, 1))
        return false;
    pthread_mutex_lock(&lock);
    struct block *block = blocks;
    while (block && (block->state != USED || base + block->offset != memory))
        block = block->next;
    bool found = block != NULL;
    if (found && is_my_heap()) {
        block->state = KEPT;
        if (kept_bytes + block->bytes > KEPT_BYTES)
            drop_pages(block);
        else
            kept_bytes += block->bytes;
        merge_free_blocks();
    }
    pthread_mutex_unlock(&lock);
    return found;
}

const struct pgs_heap_key *pgs_heap_holding(const void *memory, size_t bytes)
{
    if (!base)
        return NULL;
    size_t offset = (uintptr_t)memory - key.base;
    return offset <= key.bytes && bytes <= key.bytes - offset ? &key : NULL;
}

char *pgs_heap_map(const struct pgs_heap_key *peer)
{
    pthread_mutex_lock(&lock);
    struct mapping *mapping = mappings;
    while (mapping && mapping->key.memory.nonce != peer->memory.nonce)
        mapping = mapping->next;
    char *memory = mapping ? mapping->memory : NULL;
    int fd = memory ? -1 : pgs_memory_open(&peer->memory);
    if (fd >= 0) {
        mapping = malloc(sizeof *mapping);
        memory = mapping ? pgs_memory_map(fd, peer->bytes) : NULL;
        close(fd);
        if (memory) {
            madvise(memory, peer->bytes, MADV_DONTDUMP);
            *mapping = (struct mapping){*peer, memory, mappings};
            mappings = mapping;
        } else {
            free(mapping);
        }
    }
    pthread_mutex_unlock(&lock);
    return memory;
}

void pgs_heap_unmap_peers(void)
{
    pthread_mutex_lock(&lock);
    while (mappings) {
        struct mapping *mapping = mappings;
        mappings = mapping->next;
        munmap(mapping->memory, mapping->key.bytes);
        free(mapping);
    }
    pthread_mutex_unlock(&lock);
}
