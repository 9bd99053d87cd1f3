/* A DLPack capsule for the usual tensor, through DLPack's table of C functions. Asking PyTorch from
 * Python whether the tensor is usual, and then for its capsule, costs more than a small sum. */
#include "python/native/native.h"

#include "python/native/dlpack.h"

struct borrowed {
    struct dlpack_tensor description;
    PyObject *tensor;
};

static void give_back(PyObject *capsule)
{
    struct borrowed *borrowed = PyCapsule_GetPointer(capsule, DLPACK_PLAIN);
    Py_DECREF(borrowed->tensor);
    PyMem_Free(borrowed);
}

/* NULL, without an exception, if this PyTorch has no table that fits. */
static const struct dlpack_exchange *find_exchange(PyObject *tensor)
{
    PyObject *capsule = PyObject_GetAttrString(tensor, "__dlpack_c_exchange_api__");
    const struct dlpack_exchange *exchange =
        capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
    Py_XDECREF(capsule);
    PyErr_Clear();
    return exchange && exchange->major == 1 && exchange->describe ? exchange : NULL;
}

static bool is_usual(PyObject *tensor, struct dlpack_tensor *description)
{
    static const struct dlpack_exchange *exchange;
    if (!exchange && !(exchange = find_exchange(tensor)))
        return false;
    if (exchange->describe(tensor, description) != 0) { /* as for a sparse tensor */
        PyErr_Clear();
        return false;
    }
    /* DLPack cannot say that a complex tensor stands for its conjugate. */
    return description->device == DLPACK_CPU && description->data &&
           description->code != DLPACK_COMPLEX && dlpack_is_contiguous(description);
}

PyObject *torch_usual_capsule(PyObject *module, PyObject *tensor)
{
    (void)module;
    struct dlpack_tensor description;
    if (!is_usual(tensor, &description))
        Py_RETURN_NONE;
    struct borrowed *borrowed = PyMem_Malloc(sizeof *borrowed);
    if (!borrowed)
        return PyErr_NoMemory();
    *borrowed = (struct borrowed){description, tensor};
    PyObject *capsule = PyCapsule_New(borrowed, DLPACK_PLAIN, give_back);
    if (capsule)
        Py_INCREF(tensor);
    else
        PyMem_Free(borrowed);
    return capsule;
}
