/* Draws random MPI programs. It checks every collective against the reference in call.c, and every
 * message against the plan of its round.
 *
 *   --seed, --programs   the first program and how many to run; each makes STEPS collective calls
 *   --threads            runs some rounds of messages on threads, beside the collective
 *
 * Every rank draws the whole program from one generator, and its own choices from another. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/algos/messages/path.h"
#include "tests/algos/messages/round.h"
#include "tests/shim/mpi/call.h"
#include "tests/support/random.h"

#ifdef WITH_DEVICES
#include "tests/gpu/memories.h"
#endif

#define STEPS 250
#define COMMS 4

struct program {
    uint64_t shared, own;
    MPI_Comm comms[COMMS]; /* each splits WORLD, so every rank takes part in every step */
};

/* A ring of messages that stays pending across a collective. */
struct traffic {
    MPI_Request requests[2];
    char *out, *in;
    int bytes;
};

static const struct memory *const memories[] = {
    &heap_memory,   &mpi_memory,
#ifdef WITH_DEVICES
    &device_memory, &device_memory, &managed_memory, &pool_memory,
#endif
};
static uint64_t running_seed;
static long messages_received;
static void (*abort_job)(void);

static void name_seed_and_abort(void)
{
    (void)fprintf(stderr, "    repeat it on %d ranks with --seed=%llu --programs=1\n", test_size,
                  (unsigned long long)running_seed);
    abort_job();
}

static MPI_Comm draw_comm(struct program *program)
{
    int parts = random_one_in(&program->shared, 2) ? 1 : random_between(&program->shared, 2, 3);
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, random_between(&program->own, 1, parts),
                   random_between(&program->own, 0, 3), &comm);
    return comm;
}

/* Mostly small; often at or beside a power of two. */
static int draw_units(uint64_t *seed, size_t unit_bytes)
{
    int bits = random_between(seed, 0,
                              random_one_in(seed, 40)  ? 20
                              : random_one_in(seed, 4) ? 16
                                                       : 10);
    int most = (int)((1U << bits) / unit_bytes);
    switch (random_between(seed, 0, 2)) {
    case 0:
        return abs(most + random_between(seed, -1, 1));
    case 1:
        return random_between(seed, 0, most + 1);
    default:
        return SHAPE_MULTIPLE * random_between(seed, 1, most / SHAPE_MULTIPLE + 1);
    }
}

static const struct memory *draw_memory(uint64_t *seed)
{
    return memories[random_next(seed) % PGS_COUNT_OF(memories)];
}

static void draw_buffers(struct program *program, struct call *call)
{
    call->send_memory = call->recv_memory = draw_memory(&program->shared);
    if (random_one_in(&program->shared, 4)) {
        call->send_memory = draw_memory(&program->own);
        call->recv_memory = draw_memory(&program->own);
    }
    if (random_one_in(&program->shared, 2)) {
        call->send_shape = random_between(&program->own, 0, SHAPES - 1);
        call->recv_shape = random_between(&program->own, 0, SHAPES - 1);
    }
}

/* Makes a reduction one of pairs, or one with a user op on a shape that all ranks share. */
static void draw_operands(uint64_t *shared, int size, struct call *call)
{
    if (random_one_in(shared, 2)) {
        call->unit = pair_at(random_between(shared, 0, PAIR_COUNT - 1));
        call->op = random_between(shared, PGS_MINLOC, PGS_MAXLOC);
    } else {
        call->unit = unit_of(MPI_UNSIGNED);
        call->op = PGS_USER;
        call->send_shape = random_between(shared, 0, SHAPES - 1);
    }
    call->units = draw_units(shared, pgs_elem_size(call->unit.elem));
    call->path = size <= 8 ? test_expected_path(true) : NULL;
}

/* Only where pgshim runs it, since the hosts' own have bugs. */
static void draw_later_form(uint64_t *shared, int size, struct call *call)
{
    static _Thread_local MPI_Request request;
    const char *path = test_message_path();
    call->persistent = random_one_in(shared, 3) && HAS_MPI_40;
    if (!path || strcmp(path, "shm") != 0 || size == 1 || size > 16 || call->op == PGS_USER)
        return;
    call->later = &request;
    call->path = path;
}

static struct call draw_call(struct program *program)
{
    uint64_t *shared = &program->shared;
    struct call call = {.coll = random_between(shared, 0, PGS_COLLS - 1)};
    int size, comm = random_between(shared, 0, COMMS);
    call.comm = comm < COMMS ? program->comms[comm] : MPI_COMM_WORLD;
    MPI_Comm_size(call.comm, &size);
    call.root = random_between(shared, 0, 1 << 20) % size;
    call.unit = unit_at(random_between(shared, 0, UNIT_COUNT - 1));
    /* A host need not move the padding of a long double. */
    if (!pgs_coll_reduces(call.coll) &&
        (call.unit.elem == PGS_LONG_DOUBLE || call.unit.elem == PGS_COMPLEX_LONG_DOUBLE))
        call.unit = unit_of(MPI_BYTE);
    do
        call.op = random_between(shared, PGS_SUM, PGS_LXOR);
    while (!(call.unit.ops & 1U << call.op));
    call.units = draw_units(shared, pgs_elem_size(call.unit.elem));
    call.in_place = random_one_in(shared, 3);
    call.seed = random_next(shared);
    call.large = random_one_in(&program->own, 3);
    call.path = expected_path(call.coll);
    draw_buffers(program, &call);
    if (pgs_coll_reduces(call.coll) && random_one_in(shared, 3))
        draw_operands(shared, size, &call);
    if (random_one_in(shared, 4))
        draw_later_form(shared, size, &call);
    return call;
}

static void start_traffic(struct traffic *traffic, uint64_t *shared)
{
    int bytes = traffic->bytes = 1 << random_between(shared, 0, 18);
    int next = (test_rank + 1) % test_size, previous = (test_rank + test_size - 1) % test_size;
    traffic->in = test_alloc(bytes);
    traffic->out = memset(test_alloc(bytes), next + 1, bytes);
    MPI_Irecv(traffic->in, bytes, MPI_BYTE, previous, 0, MPI_COMM_WORLD, &traffic->requests[0]);
    MPI_Issend(traffic->out, bytes, MPI_BYTE, next, 0, MPI_COMM_WORLD, &traffic->requests[1]);
}

static void finish_traffic(struct traffic *traffic)
{
    MPI_Status statuses[2];
    MPI_Waitall(2, traffic->requests, statuses);
    for (int i = 0; i < traffic->bytes; i++)
        ck_assert_int_eq(traffic->in[i], test_rank + 1);
    free(traffic->in);
    free(traffic->out);
}

static struct round *start_round(struct program *program)
{
    MPI_Comm comms[COMMS + 1] = {MPI_COMM_WORLD};
    memcpy(comms + 1, program->comms, sizeof program->comms);
    bool threads = random_one_in(&program->shared, 2) && test_option("threads");
    return round_start(comms, COMMS + 1, threads, random_next(&program->shared),
                       random_next(&program->own));
}

static void take_step(struct program *program)
{
    if (random_one_in(&program->shared, 60)) {
        MPI_Comm *comm = &program->comms[random_between(&program->shared, 0, COMMS - 1)];
        MPI_Comm_free(comm);
        *comm = draw_comm(program);
    }
    struct traffic traffic;
    bool pending = random_one_in(&program->shared, 10);
    if (pending)
        start_traffic(&traffic, &program->shared);
    struct round *round =
        !pending && random_one_in(&program->shared, 8) ? start_round(program) : NULL;
    /* A rank that waits first depends on the progress of peers that are inside the collective. */
    if (pending && random_one_in(&program->own, 2)) {
        finish_traffic(&traffic);
        pending = false;
    }
    if (random_one_in(&program->own, 50))
        usleep(random_between(&program->own, 1, 500));
    struct call call = draw_call(program);
    call_check(&call);
    if (pending)
        finish_traffic(&traffic);
    if (round)
        messages_received += round_finish(round);
}

static void run_program(uint64_t seed)
{
    struct program program = {.shared = seed};
    struct tally tally = tally_now();
    program.own = random_next(&program.shared) ^ (uint64_t)test_rank;
    for (int i = 0; i < COMMS; i++)
        program.comms[i] = draw_comm(&program);
    for (int step = 0; step < STEPS; step++)
        take_step(&program);
    for (int i = 0; i < COMMS; i++)
        MPI_Comm_free(&program.comms[i]);
    assert_some_on_path(tally);
    assert_none_elsewhere(tally);
}

START_TEST(random_programs_give_the_reference_results)
{
    uint64_t first = test_number("seed", 0), programs = test_number("programs", 4);
    abort_job = test_abort_job;
    test_abort_job = name_seed_and_abort;
    for (running_seed = first; running_seed < first + programs; running_seed++) {
        /* A crash or a hang leaves no message, but this line. */
        if (test_rank == 0)
            (void)fprintf(stderr, "--seed=%llu\n", (unsigned long long)running_seed);
        run_program(running_seed);
    }
    MPI_Allreduce(MPI_IN_PLACE, &messages_received, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    if (test_rank == 0)
        printf("checked %llu collectives and %ld messages\n", (unsigned long long)programs * STEPS,
               messages_received);
}
END_TEST

static Suite *make_suite(void)
{
    Suite *suite = suite_create("differential");
    tcase_add_test(test_case(suite, "random"), random_programs_give_the_reference_results);
    return suite;
}

int main(void)
{
#ifdef WITH_DEVICES
    return test_gpu_main(make_suite);
#else
    bool threads = test_option("threads") != NULL;
    return test_mpi_main(make_suite, threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
#endif
}
