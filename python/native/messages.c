/* Point-to-point. The blocking forms are built from these in Python. */
#include "python/native/native.h"

struct address {
    int peer, tag;
};

static bool read_send(const struct arguments *arguments, struct loan *loan, struct address *to)
{
    *to = (struct address){0};
    return argument_int(arguments, DST, &to->peer) && argument_int(arguments, TAG, &to->tag) &&
           view_open(&loan->in, arguments, BUFFER, false, loan->group) && group_handle(loan->group);
}

static bool read_receive(const struct arguments *arguments, struct loan *loan, struct address *from)
{
    *from = (struct address){PG_ANY_SOURCE, arguments->values[TAG] == Py_None ? PG_ANY_TAG : 0};
    return (!is_given(arguments, SRC) || argument_int(arguments, SRC, &from->peer)) &&
           (!is_given(arguments, TAG) || argument_int(arguments, TAG, &from->tag)) &&
           view_open(&loan->out, arguments, BUFFER, true, loan->group) && group_handle(loan->group);
}

static bool post_send(const struct arguments *arguments, struct loan *loan, pg_work **work)
{
    const struct view *view = &loan->in;
    struct address to;
    return read_send(arguments, loan, &to) &&
           succeeded(pg_isend(loan->group->handle, view->data, view->count * view_wire_scale(view),
                              view_wire_type(view), to.peer, to.tag, work));
}

static bool post_receive(const struct arguments *arguments, struct loan *loan, pg_work **work)
{
    const struct view *view = &loan->out;
    struct address from;
    return read_receive(arguments, loan, &from) &&
           succeeded(pg_irecv(loan->group->handle, view->data, view->count * view_wire_scale(view),
                              view_wire_type(view), from.peer, from.tag, work));
}

static PyObject *start(struct group *group, const struct arguments *arguments,
                       bool (*post)(const struct arguments *, struct loan *, pg_work **))
{
    struct loan *loan = loan_new(group);
    if (!loan)
        return NULL;
    pg_work *work;
    if (post(arguments, loan, &work))
        return work_new(work, loan);
    loan_end(loan);
    return NULL;
}

PyObject *group_isend(struct group *group, PyObject *const *values, Py_ssize_t positional,
                      PyObject *keywords)
{
    static const struct signature signature = {"isend", 2, {BUFFER, DST, TAG}};
    struct arguments arguments;
    if (!arguments_parse(&arguments, &signature, values, positional, keywords))
        return NULL;
    return start(group, &arguments, post_send);
}

PyObject *group_irecv(struct group *group, PyObject *const *values, Py_ssize_t positional,
                      PyObject *keywords)
{
    static const struct signature signature = {"irecv", 1, {BUFFER, SRC, TAG}};
    struct arguments arguments;
    if (!arguments_parse(&arguments, &signature, values, positional, keywords))
        return NULL;
    return start(group, &arguments, post_receive);
}

/* Only the library's own call can send from a copy wherever the buffer lies. */
static PyObject *exchange_if_overlapping(struct loan *loan, struct address to, struct address from)
{
    const struct view *in = &loan->in, *out = &loan->out;
    const size_t in_bytes = in->count * in->item_size, out_bytes = out->count * out->item_size;
    const uintptr_t source = (uintptr_t)in->data, target = (uintptr_t)out->data;
    if (source + in_bytes <= target || target + out_bytes <= source)
        Py_RETURN_NONE;
    const pg_dtype type = in->type == out->type ? view_wire_type(out) : PG_UINT8;
    const size_t unit = pg_dtype_size(type);
    pg_envelope found;
    PyThreadState *thread = group_use(loan->group);
    pg_status status = pg_sendrecv(loan->group->handle, in->data, in_bytes / unit, to.peer, to.tag,
                                   out->data, out_bytes / unit, from.peer, from.tag, type, &found);
    group_release(loan->group, thread);
    return succeeded(status) ? Py_BuildValue("iin", found.source, found.tag,
                                             (Py_ssize_t)(found.count * unit / out->item_size))
                             : NULL;
}

/* Takes the three arguments of isend and then those of irecv. Returns the envelope, or None. */
PyObject *group_sendrecv_if_overlapping(struct group *group, PyObject *const *values,
                                        Py_ssize_t positional, PyObject *keywords)
{
    static const struct signature sending = {"sendrecv", 3, {BUFFER, DST, TAG}};
    static const struct signature receiving = {"sendrecv", 3, {BUFFER, SRC, TAG}};
    const Py_ssize_t half = positional / 2;
    struct arguments sent, received;
    struct address to, from;
    struct loan *loan = NULL;
    (void)keywords;
    if (!arguments_parse(&sent, &sending, values, half, NULL) ||
        !arguments_parse(&received, &receiving, values + half, half, NULL) ||
        !(loan = loan_new(group)))
        return NULL;
    PyObject *result = read_send(&sent, loan, &to) && read_receive(&received, loan, &from)
                           ? exchange_if_overlapping(loan, to, from)
                           : NULL;
    loan_end(loan);
    return result;
}
