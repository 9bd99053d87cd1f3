#include "tests/algos/messages/outside.h"

#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/support/mpi_suite.h"

static sem_t *semaphores;

void outside_open(void)
{
    size_t bytes = test_size * sizeof *semaphores;
    int own = memfd_create("signals", 0), first[2] = {getpid(), own};
    ck_assert(own >= 0 && ftruncate(own, (off_t)bytes) == 0);
    MPI_Bcast(first, 2, MPI_INT, 0, MPI_COMM_WORLD);

    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/fd/%d", first[0], first[1]);
    int shared = open(path, O_RDWR);
    semaphores = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, shared, 0);
    ck_assert(semaphores != MAP_FAILED && sem_init(&semaphores[test_rank], 1, 0) == 0);
    MPI_Barrier(MPI_COMM_WORLD);
    close(shared);
    close(own);
}

void outside_signal(int world_rank)
{
    ck_assert(sem_post(&semaphores[world_rank]) == 0);
}

void outside_wait(void)
{
    struct timespec deadline = {.tv_sec = time(NULL) + 60};
    while (sem_timedwait(&semaphores[test_rank], &deadline) != 0)
        ck_assert_msg(errno == EINTR, "the peer is stuck while this rank stays outside MPI");
}

bool outside_try_wait(void)
{
    return sem_trywait(&semaphores[test_rank]) == 0;
}
