/* pgshim.Memory: pg_alloc behind the buffer protocol. Every view holds a reference to it. */
#include "python/native/native.h"

struct memory {
    PyObject ob_base;
    void *data;
    Py_ssize_t bytes;
};

static PyObject *memory_new(PyTypeObject *type, PyObject *values, PyObject *keywords)
{
    static char *names[] = {"nbytes", NULL};
    Py_ssize_t bytes;
    if (!PyArg_ParseTupleAndKeywords(values, keywords, "n:Memory", names, &bytes))
        return NULL;
    if (bytes < 0)
        return PyErr_Format(PyExc_ValueError, "Memory: nbytes is negative: %zd", bytes);
    struct memory *memory = (struct memory *)PyType_GenericAlloc(type, 0);
    if (!memory)
        return NULL;
    memory->bytes = bytes;
    if (!succeeded(pg_alloc(bytes ? bytes : 1, &memory->data)))
        Py_CLEAR(memory);
    return (PyObject *)memory;
}

static void dealloc(struct memory *memory)
{
    PyTypeObject *type = Py_TYPE((PyObject *)memory);
    if (memory->data)
        pg_free(memory->data);
    PyObject_Free(memory);
    Py_DECREF((PyObject *)type);
}

static int get_buffer(struct memory *memory, Py_buffer *buffer, int flags)
{
    return PyBuffer_FillInfo(buffer, (PyObject *)memory, memory->data, memory->bytes, 0, flags);
}

static Py_ssize_t length(struct memory *memory)
{
    return memory->bytes;
}

static PyType_Slot slots[] = {
    {Py_tp_doc, "Memory(nbytes)\n--\n\nUninitialized bytes that the node's other ranks can map."},
    {Py_tp_new, memory_new},
    {Py_tp_dealloc, dealloc},
    {Py_bf_getbuffer, get_buffer},
    {Py_sq_length, length},
    {0},
};

PyType_Spec memory_spec = {
    .name = "pgshim.Memory",
    .basicsize = sizeof(struct memory),
    .flags = Py_TPFLAGS_DEFAULT,
    .slots = slots,
};
