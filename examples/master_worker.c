/* Rank 0 hands out ranges of numbers, and the other ranks count the primes in them. Whichever
 * worker answers first gets the next range.
 *
 *     cc master_worker.c $(pkg-config --cflags --libs pgshim) -o master_worker
 *     mpiexec -n 4 ./master_worker
 */
#include <pg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LIMIT = 100000,
    RANGE = 2500
};

enum {
    TAG_RANGE,
    TAG_STOP,
    TAG_COUNT
};

static void check(pg_status status)
{
    if (status != PG_OK) {
        fprintf(stderr, "%s\n", pg_last_error());
        exit(EXIT_FAILURE);
    }
}

static int32_t count_primes(int32_t from, int32_t to)
{
    int32_t primes = 0;
    for (int32_t n = from < 2 ? 2 : from; n < to; n++) {
        int32_t divisor = 2;
        while (divisor * divisor <= n && n % divisor != 0)
            divisor++;
        primes += divisor * divisor > n;
    }
    return primes;
}

/* A worker asks for a range by sending a count, which is 0 the first time. */
static void worker(pg_group *world)
{
    for (int32_t primes = 0;;) {
        int32_t from;
        pg_envelope order;
        check(pg_sendrecv(world, &primes, 1, 0, TAG_COUNT, &from, 1, 0, PG_ANY_TAG, PG_INT32,
                          &order));
        if (order.tag == TAG_STOP)
            return;
        primes = count_primes(from, from + RANGE);
    }
}

static int32_t master(pg_group *world)
{
    int32_t total = 0;
    int32_t next = 0;
    for (int busy = pg_size(world) - 1; busy > 0;) {
        int32_t primes;
        pg_work *answer;
        check(pg_irecv(world, &primes, 1, PG_INT32, PG_ANY_SOURCE, TAG_COUNT, &answer));
        /* The master is free to do other things here. */
        check(pg_work_wait(answer));
        int sender = pg_work_source_rank(answer);
        pg_work_free(answer);

        total += primes;
        check(pg_send(world, &next, 1, PG_INT32, sender, next < LIMIT ? TAG_RANGE : TAG_STOP));
        if (next < LIMIT)
            next += RANGE;
        else
            busy--;
    }
    return total + count_primes(next, LIMIT); /* all of them, if there is no worker */
}

int main(void)
{
    check(pg_init());
    pg_group *world = pg_world();
    if (pg_rank(world) == 0)
        printf("%d primes below %d\n", (int)master(world), LIMIT);
    else
        worker(world);
    check(pg_finalize());
    return EXIT_SUCCESS;
}
