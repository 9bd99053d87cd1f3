#include "tools/bench/engine.h"

#include "algos/kernels/kernels.h"
#include "algos/select/select.h"
#include "core/engine/bootstrap.h"
#include "core/engine/hook.h"
#include "core/engine/wait.h"
#include "core/host/job.h"
#include "core/settings/settings.h"
#include "core/shm/kernel_copy.h"
#include "shim/route/submit.h"
#include "shim/teams/set_up.h"
#include "tools/bench/contenders.h"
#include "tools/bench/ranks.h"

#define SAME(coll) ((int)BENCH_##coll == (int)PGS_##coll)
_Static_assert(SAME(BARRIER) && SAME(BCAST) && SAME(REDUCE) && SAME(ALLREDUCE) && SAME(GATHER) &&
                   SAME(SCATTER) && SAME(ALLGATHER) && SAME(ALLTOALL) && SAME(REDUCE_SCATTER_BLOCK),
               "the benchmark numbers its collectives as the engine does");

static struct pgs_team world;

const struct pgs_facts *bench_engine_start(void)
{
    struct pgs_error error;
    if (!pgs_host_load(&error) || !pgs_job_start(&error))
        bench_fail("%s", error.text);
    pgs_kernels_select(pgs_settings.isa);
    pgs_select_configure(&(struct pgs_policy){.slow_kernel = pgs_kernel_copy_is_slow()});
    pgs_team_init(&world, MPI_COMM_WORLD, bench_ranks.rank, bench_ranks.size);
    pgs_team_set_up(&world);
    if (world.state != PGS_TEAM_READY)
        bench_fail("pgshim leaves all calls of this job to the host (%s)", world.facts.host_reason);
    return &world.facts;
}

void bench_engine_stop(void)
{
    pgs_team_tear_down(&world);
    pgs_job_stop();
}

static struct pgs_buffer buffer_of(float *floats, int count, int blocks)
{
    return (struct pgs_buffer){.base = (char *)floats,
                               .blocks = blocks,
                               .count = (size_t)count,
                               .type = {sizeof(float), sizeof(float), NULL}};
}

static struct pgs_op describe(const struct bench_call *call)
{
    enum pgs_coll coll = (enum pgs_coll)call->coll;
    bool rooted = pgs_coll_is_rooted(coll);
    struct pgs_op op = {.coll = coll,
                        .root = rooted ? call->root : PGS_NO_ROOT,
                        .bytes = call->count * sizeof(float)};
    if (pgs_coll_reduces(coll))
        op.reduction = (struct pgs_reduction){PGS_F32, PGS_SUM};
    op.send = buffer_of(call->send, call->count, bench_send_blocks(call));
    op.recv = buffer_of(call->recv, call->count, bench_recv_blocks(call));
    return op;
}

const struct pgs_algorithm *bench_engine_default(enum bench_coll coll, size_t bytes)
{
    struct pgs_op op = describe(&(struct bench_call){coll, .count = (int)(bytes / sizeof(float))});
    return pgs_select(&op, &world.facts, PGS_NEED_ANY);
}

static bool can_run(const struct bench_call *call, const void *context)
{
    const struct pgs_algorithm *algorithm = context;
    struct pgs_op op = describe(call);
    return !algorithm || algorithm->can_run(&op, &world.facts);
}

/* As the doors run it, or ranks that share CPUs would find every algorithm faster than the host. */
static void run_host(const struct bench_call *call)
{
    struct pgs_blocked blocked = {0};
    pgs_blocked_enter(&blocked);
    bench_host.run(call, NULL);
    pgs_blocked_leave(&blocked);
}

static void run(const struct bench_call *call, const void *context)
{
    struct pgs_request request;
    pgs_request_init(&request, &world, PGS_COLLECTIVE, NULL);
    request.op = describe(call);
    if (context)
        pgs_task_assign(&request.task, context);
    else
        pgs_assign(&request, PGS_FORM_BLOCKING);
    if (request.task.path == PGS_PATH_HOST)
        run_host(call);
    else if (pgs_request_run(&request, PGS_FOREVER) && request.task.error.code != PGS_OK)
        bench_fail("%s", request.task.error.text);
}

struct bench_contender bench_engine_contender(const struct pgs_algorithm *algorithm)
{
    return (struct bench_contender){.name = algorithm ? algorithm->name : "built-in",
                                    .run = run,
                                    .context = algorithm,
                                    .can_run = can_run};
}
