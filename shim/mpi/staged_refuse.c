/* One-sided access, file I/O, partitioned messages and the space for buffered sends cannot be
 * staged: the host touches their buffers at times of its own choosing. Device memory there gets an
 * error that names the call, where the host would crash. */
#include <stdio.h>
#include <string.h>

#include "gpu/residence.h"
#include "shim/mpi/describe.h"
#include "shim/mpi/staged.h"

/* Managed memory will do, since the CPU can reach it. */
static bool is_out_of_reach(const void *base, int64_t count, MPI_Datatype datatype)
{
    struct pgs_buffer buffer;
    struct pgs_residence residence;
    struct pgs_error error;
    struct pgs_mpi_side side = {base, count, .datatype = datatype};
    return count > 0 && pgs_mpi_describe_side(side, 1, false, &buffer, &error) &&
           pgs_residence_of(&buffer, &residence, &error) && residence.context && !residence.managed;
}

static bool holds_device_memory(const struct pgs_mpi_call *call)
{
    if (call->entry->shape == PGS_KEPT)
        return is_out_of_reach(call->recvbuf, call->recvcount, MPI_BYTE);
    if (call->size > 0)
        return is_out_of_reach(call->recvbuf, call->size, MPI_BYTE);
    if (call->entry->family == PGS_MPI_PARTITIONED)
        return is_out_of_reach(call->sendbuf ? call->sendbuf : call->recvbuf,
                               call->incount * call->partition_count, call->datatype);
    bool reads_origin = call->op != MPI_NO_OP;
    if (call->datatype) /* an atomic operation on one element */
        return is_out_of_reach(call->sendbuf, reads_origin, call->datatype) ||
               is_out_of_reach(call->comparebuf, 1, call->datatype) ||
               is_out_of_reach(call->recvbuf, 1, call->datatype);
    return (reads_origin && is_out_of_reach(call->sendbuf, call->sendcount, call->sendtype)) ||
           is_out_of_reach(call->recvbuf, call->recvcount, call->recvtype);
}

static bool is_collective(const struct pgs_mpi_entry *entry)
{
    return entry->family == PGS_MPI_WINDOW || strstr(entry->name, "_all") ||
           strstr(entry->name, "_ordered");
}

/* The other ranks may have host buffers, and must not be left waiting. */
static void take_part_without_data(const struct pgs_mpi_call *call)
{
    struct pgs_mpi_call empty = *call;
    empty.sendcount = empty.recvcount = empty.size = 0;
    pgs_mpi_forward(&empty);
}

static int explain(const char *name)
{
    char text[PGS_ERROR_TEXT];
    snprintf(text, sizeof text,
             "%s cannot take device memory with this MPI; copy the data to host memory first",
             name);
    pgs_say("%s", text);
    return pgs_mpi_error_code(MPI_ERR_BUFFER, text);
}

int pgs_mpi_refuse_devices(const struct pgs_mpi_call *call)
{
    if (PGS_LIKELY(!holds_device_memory(call)))
        return pgs_mpi_forward(call);
    int code = explain(call->entry->name);
    if (is_collective(call->entry))
        take_part_without_data(call);
    else if (call->request)
        *call->request = MPI_REQUEST_NULL;

    if (call->entry->family == PGS_MPI_FILE_IO)
        PMPI(File_call_errhandler)(call->file, code);
    else if (call->entry->family == PGS_MPI_RMA)
        PMPI(Win_call_errhandler)(call->win, code);
#if MPI_VERSION >= 4
    else if (call->session)
        PMPI(Session_call_errhandler)(call->session, code);
#endif
    else
        PMPI(Comm_call_errhandler)(call->comm ? call->comm : MPI_COMM_WORLD, code);
    return code;
}
