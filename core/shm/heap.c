/* The heap is made of slabs. A slab is one mapping of one range of the heap's file, has all its
 * pages, and is cut into blocks of one size. The slabs for a size double up to SLAB_BYTES, and a
 * larger block has its own. A slab goes when its last block is freed, apart from a few that are
 * kept for the next allocation. Allocating takes constant time, and freeing one search in a tree.
 *
 * The file only grows, so an offset never comes to mean another slab. */
#include "core/shm/heap.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "core/error.h"
#include "core/machine/descriptor.h"
#include "core/types/checkers.h"

#define SLAB_BYTES (4 * PGS_MIB)
#define KEPT_BYTES (64 * PGS_MIB) /* of empty slabs */

/* Up to KEPT_BYTES a size is rounded up to one of 16 for each power of two, its class. All larger
 * ones are of class 0, whose slabs are never used twice. */
#define CLASS_BITS 4
#define CLASSES (16 << CLASS_BITS)

#define IN_USE (-1)

struct slab {
    struct pgs_slab_key key; /* first, so that a key can stand for a slab in a search */
    struct size_class *class;
    size_t block_bytes;
    void *snapshot; /* during a fork */
    TAILQ_ENTRY(slab) in_heap, in_kept;
    LIST_ENTRY(slab) in_class;
    int blocks, used;
    int first_free;  /* `blocks` ends the list */
    int next_free[]; /* for each block, or IN_USE */
};

struct size_class {
    LIST_HEAD(, slab) with_room;
    size_t bytes; /* of all its slabs */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *by_address;
static TAILQ_HEAD(, slab) slabs = TAILQ_HEAD_INITIALIZER(slabs);
static TAILQ_HEAD(, slab) kept = TAILQ_HEAD_INITIALIZER(kept); /* oldest first */
static struct size_class classes[CLASSES];
static size_t heap_bytes, kept_bytes;
static atomic_size_t slab_count; /* read without the lock only to see that there are none */

static struct pgs_memory_key file;
static struct pgs_descriptor descriptor = {.fd = -1};
static size_t file_bytes;
static _Atomic pid_t owner; /* a forked child allocates nothing, and leaves the file alone */

/* Keys that overlap are equal. */
static int compare_addresses(const void *left, const void *right)
{
    const struct pgs_slab_key *a = left;
    const struct pgs_slab_key *b = right;
    return (a->base >= b->base + b->bytes) - (b->base >= a->base + a->bytes);
}

static struct slab *slab_at(const void *memory)
{
    struct pgs_slab_key wanted = {.base = (uintptr_t)memory, .bytes = 1};
    struct slab *const *found = tfind(&wanted, &by_address, compare_addresses);
    return found ? *found : NULL;
}

static char *memory_of(const struct slab *slab)
{
    return (char *)slab->key.base;
}

/* Rounds *bytes up to its class's. */
static struct size_class *class_of(size_t *bytes)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t pages = pgs_div_up(pgs_max(*bytes, 1), page);
    size_t shift = 0;
    for (; *bytes <= KEPT_BYTES && pages >= 2 << CLASS_BITS; shift++)
        pages = pgs_div_up(pages, 2);
    size_t index = *bytes <= KEPT_BYTES ? (shift << CLASS_BITS) + pages : 0;
    *bytes = (pages << shift) * page;
    return &classes[index];
}

/* Reserving more than the machine has would not fail, but get a process killed. */
static bool machine_has(size_t bytes)
{
    struct sysinfo machine;
    return sysinfo(&machine) == 0 && bytes <= (size_t)machine.totalram * machine.mem_unit;
}

/* If the program has closed or reused the descriptor, a new file takes over. The old one's slabs
 * remain good memory, but peers can no longer map them. */
static bool extend_file(size_t bytes, struct pgs_slab_key *key)
{
    if (slab_count >= PGS_MOST_SLABS || !machine_has(heap_bytes + bytes))
        return false;
    if (!pgs_descriptor_is_intact(&descriptor)) {
        if (!pgs_memory_create(&file, 0))
            return false;
        descriptor = pgs_descriptor_keep(file.fd);
        file_bytes = 0;
    }
    if (!pgs_memory_resize(file.fd, file_bytes + bytes))
        return false;
    *key = (struct pgs_slab_key){file, file_bytes, bytes, 0};
    file_bytes += bytes;
    return true;
}

/* The pages go through madvise, which needs no descriptor but refuses locked memory. */
static void unmap(const struct slab *slab)
{
    if (owner == getpid()) {
        munlock(memory_of(slab), slab->key.bytes);
        madvise(memory_of(slab), slab->key.bytes, MADV_REMOVE);
    }
    munmap(memory_of(slab), slab->key.bytes);
}

/* Lets go of the lock meanwhile: taking the pages is slow, and collectives need the lock. */
static bool map(struct slab *slab)
{
    struct pgs_slab_key *key = &slab->key;
    pthread_mutex_unlock(&lock);
    key->base = (uintptr_t)pgs_memory_map(key->file.fd, key->offset, key->bytes);
    bool reserved = key->base && pgs_memory_reserve(key->file.fd, key->offset, key->bytes);
    pthread_mutex_lock(&lock);
    if (reserved && tsearch(slab, &by_address, compare_addresses))
        return true;
    if (key->base)
        unmap(slab);
    return false;
}

static void start_keeping(struct slab *slab)
{
    TAILQ_INSERT_TAIL(&kept, slab, in_kept);
    kept_bytes += slab->key.bytes;
}

static void stop_keeping(struct slab *slab)
{
    TAILQ_REMOVE(&kept, slab, in_kept);
    kept_bytes -= slab->key.bytes;
}

static struct slab *add_slab(struct size_class *class, size_t block_bytes)
{
    size_t blocks = pgs_max(pgs_min(class->bytes, SLAB_BYTES) / block_bytes, 1);
    struct slab *slab = calloc(1, sizeof *slab + blocks * sizeof *slab->next_free);
    if (!slab || !extend_file(blocks * block_bytes, &slab->key) || !map(slab)) {
        free(slab);
        return NULL;
    }
    slab->class = class;
    slab->block_bytes = block_bytes;
    slab->blocks = (int)blocks;
    for (int block = 0; block < slab->blocks; block++)
        slab->next_free[block] = block + 1;
    TAILQ_INSERT_TAIL(&slabs, slab, in_heap);
    LIST_INSERT_HEAD(&class->with_room, slab, in_class);
    start_keeping(slab);
    class->bytes += slab->key.bytes;
    heap_bytes += slab->key.bytes;
    slab_count++;
    pgs_views_follow(heap_bytes);
    return slab;
}

static void remove_slab(struct slab *slab)
{
    stop_keeping(slab);
    LIST_REMOVE(slab, in_class);
    TAILQ_REMOVE(&slabs, slab, in_heap);
    tdelete(slab, &by_address, compare_addresses);
    slab->class->bytes -= slab->key.bytes;
    heap_bytes -= slab->key.bytes;
    slab_count--;
    unmap(slab);
    free(slab);
    if (owner == getpid())
        pgs_views_follow(heap_bytes);
}

static void keep_at_most(size_t bytes)
{
    while (kept_bytes > bytes)
        remove_slab(TAILQ_FIRST(&kept));
}

static void *take_block(struct slab *slab)
{
    int block = slab->first_free;
    slab->first_free = slab->next_free[block];
    slab->next_free[block] = IN_USE;
    if (slab->used++ == 0)
        stop_keeping(slab);
    if (slab->used == slab->blocks)
        LIST_REMOVE(slab, in_class);
    return memory_of(slab) + (size_t)block * slab->block_bytes;
}

static void return_block(struct slab *slab, int block)
{
    slab->next_free[block] = slab->first_free;
    slab->first_free = block;
    if (slab->used-- == slab->blocks)
        LIST_INSERT_HEAD(&slab->class->with_room, slab, in_class);
    if (slab->used > 0)
        return;
    start_keeping(slab);
    if (slab->key.bytes > KEPT_BYTES)
        remove_slab(slab);
    keep_at_most(KEPT_BYTES);
}

/* Shared pages cannot be copied on write. So the parent copies the slabs in use before it forks,
 * and the child moves the copies into their place. */
static void before_fork(void)
{
    pthread_mutex_lock(&lock);
    struct slab *slab;
    TAILQ_FOREACH(slab, &slabs, in_heap)
    {
        slab->snapshot = NULL;
        if (slab->used == 0 || owner != getpid())
            continue;
        slab->snapshot =
            mmap(NULL, slab->key.bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (slab->snapshot != MAP_FAILED)
            memcpy(slab->snapshot, memory_of(slab), slab->key.bytes);
    }
}

static void after_fork_in_parent(void)
{
    struct slab *slab;
    TAILQ_FOREACH(slab, &slabs, in_heap)
    if (slab->snapshot && slab->snapshot != MAP_FAILED)
        munmap(slab->snapshot, slab->key.bytes);
    pthread_mutex_unlock(&lock);
}

static void after_fork_in_child(void)
{
    size_t shared = 0;
    struct slab *slab;
    /* The bare system call, because the mremap that some hosts put in its place drops the last
     * argument. */
    TAILQ_FOREACH(slab, &slabs, in_heap)
    if (slab->snapshot == MAP_FAILED ||
        (slab->snapshot && syscall(SYS_mremap, slab->snapshot, slab->key.bytes, slab->key.bytes,
                                   MREMAP_MAYMOVE | MREMAP_FIXED, memory_of(slab)) == -1))
        shared += slab->key.bytes;
    pthread_mutex_unlock(&lock);
    if (shared > 0)
        pgs_say("warning: there was no memory to copy %zu bytes of shared memory for a forked "
                "child, so it sees its parent's writes to them, and the parent sees its",
                shared);
}

static void claim_heap(void)
{
    if (pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) == 0)
        owner = getpid();
}

void *pgs_heap_alloc(size_t bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, claim_heap);
    if (bytes > PTRDIFF_MAX || owner != getpid() || pgs_under_memcheck())
        return NULL;
    int programs_errno = errno;
    struct size_class *class = class_of(&bytes);
    pthread_mutex_lock(&lock);
    struct slab *slab = LIST_FIRST(&class->with_room);
    if (!slab)
        slab = add_slab(class, bytes);
    if (!slab)
        keep_at_most(0); /* the caller turns to ordinary memory, which may need the room */
    void *memory = slab ? take_block(slab) : NULL;
    pthread_mutex_unlock(&lock);
    errno = programs_errno;
    return memory;
}

bool pgs_heap_free(void *memory)
{
    if (slab_count == 0)
        return false;
    pthread_mutex_lock(&lock);
    struct slab *slab = slab_at(memory);
    size_t offset = slab ? (uintptr_t)memory - slab->key.base : 0;
    bool live = slab && offset % slab->block_bytes == 0 &&
                slab->next_free[offset / slab->block_bytes] == IN_USE;
    if (live)
        return_block(slab, (int)(offset / slab->block_bytes));
    pthread_mutex_unlock(&lock);
    return live;
}

bool pgs_heap_locate(const void *memory, size_t bytes, struct pgs_slab_key *key)
{
    if (slab_count == 0)
        return false;
    pthread_mutex_lock(&lock);
    const struct slab *slab = slab_at(memory);
    bool holds = slab && bytes <= slab->key.base + slab->key.bytes - (uintptr_t)memory;
    if (holds)
        *key = slab->key;
    pthread_mutex_unlock(&lock);
    return holds;
}
