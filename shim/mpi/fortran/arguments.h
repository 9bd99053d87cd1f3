/* For each parameter name of calls.def, the C argument that goes with the Fortran one. Fortran
 * passes everything by address. `call` is the wrapper's struct pgs_fortran_call. */
#ifndef PGS_SHIM_MPI_FORTRAN_ARGUMENTS_H
#define PGS_SHIM_MPI_FORTRAN_ARGUMENTS_H

#include "shim/mpi/fortran/convert.h"

#define PGS_FORTRAN_VALUE(width, name) (*(const PGS_TYPE_##name(width) *)(name))
#define PGS_FORTRAN_SAME(width, name) (name)
#define PGS_FORTRAN_BUFFER(width, name) pgs_fortran_buffer(name)
#define PGS_FORTRAN_DATATYPE(width, name) PGS_F2C(Type, name)
#define PGS_FORTRAN_INCOUNT (*(const int *)incount)

#define PGS_FORTRAN_sendbuf PGS_FORTRAN_BUFFER
#define PGS_FORTRAN_comparebuf PGS_FORTRAN_BUFFER
#define PGS_FORTRAN_recvbuf PGS_FORTRAN_BUFFER

#define PGS_FORTRAN_count PGS_FORTRAN_VALUE
#define PGS_FORTRAN_sendcount PGS_FORTRAN_VALUE
#define PGS_FORTRAN_recvcount PGS_FORTRAN_VALUE
#define PGS_FORTRAN_target_count PGS_FORTRAN_VALUE
#define PGS_FORTRAN_partition_count PGS_FORTRAN_VALUE
#define PGS_FORTRAN_incount PGS_FORTRAN_VALUE
#define PGS_FORTRAN_disp_unit PGS_FORTRAN_VALUE
#define PGS_FORTRAN_size PGS_FORTRAN_VALUE
#define PGS_FORTRAN_target_disp PGS_FORTRAN_VALUE
#define PGS_FORTRAN_offset PGS_FORTRAN_VALUE
#define PGS_FORTRAN_packed_size PGS_FORTRAN_VALUE
#define PGS_FORTRAN_root PGS_FORTRAN_VALUE
#define PGS_FORTRAN_dest PGS_FORTRAN_VALUE
#define PGS_FORTRAN_source PGS_FORTRAN_VALUE
#define PGS_FORTRAN_sendtag PGS_FORTRAN_VALUE
#define PGS_FORTRAN_recvtag PGS_FORTRAN_VALUE

#define PGS_FORTRAN_baseptr PGS_FORTRAN_SAME
#define PGS_FORTRAN_sendcounts PGS_FORTRAN_SAME
#define PGS_FORTRAN_recvcounts PGS_FORTRAN_SAME
#define PGS_FORTRAN_sdispls PGS_FORTRAN_SAME
#define PGS_FORTRAN_rdispls PGS_FORTRAN_SAME
#define PGS_FORTRAN_soffsets PGS_FORTRAN_SAME
#define PGS_FORTRAN_roffsets PGS_FORTRAN_SAME
#define PGS_FORTRAN_outcount PGS_FORTRAN_SAME
#define PGS_FORTRAN_position PGS_FORTRAN_SAME
#define PGS_FORTRAN_packed_position PGS_FORTRAN_SAME
#define PGS_FORTRAN_flag PGS_FORTRAN_SAME /* every compiler reads 1 as .true. */

#define PGS_FORTRAN_datatype PGS_FORTRAN_DATATYPE
#define PGS_FORTRAN_sendtype PGS_FORTRAN_DATATYPE
#define PGS_FORTRAN_recvtype PGS_FORTRAN_DATATYPE
#define PGS_FORTRAN_target_type PGS_FORTRAN_DATATYPE
#define PGS_FORTRAN_op(width, name) PGS_F2C(Op, name)
#define PGS_FORTRAN_comm(width, name) PGS_F2C(Comm, name)
#define PGS_FORTRAN_info(width, name) PGS_F2C(Info, name)
#define PGS_FORTRAN_win(width, name) PGS_F2C(Win, name)
#define PGS_FORTRAN_file(width, name) PGS_F2C(File, name)
#define PGS_FORTRAN_handle(width, name) PGS_OWN_F2C(Request, name)

#define PGS_FORTRAN_text(width, name) pgs_fortran_text(&call, name, length)
#define PGS_FORTRAN_request(width, name) pgs_fortran_requests(&call, name, 1)
#define PGS_FORTRAN_requests(width, name) pgs_fortran_requests(&call, name, PGS_FORTRAN_INCOUNT)
#define PGS_FORTRAN_handles PGS_FORTRAN_requests
#define PGS_FORTRAN_status(width, name) pgs_fortran_statuses(&call, name, 1)
#define PGS_FORTRAN_statuses(width, name) pgs_fortran_statuses(&call, name, PGS_FORTRAN_INCOUNT)
#define PGS_FORTRAN_which(width, name) pgs_fortran_indices(&call, name, 1)
#define PGS_FORTRAN_indices(width, name) pgs_fortran_indices(&call, name, PGS_FORTRAN_INCOUNT)
#define PGS_FORTRAN_message(width, name) pgs_fortran_message(&call, name)
#define PGS_FORTRAN_newwin(width, name) pgs_fortran_new_window(&call, name)
#define PGS_FORTRAN_oldcomm(width, name) pgs_fortran_old_comm(&call, name)
#define PGS_FORTRAN_sendtypes(width, name) \
    pgs_fortran_types(&call, name, pgs_fortran_buffer(sendbuf), PGS_F2C(Comm, comm), true)
#define PGS_FORTRAN_recvtypes(width, name) \
    pgs_fortran_types(&call, name, NULL, PGS_F2C(Comm, comm), false)

#define PGS_FORTRAN_ARGUMENT(width, name) PGS_FORTRAN_##name(width, name)
#define PGS_FORTRAN_PARAM(width, name) void *name

#endif
