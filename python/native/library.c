/* Starting and ending the library, and the functions that need no group. */
#include "python/native/native.h"

#include <unistd.h>

#define STRAGGLER_PATIENCE_MS 500 /* several slices of a wait */

unsigned library_epoch;

static bool started;
static bool finalizes_at_exit;
static pid_t owner;
static atomic_int threads_inside;

bool library_is_inherited(void)
{
    return getpid() != owner;
}

PyThreadState *library_enter(void)
{
    atomic_fetch_add_explicit(&threads_inside, 1, memory_order_relaxed);
    return PyEval_SaveThread();
}

void library_leave(PyThreadState *thread)
{
    /* Pairs with the loads before pg_finalize, which frees what this thread was using. */
    atomic_fetch_sub_explicit(&threads_inside, 1, memory_order_release);
    PyEval_RestoreThread(thread);
}

/* MPI_Finalize waits for the peers, which may be waiting for this rank. So a rank that failed
 * leaves without it and the launcher ends the job. Python's atexit cannot see the exit status. */
static void finalize_after_success(int exit_status, void *unused)
{
    (void)unused;
    if (exit_status != 0 || !started || library_is_inherited())
        return;
    /* A daemon thread stops for good at the end of its wait's slice. */
    for (int ms = 0; atomic_load(&threads_inside) && ms < STRAGGLER_PATIENCE_MS; ms++)
        usleep(1000);
    if (atomic_load(&threads_inside))
        fputs("pgshim: a thread is still in a call at exit, so MPI is not finalized\n", stderr);
    else if (pg_finalize() != PG_OK)
        fprintf(stderr, "pgshim: %s\n", pg_last_error());
}

/* Comes before each call that would make the library look for an MPI by itself. */
static bool load_host(void)
{
    struct signals signals;
    signals_save(&signals);
    PyObject *host = PyImport_ImportModule("pgshim._host");
    PyObject *none = host ? PyObject_CallMethod(host, "load", NULL) : NULL;
    if (none)
        (void)pg_host_version(); /* where Python has left the loading to the library */
    signals_restore(&signals);
    Py_XDECREF(host);
    Py_XDECREF(none);
    return none != NULL;
}

static PyObject *init(PyObject *module, PyObject *finalize_at_exit)
{
    (void)module;
    if (started)
        Py_RETURN_NONE;
    if (!load_host())
        return NULL;
    struct signals signals;
    signals_save(&signals);
    PyThreadState *thread = library_enter();
    pg_status status = pg_init();
    library_leave(thread);
    signals_restore(&signals);
    if (!succeeded(status))
        return NULL;
    started = true;
    owner = getpid();
    if (finalize_at_exit == Py_True && !finalizes_at_exit) {
        finalizes_at_exit = true;
        on_exit(finalize_after_success, NULL);
    }
    Py_RETURN_NONE;
}

static PyObject *finalize(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    if (!started || library_is_inherited())
        Py_RETURN_NONE;
    if (atomic_load(&threads_inside))
        return error_raise(PG_ERR_STATE, "finalize: another thread is still in a call");
    /* The GIL stays held, so that no thread enters while the groups go. */
    pg_status status = pg_finalize();
    started = pg_is_initialized() && status != PG_OK;
    library_epoch += !started;
    if (!succeeded(status))
        return NULL;
    loans_collect();
    Py_RETURN_NONE;
}

static PyObject *is_initialized(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    return PyBool_FromLong(started && pg_is_initialized());
}

static PyObject *mpi_has_started(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    return load_host() ? PyBool_FromLong(pg_host_state() != PG_MPI_NOT_STARTED) : NULL;
}

static PyObject *version(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    return PyUnicode_FromString(pg_version());
}

static PyObject *host_version(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    if (!load_host())
        return NULL;
    const char *text = pg_host_version();
    return text ? PyUnicode_FromString(text) : error_raise(PG_ERR_HOST, pg_last_error());
}

static PyObject *max_tag(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    int tag = pg_max_tag();
    return tag >= 0 ? PyLong_FromLong(tag) : error_raise(PG_ERR_STATE, pg_last_error());
}

static PyObject *progress(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    if (!succeeded(pg_progress()))
        return NULL;
    loans_collect();
    Py_RETURN_NONE;
}

static PyObject *report_count(PyObject *module, PyObject *values, PyObject *keywords)
{
    (void)module;
    static char *names[] = {"call", "path", "detail", NULL};
    const char *call = NULL, *path = NULL, *detail = NULL;
    if (!PyArg_ParseTupleAndKeywords(values, keywords, "|zzz", names, &call, &path, &detail))
        return NULL;
    return PyLong_FromUnsignedLongLong(pg_report_count(call, path, detail));
}

static PyObject *report_is_due(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    return PyBool_FromLong(pg_report_is_due());
}

PyMethodDef library_functions[] = {
    {"init", init, METH_O, NULL},
    {"mpi_has_started", mpi_has_started, METH_NOARGS, NULL},
    {"serve_launcher", launcher_serve, METH_VARARGS, NULL},
    {"version", version, METH_NOARGS, NULL},
    {"wait_any", work_wait_any, METH_VARARGS, NULL},
    {"finalize", finalize, METH_NOARGS,
     "finalize()\n--\n\nDestroy all groups, and end MPI if pgshim started it."},
    {"is_initialized", is_initialized, METH_NOARGS,
     "is_initialized()\n--\n\nWhether the library is running."},
    {"host_version", host_version, METH_NOARGS,
     "host_version()\n--\n\nThe MPI underneath, as in 'MPICH 4.0.2'."},
    {"max_tag", max_tag, METH_NOARGS, "max_tag()\n--\n\nThe highest tag that a message may have."},
    {"progress", progress, METH_NOARGS,
     "progress()\n--\n\nAdvance all pending work once, without blocking."},
    {"report_is_due", report_is_due, METH_NOARGS, NULL},
    {"report_count", AS_METHOD(report_count), METH_VARARGS | METH_KEYWORDS,
     "report_count(call=None, path=None, detail=None)\n--\n\n"
     "How many of this rank's finished calls match. Counting needs PGSHIM_REPORT=1."},
    {0},
};
