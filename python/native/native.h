/* The extension module pgshim._native: pg_* on Python's stable ABI. Unless a comment says
 * otherwise, a function needs the GIL, and one that fails has set an exception. */
#ifndef PGS_PYTHON_NATIVE_NATIVE_H
#define PGS_PYTHON_NATIVE_NATIVE_H

#define Py_LIMITED_API 0x030b0000 /* 3.11 made the buffer protocol stable */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pg.h"

/* For tables of methods, whose functions have several signatures. */
#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* ---- library.c ---- */

extern PyMethodDef library_functions[];

/* Changes when the library is finalized, which frees every group. */
extern unsigned library_epoch;

/* True in a forked child. That has its parent's objects but no part in the job, so it must not
 * clean them up. */
bool library_is_inherited(void);

/* Bracket a call that may block. They drop and take the GIL, and hold off finalizing. */
PyThreadState *library_enter(void);
void library_leave(PyThreadState *thread);

/* ---- launcher.c ---- */

/* serve_launcher(socket, script) */
PyObject *launcher_serve(PyObject *module, PyObject *arguments);

/* ---- signals.c ---- */

#define STANDARD_SIGNALS 32

struct signals {
    struct sigaction actions[STANDARD_SIGNALS];
};

/* Bracket loading or starting an MPI, which then keeps only signals that had no handler. */
void signals_save(struct signals *saved);
void signals_restore(const struct signals *saved);

/* ---- errors.c ---- */

/* A new reference to the exception that stands for a status. */
PyObject *error_new(pg_status status, const char *text);
/* Always returns NULL. */
PyObject *error_raise(pg_status status, const char *text);
/* Whether the status is PG_OK; otherwise raises it with pg_last_error(). */
bool succeeded(pg_status status);

/* ---- arguments.c ---- */

enum parameter {
    NO_PARAMETER,
    INPUT,
    OUTPUT,
    BUFFER,
    OP,
    ROOT,
    COUNTS,
    OFFSETS,
    INPUT_COUNTS,
    OUTPUT_COUNTS,
    INPUT_OFFSETS,
    OUTPUT_OFFSETS,
    DST,
    SRC,
    TAG,
    TIMEOUT,
    ASYNC_OP, /* by keyword only */
    PARAMETERS
};

extern const char *const parameter_names[PARAMETERS];

struct signature {
    const char *name;
    int required;
    enum parameter parameters[8];
};

struct arguments {
    const char *call;
    PyObject *values[PARAMETERS]; /* borrowed; NULL where nothing was passed */
};

static inline PyObject *argument_or_none(const struct arguments *arguments,
                                         enum parameter parameter)
{
    return arguments->values[parameter] ? arguments->values[parameter] : Py_None;
}

static inline bool is_given(const struct arguments *arguments, enum parameter parameter)
{
    return argument_or_none(arguments, parameter) != Py_None;
}

/* Sorts the arguments of a METH_FASTCALL | METH_KEYWORDS call into place. */
bool arguments_parse(struct arguments *arguments, const struct signature *signature,
                     PyObject *const *values, Py_ssize_t positional, PyObject *keywords);
/* Raises "CALL: PARAMETER ..." from a format of PyUnicode_FromFormat. Always returns false. */
bool argument_error(const struct arguments *arguments, enum parameter parameter, PyObject *type,
                    const char *format, ...);
/* These leave *value as it is when nothing was passed. */
bool argument_int(const struct arguments *arguments, enum parameter parameter, int *value);
bool argument_seconds(const struct arguments *arguments, enum parameter parameter, double *value);
/* One number for each rank, in memory that the caller frees with PyMem_Free. */
size_t *argument_sizes(const struct arguments *arguments, enum parameter parameter, int ranks);

/* ---- view.c ---- */

struct group;

/* The memory of one argument, which stays put until the view is closed. Zero it first. */
struct view {
    void *data;
    size_t count;
    size_t item_size;
    pg_dtype type; /* 0 for elements that can be moved but not reduced */
    bool read_only;
    Py_buffer buffer;
    PyObject *owner; /* of memory that did not come through the buffer protocol */
};

/* A producer of device memory orders its work before the group's stream. Close the view after a
 * failure too. */
bool view_open(struct view *view, const struct arguments *arguments, enum parameter parameter,
               bool writable, const struct group *group);
/* The same for a tuple with a DLPack capsule for each rank, wherever they lie in the CPU's memory.
 * It fills in each one's bytes and its offset in bytes from `data`, and leaves `count` at 0. */
bool view_open_blocks(struct view *view, const struct arguments *arguments,
                      enum parameter parameter, int ranks, size_t *bytes, size_t *offsets);
void view_close(struct view *view);

/* What to tell the library: elements of a type that it lacks travel as bytes. */
static inline pg_dtype view_wire_type(const struct view *view)
{
    return view->type ? view->type : PG_UINT8;
}

static inline size_t view_wire_scale(const struct view *view)
{
    return view->type ? 1 : view->item_size;
}

/* ---- group.c ---- */

#define MAX_LANES 8 /* each takes as much shared memory as its group */

struct group {
    PyObject ob_base;
    pg_group *handle; /* NULL once destroyed */
    unsigned epoch;
    int rank, size;
    bool closing; /* a thread is destroying it */
    int users;    /* threads that use the handle without the GIL */
    bool is_world;
    struct loan *stranded; /* of failed operations, whose buffers the host may still touch */
    unsigned long long collectives; /* that have been started */
    int lane_limit;                 /* equal on all ranks */
    PyObject *lanes[MAX_LANES];     /* groups, made when they are first needed */
};

extern PyType_Spec group_spec;

/* The handle, or NULL. Only the second raises. */
static inline pg_group *group_peek(const struct group *group)
{
    /* The program may also end MPI itself. */
    return group->epoch == library_epoch && !group->closing && pg_is_initialized() ? group->handle
                                                                                   : NULL;
}
pg_group *group_handle(const struct group *group);
bool group_has_failed(const struct group *group);
/* Bracket a blocking call on a live group, which no other thread may destroy meanwhile. */
PyThreadState *group_use(struct group *group);
void group_release(struct group *group, PyThreadState *thread);

/* ---- loan.c ---- */

/* Everything that one operation borrows. */
struct loan {
    struct view in, out;
    struct group *group;
    int holders;       /* its owner, and the work's callback once that is set */
    bool started;      /* the library has the buffers */
    bool followed;     /* the callback is set */
    atomic_bool ended; /* the callback has run */
    atomic_int bell;   /* an eventfd to ring then, or -1 */
    struct loan *next;
};

struct loan *loan_new(struct group *group);
void loan_end(struct loan *loan);
/* Has the library ring this eventfd when the work ends. */
void loan_ring_at_end(struct loan *loan, pg_work *work, int descriptor);
/* Frees the work, and ends the loan once the work is done. */
void loan_detach(struct loan *loan, pg_work *work);
/* Ends the loans of detached work that is done by now. */
void loans_collect(void);
/* Ends the stranded loans of a group that has been destroyed. */
void loans_write_off(struct group *group);

/* ---- work.c ---- */

extern PyType_Spec work_spec;
extern PyTypeObject *work_type;

/* Both take over the handle and the loan. The second waits for a collective and returns None. */
PyObject *work_new(pg_work *handle, struct loan *loan);
PyObject *work_finish(pg_work *handle, struct loan *loan);

PyObject *work_wait_any(PyObject *module, PyObject *arguments);

/* ---- collectives.c and messages.c: the methods of a group that move data ---- */

typedef PyObject *group_method(struct group *group, PyObject *const *values, Py_ssize_t positional,
                               PyObject *keywords);

group_method group_barrier, group_broadcast, group_reduce, group_allreduce, group_scan,
    group_exscan, group_reduce_scatter, group_gather, group_scatter, group_allgather,
    group_alltoall, group_reduce_scatterv, group_gatherv, group_scatterv, group_allgatherv,
    group_alltoallv;
group_method group_isend, group_irecv, group_sendrecv_if_overlapping;

/* ---- lanes.c ---- */

/* A collective with equal blocks, before it is cut into slices. */
struct whole {
    char *in, *out;
    size_t in_bytes, out_bytes;
    size_t count; /* of one block */
    pg_dtype type;
    pg_op op;
    int root;
};

/* Blocks, without the GIL, until `count` elements of each block are done, from `first` on. */
typedef pg_status lane_collective(pg_group *lane, const struct whole *whole, size_t first,
                                  size_t count);
lane_collective lane_broadcast, lane_reduce, lane_allreduce, lane_reduce_scatter, lane_allgather;

/* Group._allow_lanes(limit) */
PyObject *group_allow_lanes(struct group *group, PyObject *limit);
/* Collective. The number of lanes for a call; 1 leaves it to the group itself, and 0 is failure. */
int lanes_vote(struct group *group, const struct whole *whole, bool blocks);
bool lanes_run(struct group *group, int lanes, lane_collective *collective,
               const struct whole *whole);
void lanes_close(struct group *group);

/* ---- torch_tensor.c ---- */

/* set_tensor_type(torch.Tensor) */
PyObject *torch_set_tensor_type(PyObject *module, PyObject *type);
/* usual_capsule(tensor): None unless it is of that very type, and real, contiguous and in the CPU's
 * memory. */
PyObject *torch_usual_capsule(PyObject *module, PyObject *tensor);
/* Whether a function returns something false, and raises nothing. `argument` may be NULL. */
bool torch_denies(PyObject *question, PyObject *argument);

/* ---- torch_op.c ---- */

/* A function of the PyTorch that is loaded. */
void *torch_function(const char *name);
/* register_all_reduce(name, known_groups, general_path) */
PyObject *torch_register_all_reduce(PyObject *module, PyObject *arguments);
/* A new reference, or NULL if the general path has to find the group or reset its stream. */
struct group *torch_group_on_cpu(const char *name);

/* ---- torch_shortcut.c ---- */

/* all_reduce_shortcut(dispatch, observers) makes the function that stands before `dispatch`. */
PyObject *torch_all_reduce_shortcut(PyObject *module, PyObject *arguments);

/* ---- memory.c ---- */

extern PyType_Spec memory_spec;

#endif
