/* The vocabulary of calls.def: each parameter's name stands for one C type, in the ordinary (INT)
 * and the large-count (LARGE) form of a call. */
#ifndef PGS_SHIM_MPI_PARAMS_H
#define PGS_SHIM_MPI_PARAMS_H

/* clang-format off */
#define PGS_COUNT_INT int
#define PGS_COUNT_LARGE MPI_Count
#define PGS_DISPL_INT int
#define PGS_DISPL_LARGE MPI_Aint
#define PGS_PACKED_INT MPI_Aint
#define PGS_PACKED_LARGE MPI_Count

#define PGS_TYPE_sendbuf(width) const void *
#define PGS_TYPE_comparebuf(width) const void *
#define PGS_TYPE_recvbuf(width) void *
#define PGS_TYPE_baseptr(width) void *
#define PGS_TYPE_count(width) PGS_COUNT_##width
#define PGS_TYPE_sendcount(width) PGS_COUNT_##width
#define PGS_TYPE_recvcount(width) PGS_COUNT_##width
#define PGS_TYPE_target_count(width) PGS_COUNT_##width
#define PGS_TYPE_partition_count(width) MPI_Count
#define PGS_TYPE_position(width) PGS_COUNT_##width *
#define PGS_TYPE_packed_size(width) PGS_PACKED_##width
#define PGS_TYPE_packed_position(width) PGS_PACKED_##width *
#define PGS_TYPE_sendcounts(width) const PGS_COUNT_##width *
#define PGS_TYPE_recvcounts(width) const PGS_COUNT_##width *
#define PGS_TYPE_sdispls(width) const PGS_DISPL_##width *
#define PGS_TYPE_rdispls(width) const PGS_DISPL_##width *
#define PGS_TYPE_disp_unit(width) PGS_DISPL_##width
#define PGS_TYPE_soffsets(width) const MPI_Aint *
#define PGS_TYPE_roffsets(width) const MPI_Aint *
#define PGS_TYPE_size(width) MPI_Aint
#define PGS_TYPE_target_disp(width) MPI_Aint
#define PGS_TYPE_offset(width) MPI_Offset
#define PGS_TYPE_datatype(width) MPI_Datatype
#define PGS_TYPE_sendtype(width) MPI_Datatype
#define PGS_TYPE_recvtype(width) MPI_Datatype
#define PGS_TYPE_target_type(width) MPI_Datatype
#define PGS_TYPE_sendtypes(width) const MPI_Datatype *
#define PGS_TYPE_recvtypes(width) const MPI_Datatype *
#define PGS_TYPE_op(width) MPI_Op
#define PGS_TYPE_root(width) int
#define PGS_TYPE_dest(width) int
#define PGS_TYPE_source(width) int
#define PGS_TYPE_sendtag(width) int
#define PGS_TYPE_recvtag(width) int
#define PGS_TYPE_incount(width) int
#define PGS_TYPE_assertion(width) int
#define PGS_TYPE_kind(width) int
#define PGS_TYPE_key(width) int
#define PGS_TYPE_errorcode(width) int
#define PGS_TYPE_reorder(width) int
#define PGS_TYPE_outdegree(width) int
#define PGS_TYPE_flag(width) int *
#define PGS_TYPE_which(width) int *
#define PGS_TYPE_outcount(width) int *
#define PGS_TYPE_indices(width) int *
#define PGS_TYPE_dims(width) const int *
#define PGS_TYPE_periods(width) const int *
#define PGS_TYPE_degrees(width) const int *
#define PGS_TYPE_origins(width) const int *
#define PGS_TYPE_targets(width) const int *
#define PGS_TYPE_weights(width) const int *
#define PGS_TYPE_target_weights(width) const int *
#define PGS_TYPE_text(width) const char *
#define PGS_TYPE_comm(width) MPI_Comm
#define PGS_TYPE_peer_comm(width) MPI_Comm
#define PGS_TYPE_newcomm(width) MPI_Comm *
#define PGS_TYPE_session(width) MPI_Session
#define PGS_TYPE_group(width) MPI_Group
#define PGS_TYPE_info(width) MPI_Info
#define PGS_TYPE_win(width) MPI_Win
#define PGS_TYPE_newwin(width) MPI_Win *
#define PGS_TYPE_file(width) MPI_File
#define PGS_TYPE_newfile(width) MPI_File *
#define PGS_TYPE_handle(width) MPI_Request
#define PGS_TYPE_handles(width) const MPI_Request *
#define PGS_TYPE_request(width) MPI_Request *
#define PGS_TYPE_requests(width) MPI_Request *
#define PGS_TYPE_status(width) MPI_Status *
#define PGS_TYPE_statuses(width) MPI_Status *
#define PGS_TYPE_message(width) MPI_Message *

/* PGS_EACH(f, x, a, b) is f(x, a), f(x, b). */
#define PGS_EACH(f, x, ...) PGS_EACH_PICK(__VA_ARGS__, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1)(f, x, __VA_ARGS__)
#define PGS_EACH_PICK(a, b, c, d, e, f, g, h, i, j, k, l, m, n, count, ...) PGS_EACH_##count
#define PGS_EACH_1(f, x, a) f(x, a)
#define PGS_EACH_2(f, x, a, ...) f(x, a), PGS_EACH_1(f, x, __VA_ARGS__)
#define PGS_EACH_3(f, x, a, ...) f(x, a), PGS_EACH_2(f, x, __VA_ARGS__)
#define PGS_EACH_4(f, x, a, ...) f(x, a), PGS_EACH_3(f, x, __VA_ARGS__)
#define PGS_EACH_5(f, x, a, ...) f(x, a), PGS_EACH_4(f, x, __VA_ARGS__)
#define PGS_EACH_6(f, x, a, ...) f(x, a), PGS_EACH_5(f, x, __VA_ARGS__)
#define PGS_EACH_7(f, x, a, ...) f(x, a), PGS_EACH_6(f, x, __VA_ARGS__)
#define PGS_EACH_8(f, x, a, ...) f(x, a), PGS_EACH_7(f, x, __VA_ARGS__)
#define PGS_EACH_9(f, x, a, ...) f(x, a), PGS_EACH_8(f, x, __VA_ARGS__)
#define PGS_EACH_10(f, x, a, ...) f(x, a), PGS_EACH_9(f, x, __VA_ARGS__)
#define PGS_EACH_11(f, x, a, ...) f(x, a), PGS_EACH_10(f, x, __VA_ARGS__)
#define PGS_EACH_12(f, x, a, ...) f(x, a), PGS_EACH_11(f, x, __VA_ARGS__)
#define PGS_EACH_13(f, x, a, ...) f(x, a), PGS_EACH_12(f, x, __VA_ARGS__)
#define PGS_EACH_14(f, x, a, ...) f(x, a), PGS_EACH_13(f, x, __VA_ARGS__)
/* clang-format on */

/* A call's parameter list. */
#define PGS_PARAM(width, name) PGS_TYPE_##name(width) name
#define PGS_PARAMS(width, ...) PGS_EACH(PGS_PARAM, width, __VA_ARGS__)

#endif
