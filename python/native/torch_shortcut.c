/* What a call of torch.ops.pgshim.all_reduce_ reaches first. PyTorch's dispatcher takes longer than
 * a small sum, and for a usual tensor it only passes the call on, unless a mode, a tracer or a
 * profiler is watching. Every other call goes through it to torch_op.c. */
#include "python/native/native.h"

static PyObject *dispatch;
static PyObject *observers; /* a tuple of functions, each of which tells whether one is watching */

static bool is_unobserved(void)
{
    for (Py_ssize_t i = PyTuple_Size(observers); i-- > 0;)
        if (!torch_denies(PyTuple_GetItem(observers, i), NULL))
            return false;
    return true;
}

static PyObject *all_reduce(PyObject *unused, PyObject *values, PyObject *keywords)
{
    static char *names[] = {"self", "group_name", NULL};
    PyObject *tensor, *capsule = NULL;
    const char *group_name = "";
    struct group *group = NULL;
    if (!PyArg_ParseTupleAndKeywords(values, keywords, "O|s", names, &tensor, &group_name)) {
        PyErr_Clear(); /* PyTorch words its own errors */
        return PyObject_Call(dispatch, values, keywords);
    }
    if (is_unobserved() && (capsule = torch_usual_capsule(unused, tensor)) && capsule != Py_None)
        group = torch_group_on_cpu(group_name);
    if (!group)
        PyErr_Clear();
    PyObject *result = group ? group_allreduce(group, &capsule, 1, NULL)
                             : PyObject_Call(dispatch, values, keywords);
    Py_XDECREF(capsule);
    Py_XDECREF((PyObject *)group);
    /* Under torch.func, the dispatcher's result is a new wrapper that has lost its history. */
    Py_XDECREF(result);
    return result ? Py_NewRef(tensor) : NULL;
}

PyObject *torch_all_reduce_shortcut(PyObject *module, PyObject *values)
{
    static PyMethodDef shortcut = {"all_reduce_", AS_METHOD(all_reduce),
                                   METH_VARARGS | METH_KEYWORDS, NULL};
    if (!PyArg_ParseTuple(values, "OO!", &dispatch, &PyTuple_Type, &observers))
        return NULL;
    Py_INCREF(dispatch);
    Py_INCREF(observers);
    return PyCFunction_New(&shortcut, module);
}
