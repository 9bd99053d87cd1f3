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

static PyObject *tensor_type; /* NULL if this PyTorch has no table that fits */
static PyObject *is_neg;
static const struct dlpack_exchange *exchange;

PyObject *torch_set_tensor_type(PyObject *module, PyObject *type)
{
    (void)module;
    if (!(is_neg = PyObject_GetAttrString(type, "is_neg")))
        return NULL;
    PyObject *capsule = PyObject_GetAttrString(type, "__dlpack_c_exchange_api__");
    exchange = capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
    Py_XDECREF(capsule);
    PyErr_Clear();
    if (exchange && exchange->major == 1 && exchange->describe)
        tensor_type = Py_NewRef(type);
    Py_RETURN_NONE;
}

bool torch_denies(PyObject *question, PyObject *argument)
{
    PyObject *answer = PyObject_CallFunctionObjArgs(question, argument, NULL);
    int is_true = answer ? PyObject_IsTrue(answer) : -1;
    Py_XDECREF(answer);
    if (is_true < 0)
        PyErr_Clear();
    return is_true == 0;
}

static bool is_usual(PyObject *tensor, struct dlpack_tensor *description)
{
    if ((PyObject *)Py_TYPE(tensor) != tensor_type)
        return false;
    if (exchange->describe(tensor, description) != 0) { /* as for a sparse tensor */
        PyErr_Clear();
        return false;
    }
    /* DLPack cannot say that a tensor stands for its conjugate or its negative. */
    return description->device == DLPACK_CPU && description->data &&
           description->code != DLPACK_COMPLEX && description->code <= DLPACK_BOOL &&
           dlpack_is_contiguous(description) && torch_denies(is_neg, tensor);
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
