#include "tests/shim/mpi/call.h"

#include <stdlib.h>
#include <string.h>

#include "tests/support/random.h"
#include "tests/support/reference.h"

/* A reduction's input repeats after this many units, which keeps the reference cheap. It is a
 * prime, so no chunk size hides a misplaced chunk. */
#define PERIOD 127
#define LARGEST_UNIT (2 * sizeof(long double))

struct run {
    const struct call *call;
    int rank, size;
    bool in_place; /* on this rank */
    struct side send, recv;
};

/* What the data and the size of the block that goes from one rank to another are drawn from. */
static uint64_t block_seed(const struct call *call, int from, int to)
{
    uint64_t seed = call->seed;
    seed = random_next(&seed) + (uint64_t)from * MOST_RANKS +
           (pgs_coll_is_personalized(call->coll) ? to : 0);
    return random_next(&seed);
}

static int block_units(const struct call *call, int from, int to)
{
    if (!pgs_coll_is_ragged(call->coll))
        return call->units;
    uint64_t seed = block_seed(call, call->coll == PGS_REDUCE_SCATTER ? 0 : from, to);
    if ((call->coll == PGS_ALLTOALLV || call->coll == PGS_ALLTOALLW) && call->in_place && from > to)
        seed = block_seed(call, to, from);
    int grain = call->units % SHAPE_MULTIPLE ? 1 : SHAPE_MULTIPLE, most = call->units / grain;
    const int choices[] = {0, most > 0, most, most, random_between(&seed, 0, most)};
    return grain * choices[random_next(&seed) % PGS_COUNT_OF(choices)];
}

static void repeat_period(char *data, size_t bytes, size_t period)
{
    for (size_t at = period; at < bytes; at *= 2)
        memcpy(data + at, data, pgs_min(at, bytes - at));
}

static void put_input(const struct run *run, struct side *side, int block, int from, int to)
{
    const struct call *call = run->call;
    size_t units = side->units[block], size = pgs_elem_size(call->unit.elem);
    uint64_t seed = block_seed(call, from, to), *data = test_alloc(units * size + sizeof *data);
    if (pgs_coll_reduces(call->coll)) {
        reference_fill_exact(call->unit.elem, data, pgs_min(units, PERIOD), &seed);
        repeat_period((char *)data, units * size, PERIOD * size);
    } else {
        for (size_t word = 0; word * sizeof *data < units * size; word++)
            data[word] = random_next(&seed);
    }
    side_put(side, block, (char *)data);
    free(data);
}

static int ranks_reduced(const struct run *run)
{
    if (run->call->coll == PGS_EXSCAN)
        return run->rank;
    return run->call->coll == PGS_SCAN ? run->rank + 1 : run->size;
}

static void put_reduced(struct run *run)
{
    const struct call *call = run->call;
    size_t units = block_units(call, 0, run->rank), size = pgs_elem_size(call->unit.elem);
    size_t period = pgs_min(units, PERIOD);
    char inputs[MOST_RANKS][PERIOD * LARGEST_UNIT], *result = test_alloc(units * size + 1);
    const void *in[MOST_RANKS];
    for (int from = 0; from < run->size; from++) {
        uint64_t seed = block_seed(call, from, run->rank);
        reference_fill_exact(call->unit.elem, inputs[from], period, &seed);
        in[from] = inputs[from];
    }
    for (size_t at = 0; at < period * size; at += size)
        reference_reduce((struct pgs_reduction){call->unit.elem, call->op}, result + at, in,
                         ranks_reduced(run), at);
    repeat_period(result, units * size, PERIOD * size);
    run->recv.units[0] = (int)units;
    run->recv.counts[0] = run->recv.counts[run->recv.blocks > 1 ? run->rank : 0];
    side_put(&run->recv, 0, result);
    free(result);
}

static bool collects(enum pgs_coll coll)
{
    return !pgs_coll_reduces(coll) && !pgs_coll_fans_out(coll);
}

static int sender_of(const struct run *run, int block)
{
    return pgs_coll_fans_out(run->call->coll) ? run->call->root : block;
}

static void size_sides(struct run *run)
{
    const struct call *call = run->call;
    enum pgs_coll coll = call->coll;
    struct side *send = &run->send, *recv = &run->recv;
    bool is_root = run->rank == call->root;
    if (is_root || !pgs_coll_fans_out(coll))
        send->blocks = pgs_coll_is_personalized(coll) ? run->size : 1;
    if (is_root || !pgs_coll_fans_in(coll))
        recv->blocks = collects(coll) ? run->size : 1;
    for (int block = 0; block < run->size; block++) {
        send->units[block] = block_units(call, run->rank, block);
        recv->units[block] = block_units(call, sender_of(run, block), run->rank);
    }
    send->scattered = coll == PGS_SCATTERV || coll == PGS_ALLTOALLV || coll == PGS_ALLTOALLW;
    recv->scattered = collects(coll) && pgs_coll_is_ragged(coll);

    if (pgs_coll_fans_out(coll) || pgs_coll_fans_in(coll))
        run->in_place = is_root && (call->in_place || coll == PGS_BCAST);
    if (run->in_place && pgs_coll_reduces(coll)) {
        recv->blocks = send->blocks;
        memcpy(recv->units, send->units, sizeof recv->units);
    }
    if (run->in_place)
        (pgs_coll_fans_out(coll) ? recv : send)->blocks = 0;
}

static struct side new_side(const struct call *call, enum shape shape, const struct memory *memory)
{
    if (pgs_coll_reduces(call->coll))
        shape = call->op == PGS_USER ? call->send_shape : SHAPE_PLAIN;
    return (struct side){
        .unit = call->unit, .shape = shape, .memory = memory ? memory : &heap_memory};
}

static void prepare(struct run *run)
{
    const struct call *call = run->call;
    uint64_t seed = ~block_seed(call, run->rank, 0);
    run->in_place = call->in_place;
    run->send = new_side(call, call->send_shape, call->send_memory);
    run->recv = new_side(call, call->recv_shape, call->recv_memory);
    if (call->coll != PGS_BARRIER)
        size_sides(run);
    side_open(&run->send, &seed);
    if (call->op == PGS_USER && run->send.blocks > 0)
        run->recv.shape = run->send.shape;
    side_open(&run->recv, &seed);

    for (int block = 0; block < run->send.blocks; block++)
        put_input(run, &run->send, block, run->rank, block);
    for (int block = 0; run->in_place && block < run->recv.blocks; block++)
        if (pgs_coll_reduces(call->coll) || pgs_coll_is_personalized(call->coll) ||
            block == run->rank)
            put_input(run, &run->recv, block, run->rank, block);
    side_upload(&run->send);
    side_upload(&run->recv);
}

static void verify(struct run *run)
{
    struct side *recv = &run->recv;
    bool reduces = pgs_coll_reduces(run->call->coll);
    size_t result_end = 0, input_end = 0;
    if (reduces && recv->blocks > 0 && ranks_reduced(run) > 0) {
        /* In place, the input beyond the result may hold anything. */
        input_end =
            side_span(recv, recv->displs[recv->blocks - 1] + recv->counts[recv->blocks - 1]);
        put_reduced(run);
        result_end = side_span(recv, recv->counts[0]);
    }
    for (int block = 0; !reduces && block < recv->blocks; block++)
        put_input(run, recv, block, sender_of(run, block), run->rank);
    side_verify(&run->send, "send", false, 0, 0);
    side_verify(recv, "receive", reduces, result_end, input_end);
}

static int complete(const struct call *call)
{
    if (call->persistent)
        MPI_Start(call->later);
    if (call->meanwhile)
        call->meanwhile(call);
    int code = MPI_Wait(call->later, MPI_STATUS_IGNORE);
    if (call->persistent)
        MPI_Request_free(call->later);
    return code;
}

int call_try(const struct call *call)
{
    struct run run = {.call = call};
    PMPI_Comm_rank(call->comm, &run.rank);
    PMPI_Comm_size(call->comm, &run.size);
    ck_assert_int_le(run.size, MOST_RANKS);
    prepare(&run);
    test_context(
        "%s of %d %s (op %s, root %d%s%s) as rank %d of %d, from %s %s to %s %s, seed %llu",
        call_name(call), call->units, call->unit.name, pgs_operator_name(call->op), call->root,
        call->in_place ? ", in place" : "", call->large ? ", _c" : "", run.rank, run.size,
        shape_name(run.send.shape), run.send.memory->name, shape_name(run.recv.shape),
        run.recv.memory->name, (unsigned long long)call->seed);

    int code;
    if (call->path || call->detail)
        ASSERT_PATH(call_name(call), call->path, call->detail,
                    code = call_invoke(call, &run.send, &run.recv));
    else
        code = call_invoke(call, &run.send, &run.recv);
    if (code == MPI_SUCCESS && call->later)
        code = complete(call);
    if (code == MPI_SUCCESS)
        verify(&run);
    side_close(&run.send);
    side_close(&run.recv);
    return code;
}

void call_check(const struct call *call)
{
    ck_assert_int_eq(call_try(call), MPI_SUCCESS);
}

const char *expected_path(enum pgs_coll coll)
{
    return test_expected_path(pgs_coll_is_ragged(coll) || pgs_coll_scans(coll));
}

struct call call_of(enum pgs_coll coll, MPI_Comm comm, int units)
{
    static _Thread_local uint64_t calls;
    return (struct call){.coll = coll,
                         .comm = comm,
                         .unit = unit_of(MPI_INT),
                         .op = PGS_SUM,
                         .units = units,
                         .seed = calls++,
                         .path = expected_path(coll)};
}
