#include "python/native/native.h"

static struct PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "pgshim._native",
    .m_size = -1, /* MPI is one per process, and so is this module */
    .m_methods = library_functions,
};

static PyMethodDef torch_functions[] = {
    {"all_reduce_shortcut", torch_all_reduce_shortcut, METH_VARARGS, NULL},
    {"register_all_reduce", torch_register_all_reduce, METH_VARARGS, NULL},
    {"set_tensor_type", torch_set_tensor_type, METH_O, NULL},
    {"usual_capsule", torch_usual_capsule, METH_O, NULL},
    {0},
};

/* The module owns the type. */
static PyTypeObject *add_type(PyObject *module, PyType_Spec *spec)
{
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);
    bool added = type && PyModule_AddType(module, type) == 0;
    Py_XDECREF((PyObject *)type);
    return added ? type : NULL;
}

PyMODINIT_FUNC PyInit__native(void)
{
    PyObject *module = PyModule_Create(&definition);
    if (!module)
        return NULL;
    work_type = add_type(module, &work_spec);
    if (!work_type || !add_type(module, &group_spec) || !add_type(module, &memory_spec) ||
        PyModule_AddFunctions(module, torch_functions) < 0)
        Py_CLEAR(module);
    return module;
}
