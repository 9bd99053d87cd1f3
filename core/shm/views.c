/* A view stays mapped for the next call, and no one says when its owner frees the slab. But ranks
 * allocate much alike. So the views may take about as much for each rank as this process's own heap
 * does, and beyond that those go that were used longest ago. */
#include "core/shm/views.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <unistd.h>

#define SPARE_BYTES (16 * PGS_MIB)

struct pgs_view {
    struct pgs_slab_key key; /* first, so that a key can stand for a view in a search */
    char *memory;
    atomic_int users; /* raised under the lock; a user's release pairs with the acquire in trim */
    TAILQ_ENTRY(pgs_view) link;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *by_key;
static TAILQ_HEAD(, pgs_view) oldest_first = TAILQ_HEAD_INITIALIZER(oldest_first);
static size_t view_count, view_bytes, own_bytes, most_ranks;

static int compare_keys(const void *left, const void *right)
{
    const struct pgs_slab_key *a = left;
    const struct pgs_slab_key *b = right;
    if (a->file.nonce != b->file.nonce)
        return a->file.nonce < b->file.nonce ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

/* Unmaps closed views until the rest take at most `bytes` and leave room for one more. */
static void trim(size_t bytes)
{
    struct pgs_view *next = TAILQ_FIRST(&oldest_first);
    while (next && (view_bytes > bytes || view_count == PGS_MOST_SLABS)) {
        struct pgs_view *view = next;
        next = TAILQ_NEXT(view, link);
        if (atomic_load_explicit(&view->users, memory_order_acquire) > 0)
            continue;
        TAILQ_REMOVE(&oldest_first, view, link);
        tdelete(view, &by_key, compare_keys);
        munmap(view->memory, view->key.bytes);
        view_bytes -= view->key.bytes;
        view_count--;
        free(view);
    }
}

static size_t budget(void)
{
    return SPARE_BYTES + own_bytes * most_ranks;
}

/* Under a limit on the address space, most of it is left to the program. */
static bool make_room(size_t bytes)
{
    struct rlimit space = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &space);
    size_t most = space.rlim_cur / 8;
    if (bytes > most)
        return false;
    trim(pgs_min(budget(), most - bytes));
    return view_bytes + bytes <= most && view_count < PGS_MOST_SLABS;
}

static char *map_slab(const struct pgs_slab_key *key)
{
    int fd = pgs_memory_open(&key->file);
    if (fd < 0)
        return NULL;
    char *memory = pgs_memory_map(fd, key->offset, key->bytes);
    close(fd);
    if (memory)
        madvise(memory, key->bytes, MADV_DONTDUMP); /* it is in its owner's core dump */
    return memory;
}

static struct pgs_view *add_view(const struct pgs_slab_key *key)
{
    struct pgs_view *view = make_room(key->bytes) ? calloc(1, sizeof *view) : NULL;
    if (!view)
        return NULL;
    view->key = *key;
    view->memory = map_slab(key);
    if (view->memory && tsearch(view, &by_key, compare_keys)) {
        view_bytes += key->bytes;
        view_count++;
        return view;
    }
    if (view->memory)
        munmap(view->memory, key->bytes);
    free(view);
    return NULL;
}

struct pgs_view *pgs_view_open(const struct pgs_slab_key *key, int ranks)
{
    pthread_mutex_lock(&lock);
    most_ranks = pgs_max(most_ranks, (size_t)ranks);
    struct pgs_view *const *found = tfind(key, &by_key, compare_keys);
    struct pgs_view *view = found ? *found : NULL;
    if (view) {
        TAILQ_REMOVE(&oldest_first, view, link);
    } else {
        int programs_errno = errno;
        view = add_view(key);
        errno = programs_errno;
    }
    if (view) {
        TAILQ_INSERT_TAIL(&oldest_first, view, link);
        atomic_fetch_add_explicit(&view->users, 1, memory_order_relaxed);
    }
    pthread_mutex_unlock(&lock);
    return view;
}

char *pgs_view_address(const struct pgs_view *view, const char *theirs)
{
    return view->memory + ((uintptr_t)theirs - view->key.base);
}

void pgs_view_close(struct pgs_view *view)
{
    atomic_fetch_sub_explicit(&view->users, 1, memory_order_release);
}

void pgs_views_follow(size_t heap_bytes)
{
    pthread_mutex_lock(&lock);
    bool shrunk = heap_bytes < own_bytes;
    own_bytes = heap_bytes;
    if (shrunk)
        trim(budget());
    pthread_mutex_unlock(&lock);
}

void pgs_views_unmap(void)
{
    pthread_mutex_lock(&lock);
    trim(0);
    pthread_mutex_unlock(&lock);
}
