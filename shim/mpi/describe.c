/* The entry points of the collectives that the router may take: each checks its arguments and fills
 * a descriptor. All of that is inlined, so that each compiles to the few tests and stores that its
 * own collective needs. */
#include "shim/mpi/describe.h"

#include <limits.h>

#include "core/host/quirks.h"
#include "shim/mpi/alias.h"
#include "shim/mpi/collective.h"
#include "shim/mpi/typed_blocks.h"
#include "shim/route/submit.h"
#include "shim/teams/comms.h"

/* Other files call these as ordinary functions. */
#define INLINED_HERE inline __attribute__((always_inline))

/* Linux maps nothing below this. */
#define LOWEST_ADDRESS 4096

static bool is_moved(const struct pgs_buffer *buffer, int block, const int *neighbors)
{
    return pgs_block_count(buffer, block) > 0 && !(neighbors && neighbors[block] == MPI_PROC_NULL);
}

static bool describe_datatype(MPI_Datatype datatype, bool lenient, struct pgs_type *type,
                              struct pgs_error *error)
{
    return pgs_type_check_and_describe(datatype, type, error) ||
           (lenient && pgs_host_has(PGS_QUIRK_UNCOMMITTED_TYPES_PASS) && !error->code && datatype &&
            datatype != MPI_DATATYPE_NULL && pgs_type_describe(datatype, type, error));
}

/* Whether a buffer at MPI_BOTTOM has addresses in its type or in its displacements. */
static bool holds_addresses(const struct pgs_buffer *buffer, MPI_Datatype datatype,
                            const int *neighbors)
{
    if (buffer->type.size == 0 ||
        (buffer->type.layout && !pgs_predefined((uintptr_t)datatype)->handle))
        return true;
    if (!buffer->displs.values)
        return false;
    for (int block = 0; block < buffer->blocks; block++)
        if (is_moved(buffer, block, neighbors) &&
            (intptr_t)pgs_block_start(buffer, block) < LOWEST_ADDRESS)
            return false;
    return true;
}

bool pgs_mpi_describe_type(MPI_Datatype datatype, bool lenient, const int *neighbors,
                           struct pgs_buffer *buffer, struct pgs_error *error)
{
    bool has_data = false;
    for (int block = 0; block < buffer->blocks && !has_data; block++)
        has_data = is_moved(buffer, block, neighbors);
    /* Without data, hosts differ in what they still check, so anything goes. */
    buffer->type = (struct pgs_type){0};
    return !has_data || (buffer->base != MPI_IN_PLACE &&
                         describe_datatype(datatype, lenient, &buffer->type, error) &&
                         (buffer->base || holds_addresses(buffer, datatype, neighbors)));
}

enum pgs_coll pgs_mpi_likeness_of(int shape)
{
    switch (shape) {
    case PGS_NEIGHBOR_ALLGATHER:
        return PGS_ALLGATHER;
    case PGS_NEIGHBOR_ALLGATHERV:
        return PGS_ALLGATHERV;
    case PGS_NEIGHBOR_ALLTOALL:
        return PGS_ALLTOALL;
    case PGS_NEIGHBOR_ALLTOALLV:
        return PGS_ALLTOALLV;
    case PGS_NEIGHBOR_ALLTOALLW:
        return PGS_ALLTOALLW;
    default:
        return (enum pgs_coll)shape;
    }
}

INLINED_HERE struct pgs_mpi_side pgs_mpi_send_side(const struct pgs_mpi_call *call,
                                                   enum pgs_coll coll)
{
    if (coll == PGS_BCAST)
        return (struct pgs_mpi_side){call->recvbuf, call->count, .datatype = call->datatype};
    if (pgs_coll_reduces(coll))
        return (struct pgs_mpi_side){call->sendbuf == MPI_IN_PLACE ? call->recvbuf : call->sendbuf,
                                     call->count, call->recvcounts, .datatype = call->datatype,
                                     .ragged = coll == PGS_REDUCE_SCATTER};
    bool ragged = coll == PGS_SCATTERV || coll == PGS_ALLTOALLV;
    return (struct pgs_mpi_side){
        call->sendbuf,  call->sendcount, call->sendcounts, call->sdispls,
        call->sendtype, ragged,          ragged,           .lenient = coll == PGS_SCATTER};
}

INLINED_HERE struct pgs_mpi_side pgs_mpi_recv_side(const struct pgs_mpi_call *call,
                                                   enum pgs_coll coll)
{
    if (coll == PGS_BCAST || pgs_coll_reduces(coll))
        return (struct pgs_mpi_side){call->recvbuf, call->count, .datatype = call->datatype};
    bool ragged = pgs_coll_is_ragged(coll) && coll != PGS_SCATTERV;
    return (struct pgs_mpi_side){
        call->recvbuf,    call->recvcount,
        call->recvcounts, call->rdispls,
        call->recvtype,   ragged,
        ragged,           .lenient = !pgs_coll_is_personalized(coll) || pgs_coll_fans_out(coll)};
}

PGS_INLINE bool describe_buffers(const struct pgs_mpi_call *call, enum pgs_coll coll, bool large,
                                 int rank, int size, struct pgs_op *op, struct pgs_error *error)
{
    const bool is_root = rank == (coll == PGS_EXSCAN ? 0 : call->root);
    const bool moves = coll != PGS_BCAST && !pgs_coll_reduces(coll);
    const bool scatters = moves && pgs_coll_fans_out(coll);
    const int sends = pgs_send_blocks(coll, is_root, size);
    const int receives = pgs_recv_blocks(coll, is_root, size);
    op->in_place = sends && receives && (scatters ? call->recvbuf : call->sendbuf) == MPI_IN_PLACE;

    struct pgs_mpi_side send = pgs_mpi_send_side(call, coll);
    struct pgs_mpi_side recv = pgs_mpi_recv_side(call, coll);
    if (coll == PGS_REDUCE && !is_root)
        send.base = call->sendbuf;
    if (sends && !(op->in_place && moves && !scatters) &&
        !pgs_mpi_describe_side(send, sends, large, &op->send, error))
        return false;
    if (coll == PGS_REDUCE_SCATTER)
        recv.count = (int64_t)pgs_block_count(&op->send, rank);
    if (sends && receives && !moves && recv.base && recv.base != MPI_IN_PLACE)
        op->recv = pgs_single_block((char *)recv.base, (size_t)recv.count, &op->send.type);
    else if (receives && !(op->in_place && scatters) &&
             !pgs_mpi_describe_side(recv, receives, large, &op->recv, error))
        return false;

    if (op->in_place && scatters)
        op->recv = pgs_block_as_buffer(&op->send, rank);
    else if (op->in_place && moves)
        op->send = pgs_coll_is_personalized(coll) ? op->recv : pgs_block_as_buffer(&op->recv, rank);
    return true;
}

/* Where this rank's input and output begin, for comparing them. */
PGS_INLINE char *own_start(const struct pgs_buffer *buffer, enum pgs_coll coll, int rank)
{
    bool has_own = buffer->blocks > 1 && !pgs_coll_reduces(coll);
    return pgs_block_start(buffer, has_own ? rank : 0);
}

/* Cheaper than zeroing all of it. */
PGS_INLINE void leave_unused(struct pgs_buffer *buffer)
{
    buffer->blocks = 0;
    buffer->count = 0;
    buffer->type = (struct pgs_type){0};
    buffer->counts.values = NULL;
}

static enum pgs_mpi_verdict describe_alltoallw(const struct pgs_mpi_call *call, int rank, int size,
                                               struct pgs_mpi_room *room, struct pgs_op *op,
                                               struct pgs_error *error)
{
    if (!pgs_mpi_describe_typed(call, size, size, NULL, room, &op->send, &op->recv, error))
        return PGS_MPI_INVALID;
    op->in_place = call->sendbuf == MPI_IN_PLACE;
    if (op->in_place || pgs_block_start(&op->send, rank) != pgs_block_start(&op->recv, rank) ||
        op->send.types[rank].layout != op->recv.types[rank].layout)
        return PGS_MPI_VALID;
    op->in_place = true;
    return PGS_MPI_ALIASED;
}

PGS_INLINE enum pgs_mpi_verdict describe(const struct pgs_mpi_call *call, enum pgs_coll coll,
                                         bool large, int rank, int size, struct pgs_mpi_room *room,
                                         struct pgs_op *op, struct pgs_error *error)
{
    const bool rooted = pgs_coll_is_rooted(coll);
    op->coll = coll;
    op->root = rooted ? call->root : PGS_NO_ROOT;
    op->reduction = (struct pgs_reduction){0};
    op->bytes = 0;
    op->in_place = false;
    leave_unused(&op->send);
    leave_unused(&op->recv);
    if (coll == PGS_BARRIER)
        return PGS_MPI_VALID;
    if (coll == PGS_ALLTOALLW)
        return describe_alltoallw(call, rank, size, room, op, error);
    if ((rooted && (call->root < 0 || call->root >= size)) ||
        !describe_buffers(call, coll, large, rank, size, op, error))
        return PGS_MPI_INVALID;
    op->bytes = pgs_op_agreed_bytes(op, coll);

    /* Rank 0 gets no result, but a host that refuses the others' buffers refuses its own too. */
    if (coll == PGS_EXSCAN && rank == 0 && call->sendbuf == call->recvbuf)
        return PGS_MPI_ALIASED;
    if (op->in_place || op->send.blocks == 0 || op->recv.blocks == 0)
        return PGS_MPI_VALID;
    if (!pgs_coll_is_ragged(coll) && pgs_block_bytes(&op->recv, 0) != op->bytes)
        return PGS_MPI_UNEVEN;
    if (PGS_LIKELY(own_start(&op->send, coll, rank) != own_start(&op->recv, coll, rank)) ||
        op->send.type.layout != op->recv.type.layout)
        return PGS_MPI_VALID;
    op->in_place = true;
    return PGS_MPI_ALIASED;
}

/* The usual collectives get a copy each, without the tests that do not concern them. */
enum pgs_mpi_verdict pgs_mpi_describe(const struct pgs_mpi_call *call, enum pgs_coll coll,
                                      bool large, int rank, int size, struct pgs_op *op,
                                      struct pgs_error *error)
{
    switch (coll) {
    case PGS_BCAST:
        return describe(call, PGS_BCAST, large, rank, size, NULL, op, error);
    case PGS_ALLREDUCE:
        return describe(call, PGS_ALLREDUCE, large, rank, size, NULL, op, error);
    case PGS_ALLTOALL:
        return describe(call, PGS_ALLTOALL, large, rank, size, NULL, op, error);
    default:
        return describe(call, coll, large, rank, size, NULL, op, error);
    }
}

/* False if only the host can reduce that. Which function and datatype a user op comes with is each
 * rank's own affair. */
PGS_INLINE bool find_reduction(const struct pgs_mpi_call *call, struct pgs_reduction *reduction)
{
    if (PGS_LIKELY(pgs_predefined_reduction(call->datatype, call->op, reduction)))
        return true;
    *reduction = (struct pgs_reduction){PGS_ELEM_NONE, PGS_USER};
    return pgs_is_user_op(call->op);
}

/* If its user op commutes. */
static bool host_cuts_allreduce(size_t bytes)
{
    return bytes > 32 * PGS_KIB && !pgs_host_has(PGS_QUIRK_USER_OPS_STAY_WHOLE) &&
           (bytes > 256 * PGS_KIB || !pgs_host_has(PGS_QUIRK_USER_OPS_ARE_CUT_LATE));
}

/* MPI lets a reduction call a user op on parts of the vector. But the hosts seldom do, and programs
 * rely on that: they merge lists, or send structs as bytes. So the vector, or a rank's block of
 * it in a reduce_scatter, is one operand, unless the host would cut it too. */
static size_t operand_width(const struct pgs_op *op, MPI_Op user_op, int size)
{
    const size_t count = pgs_coll_is_personalized(op->coll) ? op->recv.count : op->send.count;
    int commutes = 0;
    if (count == 0 || count > INT_MAX || !pgs_has_room_for_inputs(op, size))
        return 1;
    if (op->coll == PGS_ALLREDUCE && host_cuts_allreduce(op->bytes))
        PMPI(Op_commutative)(user_op, &commutes);
    return commutes ? 1 : count;
}

PGS_INLINE void set_reduction(struct pgs_op *op, const struct pgs_mpi_call *call,
                              struct pgs_reduction reduction, int size)
{
    op->reduction = reduction;
    if (PGS_UNLIKELY(reduction.op == PGS_USER))
        op->user = (struct pgs_user_op){
            .width = operand_width(op, call->op, size), .op = call->op, .datatype = call->datatype};
}

/* Takes any call. */
static int describe_and_run(struct pgs_mpi_call *call)
{
    const struct pgs_mpi_entry *entry = call->entry;
    const enum pgs_coll coll = (enum pgs_coll)entry->shape;
    struct pgs_reduction reduction = {0};
    if (pgs_coll_reduces(coll) && !find_reduction(call, &reduction))
        return pgs_mpi_pass(call, "no kernel for the op and type");

    struct pgs_request request;
    struct pgs_error *error = &request.task.error;
    struct pgs_team *team = NULL;
    const char *reason = NULL;
    if (!pgs_comm_team(call->comm, &team, &reason, error))
        return pgs_mpi_raise(entry->name, call->comm, error);
    if (!team)
        return pgs_mpi_pass(call, reason);

    pgs_request_init(&request, team, PGS_COLLECTIVE, entry->name);
    struct pgs_mpi_room room;
    enum pgs_mpi_verdict verdict =
        describe(call, coll, entry->large, team->rank, team->facts.size, &room, &request.op, error);
    set_reduction(&request.op, call, reduction, team->facts.size);
    int code;
    if (error->code != PGS_OK)
        code = pgs_mpi_raise(entry->name, call->comm, error);
    else if (verdict == PGS_MPI_INVALID ||
             (verdict == PGS_MPI_ALIASED &&
              pgs_mpi_host_refuses_alias(call, &request.op, team->rank)))
        code = pgs_mpi_pass(call, pgs_mpi_invalid_arguments);
    else
        code = pgs_mpi_route_and_run(call, &request, verdict == PGS_MPI_UNEVEN);
    if (coll == PGS_ALLTOALLW)
        pgs_mpi_release_typed(&request.op.send, &request.op.recv, &room);
    return code;
}

/* Setting the communicator up is part of the call's time. */
static int enter(struct pgs_mpi_call *call)
{
    if (!pgs_reporting)
        return describe_and_run(call);
    pgs_report_arrive(call->entry->name);
    const int code = describe_and_run(call);
    pgs_report_leave();
    return code;
}

enum shortcut {
    RAN,
    FOR_HOST, /* and nothing else is to be done about it */
    NO_SHORTCUT
};

/* The two common cases: a valid call like the last one on its communicator, and a reduction without
 * a kernel. Here `call` never reaches memory, since all that reads it is inline. */
PGS_INLINE enum shortcut take_shortcut(const struct pgs_mpi_call *call, int *code)
{
    const enum pgs_coll coll = (enum pgs_coll)call->entry->shape;
    struct pgs_reduction reduction = {0};
    if (pgs_coll_reduces(coll) && !find_reduction(call, &reduction))
        return pgs_mpi_needs_care() ? NO_SHORTCUT : FOR_HOST;
    struct pgs_team *team = pgs_comm_cached_team(call->comm);
    if (!team || !team->choices)
        return NO_SHORTCUT;

    struct pgs_request request;
    pgs_request_init(&request, team, PGS_COLLECTIVE, call->entry->name);
    struct pgs_mpi_room room;
    bool valid = describe(call, coll, call->entry->large, team->rank, team->facts.size, &room,
                          &request.op, &request.task.error) == PGS_MPI_VALID;
    set_reduction(&request.op, call, reduction, team->facts.size);
    bool as_before = valid && pgs_assign_as_before(&request.task);
    if (PGS_LIKELY(as_before))
        *code = pgs_mpi_run(&request, call->entry->name);
    if (coll == PGS_ALLTOALLW)
        pgs_mpi_release_typed(&request.op.send, &request.op.recv, &room);
    return as_before ? RAN : NO_SHORTCUT;
}

#define ROUTED(Symbol, Name, width, shape, ...)                                         \
    PGS_ENTRY(Symbol, Name, width, COLLECTIVE, shape, __VA_ARGS__)                      \
    PGS_INTERPOSE(MPI_##Symbol)(PGS_PARAMS(width, __VA_ARGS__))                         \
    {                                                                                   \
        int code = MPI_SUCCESS;                                                         \
        enum shortcut taken = take_shortcut(PGS_THIS_CALL(Symbol, __VA_ARGS__), &code); \
        if (PGS_LIKELY(taken == RAN))                                                   \
            return code;                                                                \
        if (taken == FOR_HOST)                                                          \
            return NEXT(Symbol)(__VA_ARGS__);                                           \
        return enter(PGS_THIS_CALL(Symbol, __VA_ARGS__));                               \
    }

#define PGS_ROUTED(Name, name, ...) ROUTED(Name, Name, INT, __VA_ARGS__)
#if MPI_VERSION >= 4
#define PGS_ROUTED_C(Name, name, ...) \
    ROUTED(Name, Name, INT, __VA_ARGS__) ROUTED(Name##_c, Name, LARGE, __VA_ARGS__)
#else
#define PGS_ROUTED_C PGS_ROUTED
#endif

#include "shim/mpi/calls.def"
