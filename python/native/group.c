/* The base of pgshim.ProcessGroup: making, describing and ending groups. */
#include "python/native/native.h"

#include "pg_mpi.h"

pg_group *group_handle(const struct group *group)
{
    pg_group *handle = group_peek(group);
    if (!handle)
        error_raise(PG_ERR_STATE, "the group has been destroyed");
    return handle;
}

/* A group that another thread is destroying cannot be asked, so assume the worst. */
bool group_has_failed(const struct group *group)
{
    return group->closing || (group_peek(group) && pg_group_status(group->handle) != PG_OK);
}

static PyObject *wrap(PyTypeObject *type, pg_group *handle)
{
    if (!handle)
        Py_RETURN_NONE;
    struct group *group = (struct group *)PyType_GenericAlloc(type, 0);
    if (!group)
        return NULL;
    group->handle = handle;
    group->epoch = library_epoch;
    group->rank = pg_rank(handle);
    group->size = pg_size(handle);
    group->is_world = handle == pg_world();
    return (PyObject *)group;
}

/* This never waits: pending work holds a reference to its group, and a failed group, with its
 * stranded loans, is left for pg_finalize. */
static void dealloc(struct group *group)
{
    if (group_peek(group) && !group->is_world && !library_is_inherited() &&
        !group_has_failed(group))
        (void)pg_group_destroy(group->handle);
    lanes_close(group);
    PyTypeObject *type = Py_TYPE((PyObject *)group);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(group);
    Py_DECREF((PyObject *)type);
}

PyThreadState *group_use(struct group *group)
{
    group->users++;
    return library_enter();
}

void group_release(struct group *group, PyThreadState *thread)
{
    library_leave(thread);
    group->users--;
}

/* A converter for PyArg_ParseTuple, from (tag, timeout, name). */
static int read_options(PyObject *tuple, pg_group_options *options)
{
    *options = (pg_group_options)PG_GROUP_OPTIONS_INIT;
    return PyArg_ParseTuple(tuple, "idz", &options->tag, &options->timeout, &options->name);
}

static PyObject *world(PyTypeObject *type, PyObject *unused)
{
    (void)unused;
    pg_group *handle = pg_world();
    return handle ? wrap(type, handle) : error_raise(PG_ERR_STATE, pg_last_error());
}

/* The ranks come as the bytes of an array of int. */
static PyObject *create(struct group *parent, PyObject *values)
{
    const char *ranks;
    Py_ssize_t bytes;
    pg_group_options options;
    if (!PyArg_ParseTuple(values, "y#O&", &ranks, &bytes, read_options, &options) ||
        !group_handle(parent))
        return NULL;
    pg_group *handle;
    PyThreadState *thread = group_use(parent);
    pg_status status = pg_group_create(parent->handle, (const int *)ranks,
                                       (int)(bytes / sizeof(int)), &options, &handle);
    group_release(parent, thread);
    return succeeded(status) ? wrap(Py_TYPE((PyObject *)parent), handle) : NULL;
}

static PyObject *split(struct group *parent, PyObject *values)
{
    int color, key;
    pg_group_options options;
    if (!PyArg_ParseTuple(values, "iiO&", &color, &key, read_options, &options) ||
        !group_handle(parent))
        return NULL;
    pg_group *handle;
    PyThreadState *thread = group_use(parent);
    pg_status status = pg_group_split(parent->handle, color, key, &options, &handle);
    group_release(parent, thread);
    return succeeded(status) ? wrap(Py_TYPE((PyObject *)parent), handle) : NULL;
}

/* A converter for PyArg_ParseTuple, from the address and the size of mpi4py's MPI_Comm. */
static int read_comm(PyObject *tuple, MPI_Comm **comm)
{
    unsigned long long address;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(tuple, "Kn", &address, &size))
        return false;
    *comm = (MPI_Comm *)(uintptr_t)address;
    if (size != sizeof(MPI_Comm))
        error_raise(PG_ERR_HOST, "mpi4py and pgshim were built for different MPI libraries");
    return size == sizeof(MPI_Comm);
}

static PyObject *from_comm(PyTypeObject *type, PyObject *values)
{
    MPI_Comm *comm;
    pg_group_options options;
    if (!PyArg_ParseTuple(values, "O&O&", read_comm, &comm, read_options, &options))
        return NULL;
    pg_group *handle;
    PyThreadState *thread = library_enter();
    pg_status status = pg_group_from_comm(*comm, &options, &handle);
    library_leave(thread);
    return succeeded(status) ? wrap(type, handle) : NULL;
}

static PyObject *to_comm(struct group *group, PyObject *place)
{
    MPI_Comm *comm;
    if (!read_comm(place, &comm) || !group_handle(group))
        return NULL;
    PyThreadState *thread = group_use(group);
    pg_status status = pg_group_to_comm(group->handle, comm);
    group_release(group, thread);
    return succeeded(status) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *destroy(struct group *group, PyObject *unused)
{
    (void)unused;
    pg_group *handle = group_peek(group);
    if (!handle || group->is_world || library_is_inherited())
        Py_RETURN_NONE;
    if (group->users)
        return error_raise(PG_ERR_STATE, "destroy: another thread is still using the group");
    group->closing = true;
    PyThreadState *thread = library_enter();
    pg_status status = pg_group_destroy(handle);
    library_leave(thread);
    group->closing = false;
    if (status != PG_ERR_TIMEOUT)
        group->handle = NULL;
    if (!succeeded(status))
        return NULL;
    lanes_close(group);
    loans_collect();
    loans_write_off(group);
    Py_RETURN_NONE;
}

static PyObject *abort_group(struct group *group, PyObject *values, PyObject *keywords)
{
    static char *names[] = {"reason", NULL};
    const char *reason = "abort() was called";
    if (!PyArg_ParseTupleAndKeywords(values, keywords, "|s", names, &reason) ||
        (group_peek(group) && !succeeded(pg_group_abort_because(group->handle, reason))))
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *exception(struct group *group, PyObject *unused)
{
    (void)unused;
    if (!group_handle(group))
        return NULL;
    pg_status status = pg_group_status(group->handle);
    return status == PG_OK ? Py_NewRef(Py_None) : error_new(status, pg_last_error());
}

static PyObject *monitored_barrier(struct group *group, PyObject *const *values,
                                   Py_ssize_t positional, PyObject *keywords)
{
    static const struct signature signature = {"monitored_barrier", 1, {TIMEOUT}};
    struct arguments arguments;
    double seconds = PG_FOREVER;
    if (!arguments_parse(&arguments, &signature, values, positional, keywords) ||
        !argument_seconds(&arguments, TIMEOUT, &seconds) || !group_handle(group))
        return NULL;
    PyThreadState *thread = group_use(group);
    pg_status status = pg_monitored_barrier(group->handle, seconds, NULL, NULL);
    group_release(group, thread);
    return succeeded(status) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *get_world_ranks(struct group *group, void *unused)
{
    (void)unused;
    pg_group *handle = group_handle(group);
    PyObject *ranks = handle ? PyTuple_New(group->size) : NULL;
    for (int rank = 0; ranks && rank < group->size; rank++) {
        PyObject *world_rank = PyLong_FromLong(pg_rank_to_world(handle, rank));
        if (!world_rank || PyTuple_SetItem(ranks, rank, world_rank) < 0)
            Py_CLEAR(ranks);
    }
    return ranks;
}

#define GETTER(name, value)                                        \
    static PyObject *get_##name(struct group *group, void *unused) \
    {                                                              \
        (void)unused;                                              \
        return group_handle(group) ? (value) : NULL;               \
    }

GETTER(rank, PyLong_FromLong(group->rank))
GETTER(size, PyLong_FromLong(group->size))
GETTER(collectives, PyLong_FromUnsignedLongLong(group->collectives))
GETTER(name, PyUnicode_DecodeFSDefault(pg_group_name(group->handle)))
GETTER(shares_memory, PyBool_FromLong(pg_group_shares_memory(group->handle)))
GETTER(has_progress_thread, PyBool_FromLong(pg_group_has_progress_thread(group->handle)))
GETTER(timeout, PyFloat_FromDouble(pg_group_timeout(group->handle)))
GETTER(stream, PyLong_FromVoidPtr(pg_group_stream(group->handle)))
GETTER(stream_order, PyBool_FromLong(pg_group_stream_order(group->handle)))

static int set_stream_order(struct group *group, PyObject *value, void *unused)
{
    (void)unused;
    int on = value ? PyObject_IsTrue(value) : 0;
    bool set =
        on >= 0 && group_handle(group) && succeeded(pg_group_set_stream_order(group->handle, on));
    return set ? 0 : -1;
}

static int set_timeout(struct group *group, PyObject *value, void *unused)
{
    (void)unused;
    struct arguments arguments = {.call = "ProcessGroup", .values[TIMEOUT] = value};
    double seconds = PG_FOREVER;
    bool set = argument_seconds(&arguments, TIMEOUT, &seconds) && group_handle(group) &&
               succeeded(pg_group_set_timeout(group->handle, seconds));
    return set ? 0 : -1;
}

static int set_stream(struct group *group, PyObject *value, void *unused)
{
    (void)unused;
    void *stream = value ? PyLong_AsVoidPtr(value) : NULL;
    bool set = !PyErr_Occurred() && group_handle(group) &&
               succeeded(pg_group_set_stream(group->handle, stream));
    return set ? 0 : -1;
}

#define FAST_METHOD(name, parameters, summary)                         \
    {                                                                  \
#name, AS_METHOD(group_##name), METH_FASTCALL | METH_KEYWORDS, \
            #name "($self, " parameters ")\n--\n\n" summary            \
    }
#define ASYNC "*, async_op=False"

static PyMethodDef methods[] = {
    FAST_METHOD(barrier, ASYNC, "Wait until every rank has arrived."),
    FAST_METHOD(broadcast, "buffer, root=0, " ASYNC, "Copy the root's buffer to every rank."),
    FAST_METHOD(reduce, "input, output=None, op=pgshim.SUM, root=0, " ASYNC,
                "Combine the inputs at the root, in place unless there is an output."),
    FAST_METHOD(allreduce, "input, output=None, op=pgshim.SUM, " ASYNC,
                "Combine the inputs on every rank, in place unless there is an output."),
    FAST_METHOD(scan, "input, output=None, op=pgshim.SUM, " ASYNC,
                "Combine the inputs of ranks 0 to this one, in place unless there is an output."),
    FAST_METHOD(exscan, "input, output=None, op=pgshim.SUM, " ASYNC,
                "scan without this rank's input. Rank 0's output stays as it is."),
    FAST_METHOD(reduce_scatter, "input, output, op=pgshim.SUM, " ASYNC,
                "Combine the inputs, and give block i of the result to rank i."),
    FAST_METHOD(gather, "input, output=None, root=0, " ASYNC,
                "Join the inputs in the root's output."),
    FAST_METHOD(scatter, "input, output, root=0, " ASYNC,
                "Give block i of the root's input to rank i."),
    FAST_METHOD(allgather, "input, output, " ASYNC, "Join the inputs in every rank's output."),
    FAST_METHOD(alltoall, "input, output=None, " ASYNC,
                "Send block i to rank i, in place unless there is an output."),
    FAST_METHOD(reduce_scatterv, "input, output, counts, op=pgshim.SUM, " ASYNC,
                "reduce_scatter with a count for each rank."),
    FAST_METHOD(gatherv, "input, output=None, counts=None, offsets=None, root=0, " ASYNC,
                "gather with a count for each rank."),
    FAST_METHOD(scatterv, "input, output, counts=None, offsets=None, root=0, " ASYNC,
                "scatter with a count for each rank."),
    FAST_METHOD(allgatherv, "input, output, counts, offsets=None, " ASYNC,
                "allgather with a count for each rank."),
    FAST_METHOD(alltoallv,
                "input, output, input_counts, output_counts, input_offsets=None, "
                "output_offsets=None, " ASYNC,
                "alltoall with a count for each rank."),
    FAST_METHOD(isend, "buffer, dst, tag=0", "Start a send."),
    FAST_METHOD(irecv, "buffer, src=None, tag=0", "Start a receive. None matches any src or tag."),
    {"monitored_barrier", AS_METHOD(monitored_barrier), METH_FASTCALL | METH_KEYWORDS,
     "monitored_barrier($self, timeout)\n--\n\nA barrier whose timeout names the missing ranks."},
    {"destroy", AS_METHOD(destroy), METH_NOARGS,
     "destroy($self)\n--\n\nCancel pending receives, wait for other work and free the group.\n\n"
     "The world lasts until the library ends."},
    {"abort", AS_METHOD(abort_group), METH_VARARGS | METH_KEYWORDS,
     "abort($self, reason='abort() was called')\n--\n\n"
     "Fail the group on this rank, and end the work that can be taken back."},
    {"exception", AS_METHOD(exception), METH_NOARGS,
     "exception($self)\n--\n\nWhy the group has failed, or None."},
    {"_sendrecv_if_overlapping", AS_METHOD(group_sendrecv_if_overlapping),
     METH_FASTCALL | METH_KEYWORDS, NULL},
    {"_allow_lanes", AS_METHOD(group_allow_lanes), METH_O, NULL},
    {"_world", AS_METHOD(world), METH_NOARGS | METH_CLASS, NULL},
    {"_from_comm", AS_METHOD(from_comm), METH_VARARGS | METH_CLASS, NULL},
    {"_to_comm", AS_METHOD(to_comm), METH_O, NULL},
    {"_create", AS_METHOD(create), METH_VARARGS, NULL},
    {"_split", AS_METHOD(split), METH_VARARGS, NULL},
    {0},
};

static PyGetSetDef properties[] = {
    {"rank", (getter)get_rank, NULL, "This process's rank in the group.", NULL},
    {"size", (getter)get_size, NULL, "The number of ranks.", NULL},
    {"name", (getter)get_name, NULL, "The name in messages and the report.", NULL},
    {"world_ranks", (getter)get_world_ranks, NULL, "Each member's rank in the world.", NULL},
    {"has_progress_thread", (getter)get_has_progress_thread, NULL,
     "Whether work advances while the program computes.", NULL},
    {"shares_memory", (getter)get_shares_memory, NULL,
     "Whether all members reach each other through shared memory.", NULL},
    {"timeout", (getter)get_timeout, (setter)set_timeout,
     "Seconds that a wait may take; math.inf for no limit.", NULL},
    {"stream", (getter)get_stream, (setter)set_stream,
     "The CUDA stream, as an integer, after which calls on device memory are ordered.", NULL},
    {"stream_order", (getter)get_stream_order, (setter)set_stream_order,
     "Whether collectives are queued on the GPU, as by c10d's NCCL backend.", NULL},
    {"_collectives", (getter)get_collectives, NULL, NULL, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_dealloc, dealloc},
    {Py_tp_methods, methods},
    {Py_tp_getset, properties},
    {0},
};

PyType_Spec group_spec = {
    .name = "pgshim._native.Group",
    .basicsize = sizeof(struct group),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = slots,
};
