/* In round k a rank sends to rank + k and receives from rank - k, chunk by chunk through a ring of
 * slots in each direction, so that copying out, the host's messages and copying in all overlap.
 * Both sides go through the rounds in the same order, so no rank waits for a later one.
 *
 * A rank whose device fails goes on with empty messages, and its peers fail instead of hanging.
 *
 * Cost: a rank's bytes over the slowest of the three stages, plus one chunk through the others. */
#include "gpu/exchange.h"

#include <stdlib.h>

#include "core/host/job.h"
#include "core/settings/settings.h"
#include "gpu/pool.h"
#include "gpu/team.h"

#define SLOTS 4
#define DEFAULT_CHUNK (512 * PGS_KIB)

struct chunk {
    int peer;
    size_t offset, bytes;
    MPI_Request request;
};

/* Chunks are begun, then handed from the first stage to the second, then ended. */
struct ring {
    const struct pgs_buffer *buffer;
    int direction; /* 1 for sending, -1 for receiving */
    int round;     /* with `offset`, where the next chunk starts */
    size_t offset;
    size_t begun, handed, ended;
    struct chunk chunks[SLOTS];
    char *slots;
};

struct pgs_exchange {
    struct ring out, in;
    size_t chunk_bytes;
    struct pgs_lease lease; /* still taken between calls only if the host may use it */
    int failed_peer;
};

static struct pgs_exchange *exchange_of(const struct pgs_task *task)
{
    return task->team->gpu->exchange;
}

static char *slot_of(const struct pgs_task *task, const struct ring *ring, size_t number)
{
    return ring->slots + number % SLOTS * exchange_of(task)->chunk_bytes;
}

/* Describes the next chunk; NULL when the ring is full or all are begun. */
static struct chunk *next_chunk(const struct pgs_task *task, struct ring *ring)
{
    int size = task->team->facts.size;
    for (; ring->round < size && ring->begun - ring->ended < SLOTS;
         ring->round++, ring->offset = 0) {
        int peer = (task->team->rank + ring->direction * ring->round + size) % size;
        size_t left = pgs_block_bytes(ring->buffer, peer) - ring->offset;
        if (left == 0)
            continue;
        struct chunk *chunk = &ring->chunks[ring->begun % SLOTS];
        *chunk = (struct chunk){peer, ring->offset, pgs_min(left, exchange_of(task)->chunk_bytes),
                                MPI_REQUEST_NULL};
        ring->offset += chunk->bytes;
        return chunk;
    }
    return NULL;
}

static void fence(const struct ring *ring, enum pgs_lane lane)
{
    if (ring->buffer->mover)
        ring->buffer->mover->fence(ring->buffer->mover, lane);
}

static bool device_failed(const struct ring *ring)
{
    return ring->buffer->mover && ring->buffer->mover->error.code;
}

static bool is_copied(const struct ring *ring, enum pgs_lane lane, size_t number)
{
    struct pgs_mover *mover = ring->buffer->mover;
    return !mover || mover->passed(mover, lane) > number;
}

static bool advance_sends(struct pgs_task *task, struct ring *ring)
{
    for (struct chunk *chunk; (chunk = next_chunk(task, ring)); ring->begun++) {
        pgs_block_read(ring->buffer, chunk->peer, chunk->offset, slot_of(task, ring, ring->begun),
                       chunk->bytes);
        fence(ring, PGS_LANE_OUT);
    }
    for (; ring->handed < ring->begun && is_copied(ring, PGS_LANE_OUT, ring->handed);
         ring->handed++) {
        struct chunk *chunk = &ring->chunks[ring->handed % SLOTS];
        const struct pgs_member *peer = &task->team->members[chunk->peer];
        int code = PMPI(Isend)(slot_of(task, ring, ring->handed),
                               device_failed(ring) ? 0 : (int)chunk->bytes, MPI_BYTE,
                               peer->world_rank, peer->tag, pgs_job.comm, &chunk->request);
        if (!pgs_host_ok(code, "MPI_Isend", &task->error))
            return false;
    }
    for (int sent = 1; sent && ring->ended < ring->handed; ring->ended += sent) {
        int code = PMPI(Test)(&ring->chunks[ring->ended % SLOTS].request, &sent, MPI_STATUS_IGNORE);
        if (!pgs_host_ok(code, "MPI_Test", &task->error))
            return false;
    }
    return true;
}

static void take_delivery(struct pgs_task *task, struct ring *ring, const MPI_Status *status)
{
    const struct chunk *chunk = &ring->chunks[ring->handed % SLOTS];
    int bytes = 0;
    PMPI(Get_count)(status, MPI_BYTE, &bytes);
    if ((size_t)bytes == chunk->bytes)
        pgs_block_write(ring->buffer, chunk->peer, chunk->offset, slot_of(task, ring, ring->handed),
                        chunk->bytes);
    else
        exchange_of(task)->failed_peer = chunk->peer;
    fence(ring, PGS_LANE_IN);
}

static bool advance_receives(struct pgs_task *task, struct ring *ring)
{
    const struct pgs_member *members = task->team->members;
    for (struct chunk *chunk; (chunk = next_chunk(task, ring)); ring->begun++) {
        int code = PMPI(Irecv)(slot_of(task, ring, ring->begun), (int)chunk->bytes, MPI_BYTE,
                               members[chunk->peer].world_rank, members[task->team->rank].tag,
                               pgs_job.comm, &chunk->request);
        if (!pgs_host_ok(code, "MPI_Irecv", &task->error))
            return false;
    }
    for (int arrived = 1; arrived && ring->handed < ring->begun; ring->handed += arrived) {
        MPI_Status status;
        int code = PMPI(Test)(&ring->chunks[ring->handed % SLOTS].request, &arrived, &status);
        if (!pgs_host_ok(code, "MPI_Test", &task->error))
            return false;
        if (arrived)
            take_delivery(task, ring, &status);
    }
    while (ring->ended < ring->handed && is_copied(ring, PGS_LANE_IN, ring->ended))
        ring->ended++;
    return true;
}

static size_t progress_of(const struct pgs_exchange *exchange)
{
    const struct ring *out = &exchange->out;
    const struct ring *in = &exchange->in;
    return out->begun + out->handed + out->ended + in->begun + in->handed + in->ended;
}

static bool is_finished(const struct pgs_task *task, const struct ring *ring)
{
    return ring->round == task->team->facts.size && ring->ended == ring->begun;
}

static enum pgs_step step(struct pgs_task *task)
{
    struct pgs_exchange *exchange = exchange_of(task);
    size_t before = progress_of(exchange);
    if (!advance_receives(task, &exchange->in) || !advance_sends(task, &exchange->out))
        return PGS_STEP_FAILED;
    if (!is_finished(task, &exchange->in) || !is_finished(task, &exchange->out))
        return progress_of(exchange) > before ? PGS_STEP_MOVED : PGS_STEP_IDLE;
    pgs_lease_end(&exchange->lease);
    if (exchange->failed_peer < 0)
        return PGS_STEP_DONE;
    pgs_fail(&task->error, PGS_ERR_PEER, "rank %d could not read its device buffer",
             exchange->failed_peer);
    return PGS_STEP_FAILED;
}

static enum pgs_step start(struct pgs_task *task)
{
    struct pgs_gpu_team *gpu = task->team->gpu;
    if (!gpu->exchange || gpu->exchange->lease.start)
        gpu->exchange = calloc(1, sizeof *gpu->exchange);
    struct pgs_exchange *exchange = gpu->exchange;
    size_t chunk = pgs_settings.chunk ? pgs_settings.chunk : DEFAULT_CHUNK;
    if (!exchange ||
        !pgs_lease_slots(&exchange->lease, 2 * SLOTS * chunk, gpu->context, &task->error))
        pgs_job_abort("rank %d has no host memory for an alltoall of device buffers", pgs_job.rank);

    const struct pgs_op *op = task->op;
    char *slots = exchange->lease.start;
    exchange->chunk_bytes = chunk;
    exchange->failed_peer = -1;
    exchange->out = (struct ring){&op->send, .direction = 1, .round = 1, .slots = slots};
    exchange->in =
        (struct ring){&op->recv, .direction = -1, .round = 1, .slots = slots + SLOTS * chunk};
    int rank = task->team->rank;
    pgs_block_copy(&op->recv, rank, &op->send, rank, 0, pgs_block_bytes(&op->send, rank));
    return step(task);
}

static bool inspect(struct pgs_task *task, struct pgs_rank_list *missing)
{
    const struct ring *in = &exchange_of(task)->in;
    const struct ring *out = &exchange_of(task)->out;
    if (in->handed < in->begun)
        pgs_rank_list_add(missing, in->chunks[in->handed % SLOTS].peer);
    else if (out->ended < out->handed)
        pgs_rank_list_add(missing, out->chunks[out->ended % SLOTS].peer);
    return true;
}

/* The host only ever sees the slots, and they stay taken. */
static bool abandon(struct pgs_task *task)
{
    (void)task;
    return true;
}

const struct pgs_algorithm pgs_algorithm_exchange = {.name = "device-pipeline",
                                                     .path = PGS_PATH_MULTI_NODE,
                                                     .takes_movers = true,
                                                     .start = start,
                                                     .step = step,
                                                     .inspect = inspect,
                                                     .abandon = abandon};

void pgs_exchange_destroy(struct pgs_team *team)
{
    struct pgs_exchange *exchange = team->gpu->exchange;
    if (exchange && !exchange->lease.start)
        free(exchange);
}
