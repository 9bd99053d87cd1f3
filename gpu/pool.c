/* The pool is one mapping, pinned on first use and kept until MPI ends: pinning is slow, and
 * unpinning may wait for the whole device, with a running NCCL kernel on it. */
#include "gpu/pool.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/settings/settings.h"
#include "gpu/context.h"

/* Pageable leases from this size on are mapped, so that a sparse one costs only what it touches. */
#define MAPPED_FROM PGS_MIB

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pgs_pin arena, shared;
static size_t reserved;

struct retired {
    struct pgs_pin pin;
    size_t mapped;
    struct retired *next;
};

static struct retired *retired;

/* The ring of leases in the arena, through an empty one at its start. */
static struct pgs_lease origin = {.before = &origin, .after = &origin};

bool pgs_pin_hold(struct pgs_pin *pin, struct pgs_context *context)
{
    if (pin->owner && !pin->owner->replaced)
        return pin->held;
    pin->owner = context;
    pin->held = false;
    if (!pgs_context_enter(context, NULL))
        return false;
    pin->held =
        PGS_CUDA(NULL, cuMemHostRegister, pin->start, pin->bytes, CU_MEMHOSTREGISTER_PORTABLE);
    pgs_context_leave(NULL);
    return pin->held;
}

/* A registration ends with its context, and only the driver knows whether that still exists. One
 * that outlived its mapping would have the device copy to the old pages. */
void pgs_pin_release(struct pgs_pin *pin)
{
    CUpointer_attribute asked = CU_POINTER_ATTRIBUTE_CONTEXT;
    struct pgs_context owner = {0};
    void *answer = (void *)&owner.handle;
    if (pin->held &&
        PGS_CUDA(NULL, cuPointerGetAttributes, 1, &asked, &answer, (uintptr_t)pin->start) &&
        owner.handle && pgs_context_enter(&owner, NULL)) {
        pgs_driver.cuMemHostUnregister(pin->start);
        pgs_context_leave(NULL);
    }
    *pin = (struct pgs_pin){0};
}

bool pgs_pin_release_later(const struct pgs_pin *pin, size_t mapped)
{
    struct retired *entry = pin->held ? malloc(sizeof *entry) : NULL;
    if (!entry)
        return false;
    pthread_mutex_lock(&lock);
    *entry = (struct retired){*pin, mapped, retired};
    retired = entry;
    pthread_mutex_unlock(&lock);
    return true;
}

static void release_retired(void)
{
    for (struct retired *next; retired; retired = next) {
        void *start = retired->pin.start;
        next = retired->next;
        pgs_pin_release(&retired->pin);
        munmap(start, retired->mapped);
        free(retired);
    }
}

size_t pgs_pool_capacity(void)
{
    size_t page = (size_t)getpagesize();
    return pgs_settings.pinned_limit / 4 * 3 / page * page;
}

static bool reserve(size_t bytes)
{
    bool fits = bytes <= pgs_settings.pinned_limit / 4 - reserved;
    if (fits)
        reserved += bytes;
    return fits;
}

bool pgs_pool_reserve(size_t bytes)
{
    pthread_mutex_lock(&lock);
    bool fits = reserve(bytes);
    pthread_mutex_unlock(&lock);
    return fits;
}

void pgs_pool_pin_shared(void *start, size_t bytes, size_t booked, struct pgs_context *context)
{
    pthread_mutex_lock(&lock);
    if (!shared.start && reserve(booked))
        shared = (struct pgs_pin){.start = start, .bytes = bytes};
    if (shared.start)
        pgs_pin_hold(&shared, context);
    pthread_mutex_unlock(&lock);
}

void pgs_pool_unreserve(size_t bytes)
{
    pthread_mutex_lock(&lock);
    reserved -= bytes;
    pthread_mutex_unlock(&lock);
}

static char *map(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static bool open_arena(struct pgs_context *context)
{
    if (!arena.start) {
        arena.bytes = pgs_pool_capacity();
        arena.start = origin.start = map(arena.bytes);
        if (!arena.start)
            return false;
        /* After a fork, copy-on-write must not move the pages from under the device. */
        madvise(arena.start, arena.bytes, MADV_DONTFORK);
    }
    pgs_pin_hold(&arena, context);
    return true;
}

/* Within the first `reach` bytes of the arena. */
static size_t room_after(const struct pgs_lease *lease, size_t reach)
{
    size_t from = (size_t)(lease->start - origin.start) + lease->bytes;
    size_t to = lease->after == &origin
                    ? reach
                    : pgs_min(reach, (size_t)(lease->after->start - origin.start));
    return to > from ? to - from : 0;
}

/* From the last lease backwards, since a burst of requests mostly finds room at once there. */
static void take_from_arena(struct pgs_lease *lease, size_t reach)
{
    struct pgs_lease *before = origin.before;
    for (; room_after(before, reach) < lease->bytes; before = before->before)
        if (before == &origin)
            return;
    lease->start = before->start + before->bytes;
    lease->pooled = true;
    lease->before = before;
    lease->after = before->after;
    before->after = lease->after->before = lease;
}

static bool take(struct pgs_lease *lease, size_t bytes, size_t reach, struct pgs_context *context,
                 struct pgs_error *error)
{
    *lease = (struct pgs_lease){.bytes = pgs_round_up(pgs_max(bytes, 1), PGS_LEASE_ALIGNMENT)};
    if (context && lease->bytes <= reach) {
        pthread_mutex_lock(&lock);
        if (open_arena(context))
            take_from_arena(lease, reach);
        pthread_mutex_unlock(&lock);
    }
    if (!lease->pooled)
        lease->start = lease->bytes >= MAPPED_FROM
                           ? map(lease->bytes)
                           : aligned_alloc(PGS_LEASE_ALIGNMENT, lease->bytes);
    return lease->start ||
           pgs_fail(error, PGS_ERR_NO_MEMORY,
                    "no host memory to stage a device buffer that spans %zu bytes", bytes);
}

bool pgs_lease_take(struct pgs_lease *lease, size_t bytes, struct pgs_context *context,
                    struct pgs_error *error)
{
    return take(lease, bytes, pgs_pool_capacity() / 8 * 7, context, error);
}

bool pgs_lease_slots(struct pgs_lease *lease, size_t bytes, struct pgs_context *context,
                     struct pgs_error *error)
{
    return take(lease, bytes, pgs_pool_capacity(), context, error);
}

void pgs_lease_end(struct pgs_lease *lease)
{
    if (!lease->start)
        return;
    if (lease->pooled) {
        pthread_mutex_lock(&lock);
        lease->before->after = lease->after;
        lease->after->before = lease->before;
        pthread_mutex_unlock(&lock);
    } else if (lease->bytes >= MAPPED_FROM) {
        munmap(lease->start, lease->bytes);
    } else {
        free(lease->start);
    }
    lease->start = NULL;
}

void pgs_pool_release(void)
{
    struct pgs_pin kept = {.start = arena.start, .bytes = arena.bytes};
    pgs_pin_release(&arena);
    pgs_pin_release(&shared);
    release_retired();
    if (origin.after != &origin)
        arena = kept; /* the host may still use the memory of a request that was never completed */
    else if (kept.start)
        munmap(kept.start, kept.bytes);
}
