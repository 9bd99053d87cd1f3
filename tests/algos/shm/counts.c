#include "tests/algos/shm/counts.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

#include "tests/core/shm/node.h"
#include "tests/support/suite.h"

struct line {
    size_t stored_at; /* by its writer's clock */
    uint64_t cached_by[MOST_RANKS / 64];
};

/* Pages that one rank has reserved. */
struct pages {
    const char *start;
    size_t bytes;
    int owner;
    struct line *lines; /* once one holds a flag */
};

int64_t observed_time = 1;

static void *reserved;
static const struct pgs_place *places;
static struct counts counts;
static size_t bytes_read, reads;

/* A rank's clock advances by one with each flag read, from the time when the flag was stored. */
static size_t clocks[MOST_RANKS], flag_reads[MOST_RANKS], began_at;

/* To flags, in the present turn. */
static struct store {
    void *flag;
    size_t bytes;
    struct line *line;
    size_t time;
    uint64_t other_value; /* the old one, or the new one while that is hidden */
} stores[32 * MOST_RANKS], *hidden_end = stores, *stores_end = stores;

static int compare_pages(const void *left, const void *right)
{
    const struct pages *a = left, *b = right;
    return pgs_overlap(a->start, a->bytes, b->start, b->bytes) ? 0 : a->start < b->start ? -1 : 1;
}

static struct pages *find_pages(const volatile void *start, size_t bytes)
{
    struct pages **found =
        tfind(&(struct pages){(const char *)start, .bytes = bytes}, &reserved, compare_pages);
    return found ? *found : NULL;
}

static void free_pages(void *pages)
{
    free(((struct pages *)pages)->lines);
    free(pages);
}

static void forget(const void *start, size_t bytes)
{
    for (struct pages *pages; (pages = find_pages(start, bytes)); free_pages(pages))
        tdelete(pages, &reserved, compare_pages);
}

void counts_forget_pages(void)
{
    tdestroy(reserved, free_pages);
    reserved = NULL;
}

/* Only the pages that are touched take memory here. */
bool __wrap_pgs_memory_reserve(int fd, size_t offset, size_t bytes)
{
    (void)offset;
    return fd >= 0 && bytes > 0;
}

bool __wrap_pgs_memory_populate(void *memory, size_t bytes)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct pages *pages = test_alloc(sizeof *pages);
    *pages = (struct pages){memory, bytes, .owner = node_rank};
    pthread_mutex_lock(&lock);
    forget(memory, bytes);
    ck_assert(tsearch(pages, &reserved, compare_pages));
    pthread_mutex_unlock(&lock);
    return true;
}

void __wrap_pgs_memory_discard(void *memory, size_t bytes)
{
    forget(memory, bytes);
}

/* NULL for private memory. */
static struct pages *touch(const volatile void *start, size_t bytes)
{
    if (!places || bytes == 0 || !node_is_shared((const void *)start))
        return NULL;
    struct pages *pages = find_pages(start, 1);
    ck_assert_msg(pages && (const char *)start + bytes <= pages->start + pages->bytes,
                  "rank %d touches pages that nobody has reserved", node_rank);
    return pages;
}

static struct pages *write_to(const volatile void *start, size_t bytes)
{
    struct pages *pages = touch(start, bytes);
    ck_assert_msg(!pages || pages->owner == node_rank, "rank %d writes the pages of rank %d",
                  node_rank, pages->owner);
    return pages;
}

static void carry(const struct pages *from, size_t bytes)
{
    for (int level = 0; level < PGS_PLACE_LEVELS; level++)
        if (places[from->owner].domain[level] != places[node_rank].domain[level])
            counts.crossed[level] += bytes;
}

static void read_from(const void *start, size_t bytes)
{
    const struct pages *pages = touch(start, bytes);
    if (!pages || pages->owner == node_rank)
        return;
    carry(pages, bytes);
    bytes_read += bytes;
    reads++;
}

static struct line *line_of(struct pages *pages, const volatile void *flag)
{
    if (!pages->lines)
        pages->lines = test_alloc(pages->bytes / PGS_CACHE_LINE * sizeof *pages->lines);
    return &pages->lines[((const char *)flag - pages->start) / PGS_CACHE_LINE];
}

void observe_load(const volatile void *flag)
{
    struct pages *pages = touch(flag, 1);
    if (!pages || pages->owner == node_rank)
        return;
    struct line *line = line_of(pages, flag);
    const uint64_t me = (uint64_t)1 << node_rank % 64;
    if (line->cached_by[node_rank / 64] & me)
        return;
    line->cached_by[node_rank / 64] |= me;
    clocks[node_rank] = pgs_max(clocks[node_rank], line->stored_at) + 1;
    flag_reads[node_rank]++;
    carry(pages, PGS_CACHE_LINE);
}

void observe_store(volatile void *flag, size_t bytes)
{
    struct pages *pages = write_to(flag, bytes);
    if (!pages)
        return;
    ck_assert(stores_end < stores + PGS_COUNT_OF(stores));
    *stores_end =
        (struct store){(void *)flag, bytes, line_of(pages, flag), .time = clocks[node_rank]};
    memcpy(&stores_end++->other_value, (void *)flag, bytes);
}

static void exchange_value(struct store *store)
{
    uint64_t value = store->other_value;
    memcpy(&store->other_value, store->flag, store->bytes);
    memcpy(store->flag, &value, store->bytes);
}

void counts_end_step(void)
{
    for (struct store *store = stores_end; store > hidden_end; store--)
        exchange_value(store - 1);
    hidden_end = stores_end;
}

void counts_end_turn(void)
{
    for (struct store *store = stores; store < stores_end; store++) {
        exchange_value(store);
        *store->line = (struct line){.stored_at = store->time};
    }
    hidden_end = stores_end = stores;
}

void observe_copy(void *to, const void *from, size_t bytes)
{
    read_from(from, bytes);
    write_to(to, bytes);
    memcpy(to, from, bytes);
}

void observe_widening(enum pgs_elem half, float *out, const void *in, size_t count)
{
    read_from(in, count * sizeof(uint16_t));
    write_to(out, count * sizeof *out);
    pgs_half_widen(half, out, in, count);
}

static pgs_kernel *real_kernel;

/* A result may replace an input in a peer's pages, to which it then travels back. */
static void counting_kernel(void *out, const void *const *in, int inputs, size_t bytes)
{
    bool replaces = false;
    for (int input = 0; input < inputs; input++) {
        read_from(in[input], bytes);
        replaces |= in[input] == out;
    }
    const struct pages *pages = replaces ? touch(out, bytes) : write_to(out, bytes);
    if (pages)
        carry(pages, bytes);
    real_kernel(out, in, inputs, bytes);
}

pgs_kernel *observe_kernel(struct pgs_reduction reduction)
{
    real_kernel = pgs_kernel_for(reduction);
    return counting_kernel;
}

void counts_begin(const struct pgs_place *of_ranks)
{
    places = of_ranks;
    counts = (struct counts){0};
    bytes_read = reads = 0;
    for (int rank = 0; rank < MOST_RANKS; rank++) {
        clocks[rank] = began_at;
        flag_reads[rank] = 0;
    }
}

struct counts counts_end(void)
{
    for (int rank = 0; rank < MOST_RANKS; rank++) {
        counts.chain = pgs_max(counts.chain, clocks[rank] - began_at);
        counts.flag_reads = pgs_max(counts.flag_reads, flag_reads[rank]);
    }
    counts.piece = reads > 0 ? bytes_read / reads : 0;
    began_at += counts.chain;
    places = NULL;
    return counts;
}
