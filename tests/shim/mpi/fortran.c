/* The C half of fortran.F90: it makes handles for Fortran to complete, and completes Fortran's. */
#include <mpi.h>
#include <stddef.h>
#include <sys/mman.h>

const MPI_Fint *read_only_in_c(MPI_Fint handle)
{
    MPI_Fint *copy =
        mmap(NULL, sizeof handle, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *copy = handle;
    mprotect(copy, sizeof handle, PROT_READ);
    return copy;
}

MPI_Fint irecv_in_c(int *got, int source, int tag)
{
    MPI_Request request;
    MPI_Irecv(got, 1, MPI_INTEGER, source, tag, MPI_COMM_WORLD, &request);
    return MPI_Request_c2f(request);
}

/* Returns the message's tag. */
int wait_in_c(MPI_Fint *handle)
{
    MPI_Request request = MPI_Request_f2c(*handle);
    MPI_Status status;
    MPI_Wait(&request, &status);
    *handle = MPI_Request_c2f(request);
    return status.MPI_TAG;
}

MPI_Fint mprobe_in_c(int source, int tag)
{
    MPI_Message message;
    MPI_Mprobe(source, tag, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
    return MPI_Message_c2f(message);
}

/* Returns the message's value. */
int mrecv_in_c(MPI_Fint handle)
{
    MPI_Message message = MPI_Message_f2c(handle);
    int got;
    MPI_Mrecv(&got, 1, MPI_INTEGER, &message, MPI_STATUS_IGNORE);
    return got;
}
