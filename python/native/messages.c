/* Point-to-point. The blocking forms are built from these in Python. */
#include "python/native/native.h"

static bool post_send(const struct arguments *arguments, struct loan *loan, pg_work **work)
{
    struct view *view = &loan->in;
    int dst = 0, tag = 0;
    return argument_int(arguments, DST, &dst) && argument_int(arguments, TAG, &tag) &&
           view_open(view, arguments, BUFFER, false, loan->group) && group_handle(loan->group) &&
           succeeded(pg_isend(loan->group->handle, view->data, view->count * view_wire_scale(view),
                              view_wire_type(view), dst, tag, work));
}

static bool post_receive(const struct arguments *arguments, struct loan *loan, pg_work **work)
{
    struct view *view = &loan->out;
    int src = PG_ANY_SOURCE, tag = arguments->values[TAG] == Py_None ? PG_ANY_TAG : 0;
    return (!is_given(arguments, SRC) || argument_int(arguments, SRC, &src)) &&
           (!is_given(arguments, TAG) || argument_int(arguments, TAG, &tag)) &&
           view_open(view, arguments, BUFFER, true, loan->group) && group_handle(loan->group) &&
           succeeded(pg_irecv(loan->group->handle, view->data, view->count * view_wire_scale(view),
                              view_wire_type(view), src, tag, work));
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
