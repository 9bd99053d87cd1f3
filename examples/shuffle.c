/* Sends each key to the rank that owns it, as a distributed join or group-by does: first the counts
 * with pg_alltoall, then the keys with pg_alltoallv.
 *
 *     cc shuffle.c $(pkg-config --cflags --libs pgshim) -o shuffle
 *     mpiexec -n 4 ./shuffle
 */
#include <pg.h>
#include <stdio.h>
#include <stdlib.h>

#define KEYS 10000 /* on each rank, at first */
#define CHECK(call) ((call) == PG_OK ? (void)0 : fail(pg_last_error()))

static _Noreturn void fail(const char *why)
{
    fprintf(stderr, "%s\n", why);
    exit(EXIT_FAILURE);
}

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    if (!memory)
        fail("out of memory");
    return memory;
}

/* Returns the keys that this rank owns, and their number in *owned. */
static uint64_t *shuffle(pg_group *group, const uint64_t *keys, size_t *owned)
{
    size_t ranks = (size_t)pg_size(group);
    size_t *outgoing = allocate(ranks, sizeof(size_t));
    size_t *incoming = allocate(ranks, sizeof(size_t));
    for (size_t i = 0; i < KEYS; i++)
        outgoing[keys[i] % ranks]++;

    /* The counts travel while the keys are put in order of their owners. */
    pg_work *counting;
    CHECK(pg_alltoall(group, outgoing, incoming, sizeof(size_t), PG_UINT8, &counting));
    size_t *place = allocate(ranks, sizeof(size_t));
    uint64_t *sorted = allocate(KEYS, sizeof(uint64_t));
    for (size_t rank = 1; rank < ranks; rank++)
        place[rank] = place[rank - 1] + outgoing[rank - 1];
    for (size_t i = 0; i < KEYS; i++)
        sorted[place[keys[i] % ranks]++] = keys[i];
    CHECK(pg_work_wait(counting));
    pg_work_free(counting);

    *owned = 0;
    for (size_t rank = 0; rank < ranks; rank++)
        *owned += incoming[rank];
    uint64_t *mine = allocate(*owned, sizeof(uint64_t));
    CHECK(pg_alltoallv(group, sorted, outgoing, NULL, mine, incoming, NULL, PG_UINT64, NULL));
    free(outgoing);
    free(incoming);
    free(place);
    free(sorted);
    return mine;
}

int main(void)
{
    CHECK(pg_init());
    pg_group *world = pg_world();
    uint64_t rank = (uint64_t)pg_rank(world);
    static uint64_t keys[KEYS];
    for (uint64_t i = 0; i < KEYS; i++)
        keys[i] = (rank * KEYS + i) * 0x9e3779b97f4a7c15 >> 20;

    size_t owned;
    uint64_t *mine = shuffle(world, keys, &owned);
    uint64_t at_home = 0;
    for (size_t i = 0; i < owned; i++)
        at_home += mine[i] % (uint64_t)pg_size(world) == rank;
    CHECK(pg_reduce(world, &at_home, &at_home, 1, PG_UINT64, PG_SUM, 0, NULL));
    if (rank == 0)
        printf("%llu keys reached their owners\n", (unsigned long long)at_home);
    free(mine);
    CHECK(pg_finalize());
    return EXIT_SUCCESS;
}
