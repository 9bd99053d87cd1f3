#include "core/host/quirks.h"

#include "core/host/host.h"

/* A host that pgshim does not know, such as Cray's, is likely built on some version of MPICH. */
#define ON_MPICH (1U << PGS_HOST_MPICH | 1U << PGS_HOST_OTHER)
#define ON_OPEN_MPI (1U << PGS_HOST_OPEN_MPI)
#define ON_INTEL (1U << PGS_HOST_INTEL)
#define ANY_HOST (~0U)

/* A row errs towards too many hosts and versions, since a needless detour only costs time. */
/* clang-format off */
const struct pgs_quirk_row pgs_quirks[PGS_QUIRKS] = {
    [PGS_QUIRK_UNSIGNED_MAX] = {ANY_HOST, 0, 0,
        "MPI_MIN and MPI_MAX may compare unsigned types as signed",
        "shim/mpi/host.c:min_and_max_of_unsigned_types"},
    [PGS_QUIRK_OFFSET_MAX] = {ON_OPEN_MPI, 0, 0,
        "MPI_MIN and MPI_MAX compare MPI_OFFSET as unsigned",
        "shim/mpi/host.c:min_and_max_of_offsets"},
    [PGS_QUIRK_NARROW_SUM] = {ON_OPEN_MPI, 0, 0,
        "sums of 8-bit and 16-bit integers saturate",
        "shim/mpi/host.c:sums_of_narrow_integers"},
    [PGS_QUIRK_IN_PLACE_REDUCE] = {ON_MPICH, 0, 4,
        "an in-place MPI_Reduce of over 2 KiB crashes unless the root is 0",
        "shim/mpi/host.c:reduce_in_place_at_another_root"},
    [PGS_QUIRK_IN_PLACE_REDUCE_SCATTER] = {ON_MPICH, 0, 4,
        "a long ragged in-place MPI_Reduce_scatter can abort",
        "shim/mpi/host.c:ragged_reduce_scatter_in_place"},
    [PGS_QUIRK_USER_REDUCE_SCATTER] = {ON_MPICH | ON_INTEL, 0, 0,
        "a reduce_scatter whose op does not commute is wrong on a datatype with holes",
        "shim/mpi/operands.c:a_user_op_on_every_shape"},
    [PGS_QUIRK_REDUCE_OF_PAIRS] = {ON_INTEL, 0, 0,
        "MPI_Reduce of pairs with holes, such as MPI_DOUBLE_INT, is wrong or crashes",
        "shim/mpi/operands.c:every_pair"},
    [PGS_QUIRK_ONE_RANK_ALLGATHERV] = {ON_MPICH, 0, 4,
        "MPI_Allgatherv on one rank ignores the displacement",
        "shim/mpi/host.c:displacements_on_one_rank"},
    [PGS_QUIRK_ONE_RANK_ALLTOALLW] = {ON_OPEN_MPI, 0, 0,
        "MPI_Alltoallw on one rank takes the displacements for elements",
        "shim/mpi/host.c:displacements_on_one_rank"},
    [PGS_QUIRK_LONG_MIXED_ALLGATHERV] = {ON_MPICH, 0, 0,
        "a long MPI_Allgatherv is truncated if the ranks' datatypes differ",
        "shim/mpi/host.c:allgatherv_of_mixed_types"},
    [PGS_QUIRK_MIXED_ALLGATHERV] = {ON_OPEN_MPI, 0, 0,
        "MPI_Allgatherv on three or more ranks hangs if their datatypes differ in size",
        "shim/mpi/host.c:allgatherv_of_mixed_types"},
    [PGS_QUIRK_TEST_RAISES_ON_WORLD] = {~ON_OPEN_MPI, 0, 0,
        "MPI_Test gives the error of a receive that is not persistent to MPI_COMM_WORLD's handler",
        "shim/pg/transfers.c:truncation"},
    [PGS_QUIRK_LONE_PERSISTENT_STAYS] = {~(ON_OPEN_MPI | ON_INTEL), 0, 0,
        "on a communicator of one rank, a persistent receive cannot be cancelled",
        "shim/pg/transfers.c:cancelling"},
    [PGS_QUIRK_LONE_SEND_STAYS_LISTED] = {~(ON_OPEN_MPI | ON_INTEL), 0, 0,
        "freeing an unmatched send on a communicator of one rank loses later sends on all such",
        "shim/pg/groups.c:a_stray_send_to_oneself_harms_no_other_group"},
    [PGS_QUIRK_WILDCARD_IS_LOST] = {ON_MPICH, 401, 0,
        "over UCX, a receive from any source never ends if a short message has come before it",
        "shim/pg/transfers.c:any_source"},
    [PGS_QUIRK_TRUNCATION_OVERRUNS] = {ON_OPEN_MPI, 0, 0,
        "a long message that is truncated is written past the end of its buffer",
        "shim/pg/lifecycle.c:many_groups"},
    [PGS_QUIRK_TESTALL_NEEDS_STATUSES] = {~ON_OPEN_MPI, 0, 0,
        "without statuses, MPI_Testall may abort if only an earlier batch of 64 has a collective",
        "shim/mpi/nonblocking.c:many_are_tested_with_one_of_the_hosts"},
    [PGS_QUIRK_AWAITED_LOOKS_DONE] = {ON_OPEN_MPI, 0, 0,
        "during MPI_Waitall, MPI_Request_get_status calls all of its requests complete",
        "shim/faults/stuck.c:wait_all"},
    [PGS_QUIRK_HANDLED_ERROR_IS_SUCCESS] = {ON_MPICH, 401, 0,
        "a call that fails returns MPI_SUCCESS once the program's own handler has run",
        "shim/faults/completion.c:calls_that_fail"},
    [PGS_QUIRK_EQUAL_BUFFERS_MEAN_IN_PLACE] = {ON_OPEN_MPI, 0, 0,
        "MPI_Ialltoallw takes two equal addresses, even null ones, for MPI_IN_PLACE",
        "shim/pg/movements.c:add_movement_tests"},
    [PGS_QUIRK_UNCOMMITTED_TYPES_PASS] = {ON_OPEN_MPI, 0, 0,
        "gathers and scatters receive into an uncommitted datatype, and MPI_Scatter sends from one",
        "shim/mpi/tolerated.c:an_uncommitted_type_on_one_rank"},
    [PGS_QUIRK_ADDED_CODES_LOSE_TEXT] = {ON_MPICH, 0, 0,
        "an error code that is added to a predefined class gets another code's text",
        "shim/faults/mismatch.c:different_collectives"},
    [PGS_QUIRK_CODES_ARE_CLASSES] = {ON_OPEN_MPI, 0, 0,
        "an error code is its class, so programs compare it with MPI_ERR_TRUNCATE",
        "algos/messages/truncation.c:an_error_outlives_its_communicator"},
    [PGS_QUIRK_STATUSES_TELL_SUCCESS] = {ON_OPEN_MPI, 0, 0,
        "every call with an array of statuses sets their MPI_ERROR, even if it succeeds",
        "algos/messages/completion.c:statuses_tell_success_where_the_hosts_do"},
    [PGS_QUIRK_SENDS_FILL_STATUSES] = {ON_OPEN_MPI, 0, 0,
        "the status of a send that did not end at once has the sender's rank, the tag and the count",
        "algos/messages/completion.c:the_status_of_a_send_is_the_hosts"},
    [PGS_QUIRK_USER_OPS_STAY_WHOLE] = {ON_MPICH, 0, 4,
        "even in a long MPI_Allreduce, a user op that commutes gets the whole vector",
        "shim/mpi/operands.c:a_vector_is_cut_only_where_the_host_cuts_it"},
    [PGS_QUIRK_USER_OPS_ARE_CUT_LATE] = {ON_MPICH, 0, 0,
        "in an MPI_Allreduce of up to 256 KiB, a user op that commutes gets the whole vector",
        "shim/mpi/operands.c:a_vector_is_cut_only_where_the_host_cuts_it"},
    [PGS_QUIRK_PUTS_ARE_DIRECT] = {ON_OPEN_MPI, 0, 0,
        "within a node, one-sided calls take effect without their target's help",
        "shim/mpi/arrivals.c:puts_have_arrived_without_a_flush"},
    [PGS_QUIRK_IDUP_RACES] = {ON_OPEN_MPI, 0, 0,
        "a pending MPI_Comm_idup mixes with the parent's next nonblocking collective or new communicator",
        "shim/mpi/communicators.c:other_calls_end_a_pending_idup"},
    [PGS_QUIRK_DISCONNECT_WAITS] = {ON_MPICH | ON_INTEL, 403, 0,
        "MPI_Comm_disconnect waits for the messages of freed requests, however long that takes",
        "algos/messages/lifetime.c:disconnecting_completes_freed_requests"},
    [PGS_QUIRK_CREATE_GROUP_NEEDS_GROUP] = {ON_MPICH, 0, 4,
        "MPI_Comm_create_group crashes on a communicator that was never asked for its group",
        "shim/pg/lifecycle.c:pg_owns_mpi"},
    [PGS_QUIRK_NO_DEVICE_IREDUCE] = {ON_OPEN_MPI, 0, 0,
        "nonblocking reductions take no device buffers, even where other calls do",
        "gpu/unrouted.c:MPI_Iallreduce"},
    [PGS_QUIRK_CUDA_QUERY_IS_CONSTANT] = {ON_OPEN_MPI, 0, 4,
        "MPIX_Query_cuda_support says yes even where opal_cuda_support has switched it off",
        "gpu/staged.sh:libopen-pal-standin"},
};
/* clang-format on */

bool pgs_host_has(enum pgs_quirk quirk)
{
    const struct pgs_quirk_row *row = &pgs_quirks[quirk];
    const bool is_new_enough = pgs_host.family == PGS_HOST_OTHER ||
                               100 * pgs_host.major + pgs_host.minor >= row->first_release;
    return row->hosts >> pgs_host.family & 1 && is_new_enough &&
           (row->last_major == 0 || pgs_host.major <= row->last_major);
}
