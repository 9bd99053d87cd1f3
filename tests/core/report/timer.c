/* A PMPI timer that shares nothing with pgshim's report, for agreement.sh to preload in front of
 * it. Each rank writes timer.RANK: its run time, and then each call site's count and seconds. */
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define MOST_SITES 4096
#define LONGEST_READING 100e-9 /* a longer one was interrupted */

static struct site {
    const char *call;
    void *frames[3]; /* this library's, and two callers */
    long count;
    double seconds;
} sites[MOST_SITES];
static int used;
static double started;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void add(struct site call)
{
    int i = 0;
    while (i < used && memcmp(sites[i].frames, call.frames, sizeof call.frames) != 0)
        i++;
    if (i < used) {
        sites[i].count++;
        sites[i].seconds += call.seconds;
    } else if (used < MOST_SITES) {
        sites[used++] = call;
    }
}

/* An interval holds one reading of the clock, so it begins that much later. */
static double begin(void)
{
    now();
    const double before = now();
    const double after = now();
    return after - before < LONGEST_READING ? 2 * after - before : after;
}

#define TIMED(Name, parameters, ...)                   \
    int MPI_##Name parameters                          \
    {                                                  \
        struct site call = {"MPI_" #Name, .count = 1}; \
        const double began = begin();                  \
        const int code = PMPI_##Name(__VA_ARGS__);     \
        call.seconds = now() - began;                  \
        backtrace(call.frames, 3);                     \
        add(call);                                     \
        return code;                                   \
    }

#define IN const void *a, int n, MPI_Datatype t
#define OUT void *b, int m, MPI_Datatype u
#define REDUCED const void *a, void *b, int n, MPI_Datatype t, MPI_Op op

/* clang-format off */
TIMED(Send, (IN, int p, int g, MPI_Comm c), a, n, t, p, g, c)
TIMED(Recv, (OUT, int p, int g, MPI_Comm c, MPI_Status *s), b, m, u, p, g, c, s)
TIMED(Irecv, (OUT, int p, int g, MPI_Comm c, MPI_Request *r), b, m, u, p, g, c, r)
TIMED(Sendrecv, (IN, int p, int g, OUT, int q, int h, MPI_Comm c, MPI_Status *s), a, n, t, p, g, b, m, u, q, h, c, s)
TIMED(Wait, (MPI_Request *r, MPI_Status *s), r, s)
TIMED(Barrier, (MPI_Comm c), c)
TIMED(Bcast, (OUT, int p, MPI_Comm c), b, m, u, p, c)
TIMED(Allreduce, (REDUCED, MPI_Comm c), a, b, n, t, op, c)
TIMED(Reduce, (REDUCED, int p, MPI_Comm c), a, b, n, t, op, p, c)
TIMED(Scan, (REDUCED, MPI_Comm c), a, b, n, t, op, c)
TIMED(Cart_create, (MPI_Comm c, int n, const int *d, const int *p, int r, MPI_Comm *made), c, n, d, p, r, made)
/* clang-format on */

int MPI_Init(int *argc, char ***argv)
{
    const int code = PMPI_Init(argc, argv);
    started = now();
    return code;
}

/* The address in its object of the program's call, which may have come through a Fortran binding.
 */
static unsigned long caller_of(const struct site *site)
{
    Dl_info info;
    struct link_map *object = NULL;
    dladdr(site->frames[1], &info);
    void *frame = site->frames[strstr(info.dli_fname, "libmpi") ? 2 : 1];
    dladdr1(frame, &info, (void **)&object, RTLD_DL_LINKMAP);
    return (unsigned long)frame - object->l_addr;
}

int MPI_Finalize(void)
{
    const double seconds = now() - started;
    int rank = 0;
    char name[32];
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const int code = PMPI_Finalize();
    snprintf(name, sizeof name, "timer.%d", rank);
    FILE *file = fopen(name, "w");
    fprintf(file, "%.9f\n", seconds);
    for (const struct site *site = sites; site < sites + used; site++)
        fprintf(file, "%s %lu %ld %.9f\n", site->call, caller_of(site), site->count, site->seconds);
    fclose(file);
    return code;
}
