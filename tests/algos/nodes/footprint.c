/* A benchmark of what pgshim's state for one communicator costs. Run it with PGSHIM_WARMUP=0, so
 * that a communicator is set up when it is made. Prints the number of ranks, then for one rank:
 * microseconds of set-up by the clock and on the CPU, and KiB after set-up and after heavy use. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/mpi_suite.h"

#define COMMUNICATORS 5
#define HEAVY_BYTES (4 * PGS_MIB)

/* Private and shared memory, each page divided among the processes that use it. */
static double kib_in_use(void)
{
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    ck_assert(file);
    double kib = 0;
    for (char line[256]; fgets(line, sizeof line, file);)
        if (strncmp(line, "Pss_Anon:", 9) == 0 || strncmp(line, "Pss_Shmem:", 10) == 0)
            kib += strtod(strchr(line, ':') + 1, NULL);
    fclose(file);
    return kib;
}

static double mean(double value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return value / test_size;
}

static double mean_kib(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    return mean(kib_in_use());
}

static double microseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec * 1e-3;
}

static void use_heavily(MPI_Comm comm, float *data)
{
    MPI_Allreduce(MPI_IN_PLACE, data, HEAVY_BYTES / sizeof(float), MPI_FLOAT, MPI_SUM, comm);
    MPI_Bcast(data, HEAVY_BYTES, MPI_BYTE, 0, comm);
    MPI_Alltoall(MPI_IN_PLACE, 0, MPI_BYTE, data, 256, MPI_BYTE, comm);
}

static int by_value(const void *left, const void *right)
{
    double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

static double median(double values[COMMUNICATORS])
{
    qsort(values, COMMUNICATORS, sizeof(double), by_value);
    return values[COMMUNICATORS / 2];
}

START_TEST(measure)
{
    /* WORLD pays for what the host needs only once, such as its connections. */
    float *data = test_alloc(HEAVY_BYTES);
    use_heavily(MPI_COMM_WORLD, data);
    MPI_Comm comms[COMMUNICATORS];

    double before = mean_kib();
    double wall[COMMUNICATORS], cpu[COMMUNICATORS];
    for (int i = 0; i < COMMUNICATORS; i++) {
        double began = microseconds(CLOCK_MONOTONIC);
        double cpu_began = microseconds(CLOCK_THREAD_CPUTIME_ID);
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
        MPI_Barrier(comms[i]);
        wall[i] = microseconds(CLOCK_MONOTONIC) - began;
        cpu[i] = mean(microseconds(CLOCK_THREAD_CPUTIME_ID) - cpu_began);
        wall[i] = mean(wall[i]);
    }
    double set_up = mean_kib();
    for (int i = 0; i < COMMUNICATORS; i++)
        use_heavily(comms[i], data);
    double used = mean_kib();

    if (test_rank == 0)
        printf("footprint %5d %9.0f %9.0f %9.0f %9.0f\n", test_size, median(wall), median(cpu),
               (set_up - before) / COMMUNICATORS, (used - before) / COMMUNICATORS);
    for (int i = 0; i < COMMUNICATORS; i++)
        MPI_Comm_free(&comms[i]);
    free(data);
}
END_TEST

static Suite *make_suite(void)
{
    Suite *suite = suite_create("footprint");
    tcase_add_test(test_case(suite, "footprint"), measure);
    return suite;
}

int main(void)
{
    return test_mpi_main(make_suite, MPI_THREAD_SINGLE);
}
