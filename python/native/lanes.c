/* Large blocking collectives on PyTorch's threads.
 *
 * One core cannot copy or reduce as fast as memory can. So a group keeps copies of itself, its
 * lanes, and each thread runs the collective for one slice of the elements on one of them. Threads
 * share nothing, and the result has the same bits.
 *
 * The ranks first vote, on the group itself, for the number of lanes. A rank whose call does not
 * block votes for one and goes on without the answer. The vote also ends after all earlier work of
 * the group, so nothing is overtaken. */
#include "python/native/native.h"

#define SLICE_BYTES ((size_t)512 << 10) /* at least; less does not pay for waking a thread */
#define GRAIN 64                        /* elements, so that slices share no cache line */

static int32_t (*torch_get_num_threads)(uint32_t *threads);
static int32_t (*torch_parallel_for)(int64_t begin, int64_t end, int64_t grain,
                                     void (*body)(int64_t begin, int64_t end, void *context),
                                     void *context);

struct job {
    const struct whole *whole;
    lane_collective *collective;
    int count;
    struct lane {
        pg_group *group;
        pg_status status;
        char error[512];
    } lanes[MAX_LANES];
};

/* ---- One slice of each collective ---- */

static char *element(const struct whole *whole, char *buffer, size_t index)
{
    return buffer ? buffer + index * pg_dtype_size(whole->type) : NULL;
}

pg_status lane_broadcast(pg_group *lane, const struct whole *whole, size_t first, size_t count)
{
    return pg_broadcast(lane, element(whole, whole->in, first), count, whole->type, whole->root,
                        NULL);
}

pg_status lane_reduce(pg_group *lane, const struct whole *whole, size_t first, size_t count)
{
    return pg_reduce(lane, element(whole, whole->in, first), element(whole, whole->out, first),
                     count, whole->type, whole->op, whole->root, NULL);
}

pg_status lane_allreduce(pg_group *lane, const struct whole *whole, size_t first, size_t count)
{
    return pg_allreduce(lane, element(whole, whole->in, first), element(whole, whole->out, first),
                        count, whole->type, whole->op, NULL);
}

pg_status lane_reduce_scatter(pg_group *lane, const struct whole *whole, size_t first, size_t count)
{
    pg_status status = PG_OK;
    for (int root = 0; root < pg_size(lane) && status == PG_OK; root++)
        status =
            pg_reduce(lane, element(whole, whole->in, whole->count * root + first),
                      element(whole, whole->out, first), count, whole->type, whole->op, root, NULL);
    return status;
}

pg_status lane_allgather(pg_group *lane, const struct whole *whole, size_t first, size_t count)
{
    const int ranks = pg_size(lane); /* of one node */
    size_t counts[ranks], offsets[ranks];
    for (int rank = 0; rank < ranks; rank++) {
        counts[rank] = count;
        offsets[rank] = whole->count * rank;
    }
    return pg_allgatherv(lane, element(whole, whole->in, first), count,
                         element(whole, whole->out, first), counts, offsets, whole->type, NULL);
}

/* ---- Agreeing on the lanes ---- */

PyObject *group_allow_lanes(struct group *group, PyObject *limit)
{
    long lanes = PyLong_AsLong(limit);
    if (PyErr_Occurred() || !(torch_get_num_threads = torch_function("torch_get_num_threads")) ||
        !(torch_parallel_for = torch_function("torch_parallel_for")))
        return NULL;
    group->lane_limit = lanes < MAX_LANES ? (int)lanes : MAX_LANES;
    Py_RETURN_NONE;
}

static size_t lanes_by_size(const struct whole *whole)
{
    return whole->count * pg_dtype_size(whole->type) / SLICE_BYTES;
}

/* Buffers that overlap must do so as in an in-place call, which slices can be too. */
static bool may_be_sliced(const struct group *group, const struct whole *whole)
{
    uintptr_t in = (uintptr_t)whole->in, out = (uintptr_t)whole->out;
    if (in + whole->in_bytes <= out || out + whole->out_bytes <= in)
        return true;
    if (whole->in_bytes < whole->out_bytes)
        return in == out + whole->in_bytes * group->rank;
    return out == in + (whole->in_bytes > whole->out_bytes ? whole->out_bytes * group->rank : 0);
}

static char lanes_wanted(const struct group *group, const struct whole *whole)
{
    uint32_t threads = 1;
    if (!may_be_sliced(group, whole) || torch_get_num_threads(&threads) != 0)
        return 1;
    size_t lanes = lanes_by_size(whole) < threads ? lanes_by_size(whole) : threads;
    return (char)(lanes < (size_t)group->lane_limit ? lanes : (size_t)group->lane_limit);
}

int lanes_vote(struct group *group, const struct whole *whole, bool blocks)
{
    if (lanes_by_size(whole) < 2 || pg_group_stream_order(group->handle))
        return 1;
    char wanted = blocks ? lanes_wanted(group, whole) : (char)1;
    PyObject *ballot = PyByteArray_FromStringAndSize(&wanted, 1);
    PyObject *op = PyLong_FromLong(PG_MIN);
    PyObject *keywords = Py_BuildValue("(s)", parameter_names[ASYNC_OP]);
    PyObject *values[] = {ballot, Py_None, op, blocks ? Py_False : Py_True};
    PyObject *outcome =
        ballot && op && keywords ? group_allreduce(group, values, 3, keywords) : NULL;
    int lanes = !outcome ? 0 : blocks ? *PyByteArray_AsString(ballot) : 1;
    group->collectives -= outcome != NULL; /* the program made no such call */
    Py_XDECREF(outcome);
    Py_XDECREF(keywords);
    Py_XDECREF(op);
    Py_XDECREF(ballot);
    return lanes;
}

/* ---- Running on them ---- */

static bool open_lanes(struct group *group, struct job *job)
{
    for (int i = 0; i < job->count; i++) {
        if (!group->lanes[i])
            group->lanes[i] = PyObject_CallMethod((PyObject *)group, "_split", "ii(ids)", 0, 0, 0,
                                                  0.0, pg_group_name(group->handle));
        if (!group->lanes[i] || !group_handle(group))
            return false;
        job->lanes[i].group = ((struct group *)group->lanes[i])->handle;
        (void)pg_group_set_timeout(job->lanes[i].group, pg_group_timeout(group->handle));
    }
    return true;
}

static size_t slice_start(const struct job *job, int64_t lane)
{
    size_t count = job->whole->count;
    return lane == job->count ? count : count / job->count / GRAIN * GRAIN * lane;
}

/* On one of PyTorch's threads, without the GIL. Lanes go in rising order, so the ranks cannot
 * deadlock, however each shares them out. */
static void run_slices(int64_t begin, int64_t end, void *context)
{
    struct job *job = context;
    for (int64_t i = begin; i < end; i++) {
        struct lane *lane = &job->lanes[i];
        size_t first = slice_start(job, i);
        lane->status =
            job->collective(lane->group, job->whole, first, slice_start(job, i + 1) - first);
        if (lane->status != PG_OK)
            snprintf(lane->error, sizeof lane->error, "%s", pg_last_error());
    }
}

bool lanes_run(struct group *group, int lanes, lane_collective *collective,
               const struct whole *whole)
{
    struct job job = {whole, collective, .count = lanes};
    if (!open_lanes(group, &job))
        return false;
    PyThreadState *thread = group_use(group);
    int32_t refused = torch_parallel_for(0, lanes, 1, run_slices, &job);
    group_release(group, thread);
    if (refused)
        job.lanes[0] = (struct lane){.status = PG_ERR_SYSTEM, .error = "PyTorch's threads failed"};
    for (int i = 0; i < lanes; i++)
        if (job.lanes[i].status != PG_OK) {
            (void)pg_group_abort_because(group->handle, job.lanes[i].error);
            error_raise(job.lanes[i].status, job.lanes[i].error);
            return false;
        }
    return true;
}

void lanes_close(struct group *group)
{
    for (int i = 0; i < MAX_LANES; i++)
        Py_CLEAR(group->lanes[i]);
}
