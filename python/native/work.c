/* pgshim.Work, and waiting that lets other threads and signal handlers run. */
#include "python/native/native.h"

#include <time.h>

#define SLICE 0.05           /* seconds between two looks for a signal */
#define SHORTEST_SLICE 0.002 /* whose timeout the library still explains */

struct work {
    PyObject ob_base;
    pg_work *handle;
    struct loan *loan; /* NULL once the work is known to be done */
    size_t wire_scale;
};

PyTypeObject *work_type;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* The library's text has the length of the last slice, not of the whole wait. */
static void raise_timeout(double seconds)
{
    const char *text = pg_last_error(), *end = text + strlen(text);
    for (const char *found = text; (found = strstr(found, " after ")); found++)
        end = found;
    char whole[1024];
    snprintf(whole, sizeof whole, "%.*s after a timeout of %g s%s", (int)(end - text), text,
             seconds, end + strcspn(end, ";"));
    error_raise(PG_ERR_TIMEOUT, whole);
}

/* Waits until one of the works is done, and gives its index and status. Fails, leaving all of them
 * pending, when the time is up or a signal handler raises. */
static bool await(pg_work *const *works, size_t count, double seconds, size_t *index,
                  pg_status *status)
{
    /* The clock is first read after one slice, so a short wait never reads it. */
    for (double left = seconds, deadline = 0;;) {
        double slice = left < SLICE ? left : SLICE;
        PyThreadState *thread = library_enter();
        *status = count == 1 ? pg_work_wait_for(works[0], slice)
                             : pg_work_wait_any(works, count, slice, index);
        library_leave(thread);
        if (*status != PG_ERR_TIMEOUT)
            return true;
        if (deadline == 0)
            deadline = now() - slice + seconds;
        left = deadline - now();
        if (left <= 0) {
            raise_timeout(seconds);
            return false;
        }
        if (PyErr_CheckSignals() < 0)
            return false;
        if (left < SHORTEST_SLICE)
            left = SHORTEST_SLICE;
    }
}

static bool await_one(pg_work *work, double seconds, pg_status *status)
{
    size_t index;
    return await(&work, 1, seconds, &index, status);
}

static double timeout_of(const struct loan *loan)
{
    pg_group *group = loan ? group_peek(loan->group) : NULL;
    return group ? pg_group_timeout(group) : PG_FOREVER;
}

static PyObject *none_or_error(const pg_work *work, pg_status status)
{
    if (status == PG_OK)
        Py_RETURN_NONE;
    return error_raise(status, *pg_work_error(work) ? pg_work_error(work) : pg_last_error());
}

PyObject *work_finish(pg_work *handle, struct loan *loan)
{
    pg_status status;
    loan->started = true;
    if (!await_one(handle, timeout_of(loan), &status)) {
        /* The caller has no handle to finish with, and a retry would meet the wrong collective. */
        const bool timed_out = PyErr_ExceptionMatches(PyExc_TimeoutError);
        if (group_peek(loan->group))
            (void)pg_group_abort_because(loan->group->handle, timed_out
                                                                  ? "a call ended in a timeout"
                                                                  : "a call was interrupted");
        loan_detach(loan, handle);
        return NULL;
    }
    PyObject *result = none_or_error(handle, status);
    pg_work_free(handle);
    loan_end(loan);
    return result;
}

PyObject *work_new(pg_work *handle, struct loan *loan)
{
    loan->started = true;
    struct work *work = PyObject_New(struct work, work_type);
    if (!work) {
        loan_detach(loan, handle);
        return NULL;
    }
    work->handle = handle;
    work->loan = loan;
    work->wire_scale = view_wire_scale(&loan->out);
    return (PyObject *)work;
}

static void dealloc(struct work *work)
{
    if (work->loan && !library_is_inherited())
        loan_detach(work->loan, work->handle);
    else if (!work->loan)
        pg_work_free(work->handle);
    PyObject_Free(work);
    Py_DECREF((PyObject *)work_type);
}

static void mark_done(struct work *work)
{
    struct loan *loan = work->loan;
    work->loan = NULL;
    if (loan)
        loan_end(loan);
    loans_collect();
}

static PyObject *wait_for(struct work *work, PyObject *const *values, Py_ssize_t positional,
                          PyObject *keywords)
{
    static const struct signature signature = {"wait", 0, {TIMEOUT}};
    struct arguments arguments;
    double seconds = timeout_of(work->loan);
    pg_status status;
    if (!arguments_parse(&arguments, &signature, values, positional, keywords) ||
        !argument_seconds(&arguments, TIMEOUT, &seconds) ||
        !await_one(work->handle, seconds, &status))
        return NULL;
    mark_done(work);
    return none_or_error(work->handle, status);
}

static PyObject *is_completed(struct work *work, PyObject *unused)
{
    (void)unused;
    bool done = false;
    pg_status status = pg_work_test(work->handle, &done);
    if (done)
        mark_done(work);
    return done || succeeded(status) ? PyBool_FromLong(done) : NULL;
}

static PyObject *exception(struct work *work, PyObject *unused)
{
    (void)unused;
    bool done = false;
    pg_status status = pg_work_test(work->handle, &done);
    if (!done || status == PG_OK)
        Py_RETURN_NONE;
    return error_new(status, pg_work_error(work->handle));
}

static PyObject *cancel(struct work *work, PyObject *unused)
{
    (void)unused;
    return succeeded(pg_work_cancel(work->handle)) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *wait_stream(struct work *work, PyObject *stream_number)
{
    void *stream = PyLong_AsVoidPtr(stream_number);
    if (!stream && PyErr_Occurred())
        return NULL;
    pg_status status;
    /* Unlike the library's own wait, this one can be interrupted. */
    if (!pg_work_is_on_stream(work->handle) &&
        !await_one(work->handle, timeout_of(work->loan), &status))
        return NULL;
    PyThreadState *thread = library_enter();
    status = pg_work_wait_stream(work->handle, stream);
    library_leave(thread);
    return none_or_error(work->handle, status);
}

static PyObject *get_is_on_stream(struct work *work, void *unused)
{
    (void)unused;
    return PyBool_FromLong(pg_work_is_on_stream(work->handle));
}

static PyObject *add_done_callback(struct work *work, PyObject *callback)
{
    PyObject *watcher = PyImport_ImportModule("pgshim._watcher");
    if (!watcher)
        return NULL;
    PyObject *group = work->loan ? (PyObject *)work->loan->group : Py_None;
    PyObject *result = PyObject_CallMethod(watcher, "watch", "OOO", work, group, callback);
    Py_DECREF(watcher);
    return result;
}

/* Whether the work has ended; if not, the eventfd is rung when it does. */
static PyObject *ended_or_ring(struct work *work, PyObject *values)
{
    int descriptor;
    if (!PyArg_ParseTuple(values, "i", &descriptor))
        return NULL;
    if (!work->loan)
        Py_RETURN_TRUE;
    loan_ring_at_end(work->loan, work->handle, descriptor);
    if (!work->loan->ended)
        Py_RETURN_FALSE;
    /* The work counts as done a moment after its callback. */
    pg_status status;
    if (!await_one(work->handle, PG_FOREVER, &status))
        return NULL;
    mark_done(work);
    Py_RETURN_TRUE;
}

static PyObject *number_or_none(int number)
{
    return number < 0 ? Py_NewRef(Py_None) : PyLong_FromLong(number);
}

static PyObject *get_source_rank(struct work *work, void *unused)
{
    (void)unused;
    return number_or_none(pg_work_source_rank(work->handle));
}

static PyObject *get_tag(struct work *work, void *unused)
{
    (void)unused;
    return number_or_none(pg_work_tag(work->handle));
}

static PyObject *get_received_count(struct work *work, void *unused)
{
    (void)unused;
    size_t count = pg_work_received_count(work->handle);
    return PyLong_FromSize_t(count ? count / work->wire_scale : 0);
}

static bool read_handles(PyObject *works, pg_work **handles)
{
    for (Py_ssize_t i = 0; i < PyTuple_Size(works); i++) {
        PyObject *item = PyTuple_GetItem(works, i);
        if (Py_TYPE(item) != work_type) {
            PyErr_Format(PyExc_TypeError, "wait_any: works holds %R, which is not a Work", item);
            return false;
        }
        handles[i] = ((struct work *)item)->handle;
    }
    return true;
}

/* wait_any(works, timeout), where `works` is a tuple that is not empty. */
PyObject *work_wait_any(PyObject *module, PyObject *values)
{
    (void)module;
    struct arguments arguments = {.call = "wait_any"};
    PyObject *works;
    double seconds = PG_FOREVER;
    if (!PyArg_ParseTuple(values, "O!O", &PyTuple_Type, &works, &arguments.values[TIMEOUT]) ||
        !argument_seconds(&arguments, TIMEOUT, &seconds))
        return NULL;
    size_t count = PyTuple_Size(works), index = 0;
    pg_work **handles = PyMem_Calloc(count, sizeof *handles);
    if (!handles)
        return PyErr_NoMemory();
    pg_status status = PG_OK;
    bool found = read_handles(works, handles) && await(handles, count, seconds, &index, &status);
    PyMem_Free(handles);
    if (!found)
        return NULL;
    if (index >= count)
        return error_raise(status, pg_last_error());
    mark_done((struct work *)PyTuple_GetItem(works, (Py_ssize_t)index));
    return PyLong_FromSize_t(index);
}

static PyMethodDef methods[] = {
    {"wait", AS_METHOD(wait_for), METH_FASTCALL | METH_KEYWORDS,
     "wait($self, timeout=None)\n--\n\nWait until the work is done, and raise its error if it "
     "failed.\n\nAfter the timeout (by default the group's) or Ctrl-C, it is still pending."},
    {"is_completed", AS_METHOD(is_completed), METH_NOARGS,
     "is_completed($self)\n--\n\nMake progress, and tell whether the work has ended or failed."},
    {"exception", AS_METHOD(exception), METH_NOARGS,
     "exception($self)\n--\n\nWhy the work failed, or None."},
    {"cancel", AS_METHOD(cancel), METH_NOARGS,
     "cancel($self)\n--\n\nTake back a receive, unless a message has matched it."},
    {"wait_stream", AS_METHOD(wait_stream), METH_O,
     "wait_stream($self, stream, /)\n--\n\nOrder what is later put on a CUDA stream after this."},
    {"add_done_callback", AS_METHOD(add_done_callback), METH_O,
     "add_done_callback($self, callback, /)\n--\n\nCall callback(work) once it is done."},
    {"_ended_or_ring", AS_METHOD(ended_or_ring), METH_VARARGS, NULL},
    {0},
};

static PyGetSetDef properties[] = {
    {"source_rank", (getter)get_source_rank, NULL, "Of a receive that is done, else None.", NULL},
    {"is_on_stream", (getter)get_is_on_stream, NULL,
     "Whether it is pending on the GPU, so that wait_stream does not block.", NULL},
    {"tag", (getter)get_tag, NULL, "Of a receive that is done, else None.", NULL},
    {"received_count", (getter)get_received_count, NULL, "Elements that a receive got.", NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "An operation under way. It keeps its buffers alive, even if it is dropped."},
    {Py_tp_dealloc, dealloc},
    {Py_tp_methods, methods},
    {Py_tp_getset, properties},
    {0},
};

PyType_Spec work_spec = {
    .name = "pgshim.Work",
    .basicsize = sizeof(struct work),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = slots,
};
