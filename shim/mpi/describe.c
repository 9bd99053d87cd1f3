#include "shim/mpi/describe.h"

bool pgs_mpi_describe_type(MPI_Datatype datatype, bool has_data, struct pgs_buffer *buffer,
                           struct pgs_error *error)
{
    /* Without data, hosts differ in what they still check. A rank that went to a host that did not
     * mind would hang there, so anything goes. */
    buffer->type = (struct pgs_type){0};
    if (!has_data)
        return true;
    if (buffer->base == MPI_IN_PLACE || !pgs_datatype_is_usable(datatype) ||
        !pgs_type_describe(datatype, &buffer->type, error))
        return false;
    /* A null pointer is MPI_BOTTOM, which suits only a type that holds addresses. */
    return buffer->base || buffer->type.layout || buffer->type.size == 0;
}
