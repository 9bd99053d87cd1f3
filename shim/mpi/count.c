#include "shim/mpi/count.h"

#include "core/report/comms.h"
#include "shim/mpi/describe.h"
#include "shim/mpi/typed_blocks.h"

const char *pgs_mpi_usual_reason(enum pgs_mpi_family family, MPI_Comm valid_comm)
{
    const char *reason = NULL;
    if (pgs_settings.disable)
        return "PGSHIM_DISABLE";
    if (pgs_mpi_is_about_messages(family) && valid_comm != MPI_COMM_NULL &&
        (reason = pgs_comm_why_not_carried(valid_comm)))
        return reason;
    if (family == PGS_MPI_COLLECTIVE)
        return "no algorithm for this collective";
    if (family == PGS_MPI_ICOLLECTIVE || family == PGS_MPI_COLLECTIVE_INIT)
        return "nonblocking";
    return family < PGS_MPI_WAIT ? "point-to-point" : "always the host's";
}

static size_t bytes_of(int64_t count, MPI_Datatype datatype)
{
    MPI_Count size = pgs_predefined((uintptr_t)datatype)->size;
    if (count > 0 && size == 0 && pgs_datatype_is_usable(datatype))
        PMPI(Type_size_x)(datatype, &size);
    return count > 0 && size > 0 ? (size_t)count * (size_t)size : 0;
}

/* Of a collective on an intracommunicator that the host has accepted. Returns its bytes. */
static size_t count_collective(const struct pgs_mpi_call *call, enum pgs_coll coll)
{
    int rank = 0;
    int size = 0;
    struct pgs_op op;
    struct pgs_error error = {0};
    PMPI(Comm_rank)(call->comm, &rank);
    PMPI(Comm_size)(call->comm, &size);
    bool valid = pgs_mpi_describe(call, coll, call->entry->large, rank, size, &op, &error) !=
                 PGS_MPI_INVALID;
    size_t bytes = valid ? pgs_op_largest_block(&op) : 0;
    if (valid && pgs_report_wants_blocks(coll) && call->entry->family != PGS_MPI_COLLECTIVE_INIT)
        pgs_report_blocks(call->comm, rank, &op.send);
    pgs_mpi_release_typed(&op.send, &op.recv, NULL);
    return bytes;
}

/* `types` is NULL unless it is a `w` form. */
static size_t largest_block(struct pgs_mpi_side side, const MPI_Datatype *types, int blocks,
                            bool large)
{
    if (!side.counts)
        return blocks > 0 ? bytes_of(side.count, side.datatype) : 0;
    size_t largest = 0;
    for (int block = 0; block < blocks; block++)
        largest =
            pgs_max(largest, bytes_of(pgs_ints_at((struct pgs_ints){side.counts, large}, block),
                                      types ? types[block] : side.datatype));
    return largest;
}

/* As pgs_op_largest_block. The arguments that do not matter on this rank may hold anything. */
static size_t bytes_of_collective(const struct pgs_mpi_call *call)
{
    const enum pgs_coll coll = pgs_mpi_likeness_of(call->entry->shape);
    const bool among_neighbors = call->entry->shape >= PGS_NEIGHBOR_ALLGATHER;
    struct pgs_degrees peers = {.sources = 1, .destinations = 1};
    int is_inter = 0;
    if (among_neighbors) {
        peers = pgs_degrees_of(call->comm);
    } else if (pgs_coll_is_ragged(coll) || pgs_report_wants_blocks(coll)) {
        if (PMPI(Comm_test_inter)(call->comm, &is_inter) == MPI_SUCCESS && !is_inter)
            return count_collective(call, coll);
        (coll == PGS_REDUCE_SCATTER ? PMPI(Comm_size) : PMPI(Comm_remote_size))(call->comm,
                                                                                &peers.sources);
        peers.destinations = peers.sources;
    }
    if (call->root == MPI_PROC_NULL)
        return 0;
    const bool sends = pgs_coll_fans_out(coll)
                           ? call->root == MPI_ROOT || call->recvbuf == MPI_IN_PLACE
                           : call->root != MPI_ROOT && call->sendbuf != MPI_IN_PLACE;
    const bool large = call->entry->large;
    size_t bytes = 0;
    if (sends)
        bytes = largest_block(pgs_mpi_send_side(call, coll), call->sendtypes, peers.destinations,
                              large);
    if (!sends || (!pgs_coll_is_rooted(coll) && !pgs_coll_reduces(coll)))
        bytes = pgs_max(bytes, largest_block(pgs_mpi_recv_side(call, coll), call->recvtypes,
                                             peers.sources, large));
    return bytes;
}

static size_t bytes_to_report(const struct pgs_mpi_call *call)
{
    const enum pgs_mpi_family family = call->entry->family;
    if (family <= PGS_MPI_COLLECTIVE_INIT)
        return bytes_of_collective(call);
    if (call->count > 0)
        return bytes_of(call->count, call->datatype);
    if (family == PGS_MPI_RMA && call->datatype)
        return bytes_of(1, call->datatype);
    const bool sends = pgs_mpi_names_dest(family) ? call->entry->shape != PGS_REPLACE
                                                  : call->sendbuf && call->sendbuf != MPI_IN_PLACE;
    return sends ? bytes_of(call->sendcount, call->sendtype)
                 : bytes_of(call->recvcount, call->recvtype);
}

/* ---- Persistent requests ---- */

#define PERSISTENT_BITS 14
#define PLACES_TRIED 16

/* Where each start of a request sends its data. A handle keeps its place when it is used again. */
static struct persistent {
    _Atomic uintptr_t handle;
    int world_rank; /* -1 unless it is a send */
    size_t bytes;
} persistent[1 << PERSISTENT_BITS];

static struct persistent *find_persistent(MPI_Request request, bool may_add)
{
    const uintptr_t handle = (uintptr_t)request;
    for (size_t tries = 0; tries < PLACES_TRIED; tries++) {
        struct persistent *place = &persistent[(pgs_handle_hash(handle, PERSISTENT_BITS) + tries) %
                                               PGS_COUNT_OF(persistent)];
        uintptr_t found = place->handle;
        if (!found && !may_add)
            return NULL;
        if (found == handle ||
            (!found && atomic_compare_exchange_strong(&place->handle, &found, handle)))
            return place;
    }
    return NULL;
}

static void note_persistent(const struct pgs_mpi_call *call, size_t bytes)
{
    const bool sends = call->entry->family == PGS_MPI_SEND_INIT;
    struct persistent *place = find_persistent(*call->request, sends);
    if (!place)
        return;
    place->world_rank = sends ? pgs_report_comm_peer(call->comm, call->dest) : -1;
    place->bytes = bytes;
}

static void count_starts(const MPI_Request *requests, int count)
{
    for (int i = 0; requests && i < count; i++) {
        const struct persistent *place = find_persistent(requests[i], false);
        if (place)
            pgs_report_sent(place->world_rank, place->bytes);
    }
}

/* ---- Peers ---- */

/* Only a get has no `sendtype` and no `datatype`, and a window's call that moves nothing has none.
 */
static void count_access(const struct pgs_mpi_call *call, struct pgs_event *event)
{
    const bool writes = call->sendtype || call->datatype;
    const bool reads = call->recvtype || call->datatype;
    if (!writes && !reads)
        return;
    const int target = pgs_report_window_peer(call->win, call->dest);
    event->has_to = true;
    event->to = (struct pgs_address){call->dest, PGS_NO_TAG};
    if (writes && event->bytes > 0 && call->op != MPI_NO_OP)
        pgs_report_sent(target, event->bytes);
    if (reads && event->bytes > 0)
        pgs_report_fetched(target, event->bytes);
}

static void count_peers(const struct pgs_mpi_call *call, struct pgs_event *event)
{
    const enum pgs_mpi_family family = call->entry->family;
    event->has_to = pgs_mpi_names_dest(family);
    event->has_from = pgs_mpi_names_source(family);
    event->sent = event->has_to && family != PGS_MPI_SEND_INIT;
    event->to = (struct pgs_address){call->dest, call->sendtag};
    event->from = (struct pgs_address){call->source, call->recvtag};
    if (pgs_mpi_finds_source(family) && call->status && call->status != MPI_STATUS_IGNORE) {
        event->has_from = true;
        event->from = (struct pgs_address){call->status->MPI_SOURCE, call->status->MPI_TAG};
    }

    if (family == PGS_MPI_RMA)
        count_access(call, event);
    else if (family == PGS_MPI_WINDOW)
        pgs_report_forget_comms();
    else if (family == PGS_MPI_START)
        count_starts(call->request ? call->request : call->requests,
                     call->request ? 1 : call->incount);
    else if (call->request && (pgs_mpi_is_persistent(family) || family == PGS_MPI_PARTITIONED ||
                               family == PGS_MPI_COLLECTIVE_INIT))
        note_persistent(call, event->bytes);
}

void pgs_mpi_count(const struct pgs_mpi_call *call, struct pgs_event *event, int code)
{
    MPI_Errhandler muted = pgs_report_mute();
    event->comm = code == MPI_SUCCESS && call->comm ? call->comm : MPI_COMM_NULL;
    if (code == MPI_SUCCESS) {
        event->bytes = bytes_to_report(call);
        count_peers(call, event);
    }
    if (!event->detail || pgs_settings.disable)
        event->detail = pgs_mpi_usual_reason(call->entry->family, event->comm);
    pgs_report_unmute(muted);
    pgs_report_event(event);
}
