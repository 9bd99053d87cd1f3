/* A profiler that names each call that it sees. -DIN_C wraps the C functions. -DONWARD=PREFIX wraps
 * those of mpi_f08, and passes them on to PREFIX*_f08_. -DTO_C wraps mpif.h's send, and passes it
 * on to C's PMPI_Send. */
#include <mpi.h>
#include <stdio.h>

static void saw(const char *call)
{
    printf("tool: %s\n", call);
    fflush(stdout);
}

#ifdef IN_C
int MPI_Init(int *argc, char ***argv)
{
    saw("Init");
    return PMPI_Init(argc, argv);
}

int MPI_Barrier(MPI_Comm comm)
{
    saw("Barrier");
    return PMPI_Barrier(comm);
}

int MPI_Finalize(void)
{
    saw("Finalize");
    return PMPI_Finalize();
}
#endif

#ifdef ONWARD
#define PASTE(prefix, name) prefix##name##_f08_
#define WRAP(prefix, name, Name, parameters, ...) \
    void PASTE(prefix, name) parameters;          \
    void PASTE(mpi_, name) parameters             \
    {                                             \
        saw(#Name);                               \
        PASTE(prefix, name)(__VA_ARGS__);         \
    }
WRAP(ONWARD, init, Init, (MPI_Fint * ierror), ierror)
WRAP(ONWARD, barrier, Barrier, (MPI_Fint * comm, MPI_Fint *ierror), comm, ierror)
WRAP(ONWARD, finalize, Finalize, (MPI_Fint * ierror), ierror)
#endif

#ifdef TO_C
void mpi_send_(const void *data, const MPI_Fint *count, const MPI_Fint *type, const MPI_Fint *dest,
               const MPI_Fint *tag, const MPI_Fint *comm, MPI_Fint *ierror)
{
    saw("Send");
    *ierror = PMPI_Send(data, *count, MPI_Type_f2c(*type), *dest, *tag, MPI_Comm_f2c(*comm));
}
#endif
