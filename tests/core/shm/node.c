#include "tests/core/shm/node.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "algos/select/select.h"
#include "core/shm/segment.h"
#include "tests/support/suite.h"

_Thread_local int node_rank;

static int size;
static struct pgs_slot_pool *pools;
static pthread_barrier_t barrier;

void __wrap_pgs_team_share(struct pgs_team *team)
{
    const struct pgs_team *sides = team - team->rank;
    pthread_barrier_wait(&barrier);
    for (int rank = 0; rank < size; rank++)
        if (rank != team->rank)
            team->members[rank] = sides[rank].members[rank];
    pthread_barrier_wait(&barrier);
}

bool __wrap_pgs_team_all_agree(const struct pgs_team *team, bool yes)
{
    (void)team;
    ck_assert(yes);
    pthread_barrier_wait(&barrier);
    return true;
}

/* One address for each part of a file, since a sanitizer cannot tell that two addresses are one
 * memory. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct mapping {
    ino_t file;
    size_t offset, bytes;
    char *memory;
    int users;
} mappings[256], *mappings_end = mappings;

void *__real_pgs_memory_map(int fd, size_t offset, size_t bytes);
void *__wrap_pgs_memory_map(int fd, size_t offset, size_t bytes)
{
    struct stat status;
    ck_assert_int_eq(fstat(fd, &status), 0);
    pthread_mutex_lock(&lock);
    struct mapping *found = mappings;
    while (found < mappings_end && (found->file != status.st_ino || found->offset != offset))
        found++;
    if (found == mappings_end) {
        ck_assert(mappings_end++ < mappings + PGS_COUNT_OF(mappings));
        *found = (struct mapping){status.st_ino, offset, bytes,
                                  .memory = __real_pgs_memory_map(fd, offset, bytes)};
    }
    found->users++;
    void *memory = found->memory;
    pthread_mutex_unlock(&lock);
    return memory;
}

int __real_munmap(void *memory, size_t bytes);
int __wrap_munmap(void *memory, size_t bytes)
{
    pthread_mutex_lock(&lock);
    struct mapping *found = mappings;
    while (found < mappings_end && found->memory != memory)
        found++;
    bool in_use = found < mappings_end && --found->users > 0;
    if (found < mappings_end && !in_use)
        *found = *--mappings_end;
    pthread_mutex_unlock(&lock);
    return in_use ? 0 : __real_munmap(memory, bytes);
}

bool node_is_shared(const void *address)
{
    for (const struct mapping *mapping = mappings; mapping < mappings_end; mapping++)
        if (pgs_overlap(address, 1, mapping->memory, mapping->bytes))
            return true;
    return false;
}

struct job {
    void (*function)(void *context);
    void *context;
    int rank;
    pthread_t thread;
};

static void *run_job(void *argument)
{
    const struct job *job = argument;
    node_rank = job->rank;
    job->function(job->context);
    return NULL;
}

void node_run(void (*function)(void *context), void *context)
{
    struct job *jobs = test_alloc((size_t)size * sizeof *jobs);
    pthread_attr_t small_stack;
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, PGS_MIB);
    for (int rank = 0; rank < size; rank++) {
        jobs[rank] = (struct job){function, context, .rank = rank};
        ck_assert_int_eq(pthread_create(&jobs[rank].thread, &small_stack, run_job, &jobs[rank]), 0);
    }
    for (int rank = 0; rank < size; rank++)
        pthread_join(jobs[rank].thread, NULL);
    pthread_attr_destroy(&small_stack);
    free(jobs);
}

static struct pgs_team *make_team(void (*set_up)(void *team))
{
    struct pgs_team *team = test_alloc((size_t)size * sizeof *team);
    for (int rank = 0; rank < size; rank++)
        team[rank] = (struct pgs_team){.rank = rank,
                                       .facts = {size, 1, size, size, false},
                                       .members = test_alloc((size_t)size * sizeof *team->members),
                                       .select = pgs_select};
    node_run(set_up, team);
    return team;
}

static void open_pool(void *team)
{
    pgs_slot_pool_open(&pools[node_rank], (struct pgs_team *)team + node_rank);
    ck_assert_ptr_null(pools[node_rank].failure);
}

void node_open(int ranks)
{
    size = ranks;
    pools = test_alloc((size_t)size * sizeof *pools);
    pthread_barrier_init(&barrier, NULL, (unsigned)size);
    node_free_team(make_team(open_pool));
}

void node_close(void)
{
    for (int rank = 0; rank < size; rank++)
        pgs_slot_pool_close(&pools[rank]);
    pthread_barrier_destroy(&barrier);
    free(pools);
}

static void create_segment(void *team)
{
    ck_assert_ptr_null(pgs_shm_create((struct pgs_team *)team + node_rank, &pools[node_rank]));
}

struct pgs_team *node_new_team(void)
{
    return make_team(create_segment);
}

void node_free_team(struct pgs_team *team)
{
    for (int rank = 0; rank < size; rank++) {
        pgs_shm_destroy(&team[rank]);
        free(team[rank].members);
    }
    free(team);
}
