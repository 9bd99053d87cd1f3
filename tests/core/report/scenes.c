/* Jobs whose reports are known: `scenes NAME [ARGUMENT...]`. figures.py has what each must show. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define LONG_MESSAGE (1 << 20)
#define THREADS 4

static int rank, size;
static char **arguments;
static _Alignas(16) char data[2][LONG_MESSAGE];

static bool is_asked(const char *word)
{
    return strcmp(arguments[0], word) == 0;
}

/* All but the last rank wait for the last. */
static void meet(void)
{
    const int last = size - 1;
    MPI_Request request;
    if (is_asked("allreduce")) {
        MPI_Allreduce(data[0], data[1], 1, MPI_INT, MPI_SUM, WORLD);
    } else if (is_asked("iallreduce")) {
        MPI_Iallreduce(data[0], data[1], 1, MPI_INT, MPI_SUM, WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (is_asked("bcast")) {
        MPI_Bcast(data[0], 1, MPI_INT, last, WORLD);
    } else if ((rank == last) == is_asked("recv")) {
        MPI_Ssend(data[0], 1, MPI_INT, last - rank, 0, WORLD);
    } else {
        MPI_Recv(data[0], 1, MPI_INT, last - rank, 0, WORLD, MPI_STATUS_IGNORE);
    }
}

/* CALL MICROSECONDS TIMES */
static void late(void)
{
    const double delay = strtod(arguments[1], NULL) / 1e6;
    for (long times = strtol(arguments[2], NULL, 10); times > 0; times--) {
        for (const double start = MPI_Wtime(); rank == size - 1 && MPI_Wtime() - start < delay;)
            continue;
        meet();
    }
}

/* The ranks are numbered backwards there, so that a peer's rank is not its rank in WORLD. */
static MPI_Comm reversed_world(void)
{
    MPI_Comm reversed;
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    return reversed;
}

/* Each kind of transfer from a rank of WORLD to the next has a digit of the bytes to itself. */
static void traffic(void)
{
    MPI_Comm comm = reversed_world();
    const int next = size - 1 - (rank + 1) % size;
    const int previous = size - 1 - (rank + size - 1) % size;
    MPI_Sendrecv(data[0], 1, MPI_BYTE, next, 5, data[1], 1, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG,
                 comm, MPI_STATUS_IGNORE);
    MPI_Send(data[0], 7, MPI_BYTE, MPI_PROC_NULL, 0, comm);

    MPI_Request requests[2];
    MPI_Send_init(data[0], 10, MPI_BYTE, next, 6, comm, &requests[0]);
    MPI_Recv_init(data[1], 10, MPI_BYTE, previous, 6, comm, &requests[1]);
    for (int i = 0; i < 2; i++) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, (MPI_Status[2]){0});
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);

    int *sent = calloc(3 * (size_t)size, sizeof *sent), *received = sent + size;
    sent[next] = received[previous] = 300;
    MPI_Alltoallv(data[0], sent, received + size, MPI_BYTE, data[1], received, received + size,
                  MPI_BYTE, comm);
    free(sent);

    MPI_Win window;
    MPI_Win_create(data[1], LONG_MESSAGE, 1, MPI_INFO_NULL, comm, &window);
    MPI_Win_fence(0, window);
    MPI_Put(data[0], 4000, MPI_BYTE, next, 0, 4000, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    MPI_Get(data[0], 50000, MPI_BYTE, previous, 0, 50000, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    MPI_Comm_free(&comm);
}

/* On two ranks. Every block has 400 bytes, and the arguments that do not matter hold rubbish. */
static void blocks(void)
{
    const int other = 1 - rank, counts[] = {4, 100}, reversed[] = {100, 4}, places[] = {0, 100};
    MPI_Datatype at_bottom, rubbish = (MPI_Datatype)(uintptr_t)0xcc5f1234;
    MPI_Comm line, inter;
    MPI_Request request;
    MPI_Aint address;
    MPI_Get_address(data[0], &address);
    MPI_Type_create_hindexed(1, (int[]){100}, &address, MPI_INT, &at_bottom);
    MPI_Type_commit(&at_bottom);
    MPI_Isend(MPI_BOTTOM, 1, at_bottom, other, 0, WORLD, &request);
    MPI_Recv(data[1], 100, MPI_INT, other, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Igather(MPI_BOTTOM, 1, at_bottom, data[1], 100, rank ? rubbish : MPI_INT, 0, WORLD,
                &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Type_free(&at_bottom);

    MPI_Cart_create(WORLD, 1, &size, (int[]){false}, false, &line);
    MPI_Neighbor_alltoallv(data[0], rank ? reversed : counts, places, MPI_INT, data[1],
                           rank ? reversed : counts, places, MPI_INT, line);
    MPI_Comm_free(&line);

    MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, other, 0, &inter);
    MPI_Gather(data[0], 100, rank ? MPI_INT : rubbish, data[1], 100, rank ? rubbish : MPI_INT,
               rank ? 0 : MPI_ROOT, inter);
    MPI_Alltoallv(data[0], reversed, places, MPI_INT, data[1], reversed, places, MPI_INT, inter);
    MPI_Comm_free(&inter);
}

static void files(void)
{
    MPI_File file;
    MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, rank * 4096, data[0], 4096, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_read_at_all_begin(file, 0, data[1], 100, MPI_BYTE);
    MPI_File_read_at_all_end(file, data[1], MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

/* A handle changes its name, and then its meaning. */
static void names(void)
{
    static const char *const given[] = {"first", "second", NULL};
    MPI_Comm comm = reversed_world();
    for (int i = 0; i < 3; i++) {
        if (given[i]) {
            MPI_Comm_set_name(comm, given[i]);
        } else {
            MPI_Comm_free(&comm);
            comm = reversed_world();
        }
        for (int call = 0; call < 100; call++)
            MPI_Barrier(comm);
    }
    MPI_Comm_free(&comm);
}

static void *send_to_nobody(void *unused)
{
    for (int i = 0; i < 20000; i++)
        MPI_Send(data[0], 3, MPI_BYTE, MPI_PROC_NULL, 0, WORLD);
    return unused;
}

/* The second round of threads takes over the first one's tallies. */
static void threads(void)
{
    pthread_t started[THREADS];
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < THREADS; i++)
            pthread_create(&started[i], NULL, send_to_nobody, NULL);
        for (int i = 0; i < THREADS; i++)
            pthread_join(started[i], NULL);
    }
}

static volatile sig_atomic_t terminated;

static void note_signal(int number)
{
    terminated = number;
}

/* HOW: after 100 allreduces rank 0 goes on to a barrier, and rank 1 ends the job once the file `go`
 * exists. */
static void ending(void)
{
    if (is_asked("odd-name"))
        MPI_Comm_set_name(WORLD, "caf\xC3\xA9\n\x1B[2J\xC2\x9B\xFF");
    for (int i = 0; i < 100; i++)
        MPI_Allreduce(data[0], data[1], 1, MPI_INT, MPI_SUM, WORLD);
    while (rank == 1 && access("go", F_OK) != 0)
        usleep(10000);
    if (rank == 1 && is_asked("abort"))
        MPI_Abort(WORLD, 42);
    if (rank == 1 && is_asked("exit"))
        exit(43);
    if (rank == 1 && is_asked("handler"))
        signal(SIGTERM, note_signal);
    if (rank == 1)
        kill(getpid(), SIGTERM);
    while (rank == 1 && !terminated)
        usleep(10000);
    MPI_Barrier(WORLD);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {{"late", late},       {"traffic", traffic}, {"files", files},  {"names", names},
                  {"threads", threads}, {"ending", ending},   {"blocks", blocks}};
    int provided = 0;
    if (argc < 2)
        return EXIT_FAILURE;
    MPI_Init_thread(&argc, &argv,
                    strcmp(argv[1], "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                    &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    arguments = argv + 2;
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            scenes[i].run();
    return MPI_Finalize();
}
