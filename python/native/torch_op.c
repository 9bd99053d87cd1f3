/* The CPU kernel of torch.ops.pgshim.all_reduce_; pgshim._torch.ops has the rest of the op.
 *
 * It uses PyTorch's stable C ABI (torch/csrc/stable/c/shim.h, as of 2.10) and finds the functions
 * in the library that `import torch` has loaded. So one build serves every PyTorch, and needs none.
 */
#include "python/native/native.h"

#include <dlfcn.h>

#include "python/native/dlpack.h"

typedef struct tensor tensor;
typedef struct string string;
typedef struct library library;

/* The arguments, which the kernel owns, and afterwards its results. */
union slot {
    uint64_t bits;
    tensor *tensor;
    string *string;
};
typedef void boxed_kernel(union slot *stack, uint64_t arguments, uint64_t results);

/* Those that return a number give 0 for success. */
#define TORCH_FUNCTIONS(X)                                                                       \
    X(int32_t, aoti_torch_library_init_impl, const char *, const char *, const char *, uint32_t, \
      library **)                                                                                \
    X(int32_t, aoti_torch_library_impl, library *, const char *, boxed_kernel *)                 \
    X(int32_t, aoti_torch_get_data_ptr, tensor *, char **)                                       \
    X(int32_t, aoti_torch_get_dim, tensor *, int64_t *)                                          \
    X(int32_t, aoti_torch_get_sizes, tensor *, const int64_t **)                                 \
    X(int32_t, aoti_torch_get_strides, tensor *, const int64_t **)                               \
    X(int32_t, aoti_torch_get_dtype, tensor *, int32_t *)                                        \
    X(int32_t, aoti_torch_new_tensor_handle, tensor *, tensor **)                                \
    X(int32_t, aoti_torch_delete_tensor_object, tensor *)                                        \
    X(int32_t, torch_string_c_str, string *, const char **)                                      \
    X(int32_t, torch_delete_string, string *)                                                    \
    X(void, aoti_torch_check, bool, const char *, const char *, uint32_t, const char *)

#define DECLARE(result, name, ...) static result (*name)(__VA_ARGS__);
TORCH_FUNCTIONS(DECLARE)

static struct dtype {
    const char *getter; /* of PyTorch's number for it */
    uint8_t code, bits;
    int32_t number;
} dtypes[] = {
    {"aoti_torch_dtype_bfloat16", DLPACK_BFLOAT, .bits = 16},
    {"aoti_torch_dtype_float32", DLPACK_FLOAT, .bits = 32},
    {"aoti_torch_dtype_float16", DLPACK_FLOAT, .bits = 16},
    {"aoti_torch_dtype_float64", DLPACK_FLOAT, .bits = 64},
    {"aoti_torch_dtype_int64", DLPACK_INT, .bits = 64},
    {"aoti_torch_dtype_int32", DLPACK_INT, .bits = 32},
    {"aoti_torch_dtype_int16", DLPACK_INT, .bits = 16},
    {"aoti_torch_dtype_int8", DLPACK_INT, .bits = 8},
    {"aoti_torch_dtype_uint64", DLPACK_UINT, .bits = 64},
    {"aoti_torch_dtype_uint32", DLPACK_UINT, .bits = 32},
    {"aoti_torch_dtype_uint16", DLPACK_UINT, .bits = 16},
    {"aoti_torch_dtype_uint8", DLPACK_UINT, .bits = 8},
    {"aoti_torch_dtype_bool", DLPACK_BOOL, .bits = 8},
    {"aoti_torch_dtype_complex64", DLPACK_COMPLEX, .bits = 64},
    {"aoti_torch_dtype_complex128", DLPACK_COMPLEX, .bits = 128},
    {0},
};

static PyObject *known_groups; /* a dict of pgshim.ProcessGroup by torch's name */
static PyObject *general_path; /* takes a capsule and a group's name */

/* ---- A tensor as a DLPack capsule ---- */

static void delete_export(struct dlpack_versioned *export)
{
    aoti_torch_delete_tensor_object(export->context);
    free(export);
}

static void delete_unused_capsule(PyObject *capsule)
{
    if (PyCapsule_IsValid(capsule, DLPACK_VERSIONED))
        delete_export(PyCapsule_GetPointer(capsule, DLPACK_VERSIONED));
}

static bool describe(tensor *self, struct dlpack_tensor *description)
{
    int32_t number;
    int64_t dimensions;
    if (aoti_torch_get_dtype(self, &number) || aoti_torch_get_dim(self, &dimensions) ||
        aoti_torch_get_data_ptr(self, &description->data) ||
        aoti_torch_get_sizes(self, &description->shape) ||
        aoti_torch_get_strides(self, &description->strides)) {
        PyErr_SetString(PyExc_ValueError, "the tensor has no memory");
        return false;
    }
    const struct dtype *dtype = dtypes;
    while (dtype->getter && dtype->number != number)
        dtype++;
    if (!dtype->getter)
        PyErr_SetString(PyExc_TypeError, "the tensor has a dtype that cannot be reduced");
    description->dimensions = (int32_t)dimensions;
    description->code = dtype->code;
    description->bits = dtype->bits;
    return dtype->getter != NULL;
}

static PyObject *capsule_of(tensor *self, const struct dlpack_tensor *description)
{
    tensor *reference;
    struct dlpack_versioned *export = malloc(sizeof *export);
    if (!export || aoti_torch_new_tensor_handle(self, &reference)) {
        free(export);
        return PyErr_NoMemory();
    }
    *export = (struct dlpack_versioned){
        .major = 1, .context = reference, .deleter = delete_export, .tensor = *description};
    PyObject *capsule = PyCapsule_New(export, DLPACK_VERSIONED, delete_unused_capsule);
    if (!capsule)
        delete_export(export);
    return capsule;
}

/* ---- The kernel ---- */

struct group *torch_group_on_cpu(const char *name)
{
    if (!known_groups) /* PyTorch took no kernel */
        return NULL;
    struct group *group = (struct group *)PyDict_GetItemString(known_groups, name);
    pg_group *handle = group ? group_peek(group) : NULL;
    if (!handle || pg_group_stream_order(handle) || pg_group_stream(handle))
        return NULL;
    return (struct group *)Py_NewRef((PyObject *)group);
}

static bool sum(tensor *self, const char *group_name)
{
    struct dlpack_tensor description = {.device = DLPACK_CPU, .lanes = 1};
    PyObject *capsule = describe(self, &description) ? capsule_of(self, &description) : NULL;
    if (!capsule)
        return false;
    struct group *group =
        dlpack_is_contiguous(&description) ? torch_group_on_cpu(group_name) : NULL;
    PyObject *result = group ? group_allreduce(group, &capsule, 1, NULL)
                             : PyObject_CallFunction(general_path, "Os", capsule, group_name);
    Py_XDECREF((PyObject *)group);
    Py_DECREF(capsule);
    Py_XDECREF(result);
    return result != NULL;
}

static int raise_again(void *exception)
{
    PyErr_SetObject((PyObject *)Py_TYPE((PyObject *)exception), exception);
    Py_DECREF((PyObject *)exception);
    return -1;
}

/* Only text can pass through PyTorch, as a RuntimeError. Ctrl-C and sys.exit in a signal handler
 * must stay what they are, so the interpreter raises those as soon as the op has returned. */
static void take_exception(char *text, size_t room)
{
    bool is_error = PyErr_ExceptionMatches(PyExc_Exception);
    PyObject *type, *exception, *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    if (!is_error && Py_AddPendingCall(raise_again, exception) == 0)
        return;
    PyObject *message = PyObject_Str(exception);
    const char *reason = message ? PyUnicode_AsUTF8AndSize(message, NULL) : NULL;
    snprintf(text, room, "pgshim::all_reduce_: %s", reason ? reason : "failed");
    PyErr_Clear();
    Py_XDECREF(message);
    Py_DECREF(exception);
}

/* (Tensor(a!) self, str group_name), which returns self or nothing. Called without the GIL. */
static void all_reduce(union slot *stack, uint64_t arguments, uint64_t results)
{
    (void)arguments;
    const char *group_name = "";
    char failure[1024];
    failure[0] = '\0';
    torch_string_c_str(stack[1].string, &group_name);
    PyGILState_STATE gil = PyGILState_Ensure();
    if (!sum(stack[0].tensor, group_name))
        take_exception(failure, sizeof failure);
    PyGILState_Release(gil);
    torch_delete_string(stack[1].string);
    if (results == 0 || failure[0])
        aoti_torch_delete_tensor_object(stack[0].tensor);
    if (failure[0]) /* throws a C++ exception through this frame */
        aoti_torch_check(false, __func__, __FILE__, __LINE__, failure);
}

/* ---- Registering it ---- */

static bool find_functions(void)
{
#define FIND(result, name, ...) found = found && (name = torch_function(#name));
    bool found = true;
    TORCH_FUNCTIONS(FIND)
    for (struct dtype *dtype = dtypes; found && dtype->getter; dtype++) {
        int32_t (*getter)(void) = torch_function(dtype->getter);
        found = getter != NULL;
        dtype->number = found ? getter() : 0;
    }
    return found;
}

void *torch_function(const char *name)
{
    static void *libtorch;
    if (!libtorch)
        libtorch = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
    void *function = libtorch ? dlsym(libtorch, name) : NULL;
    if (!function)
        PyErr_Format(PyExc_ImportError, "this PyTorch has no %s in libtorch_cpu.so", name);
    return function;
}

PyObject *torch_register_all_reduce(PyObject *module, PyObject *values)
{
    (void)module;
    const char *name;
    PyObject *groups, *general;
    library *kernels; /* never freed, which would take the kernel back */
    if (!PyArg_ParseTuple(values, "sO!O", &name, &PyDict_Type, &groups, &general) ||
        !find_functions())
        return NULL;
    known_groups = Py_NewRef(groups);
    general_path = Py_NewRef(general);
    if (aoti_torch_library_init_impl("pgshim", "CPU", __FILE__, __LINE__, &kernels) ||
        aoti_torch_library_impl(kernels, name, all_reduce))
        return PyErr_Format(PyExc_ImportError, "PyTorch refuses the kernel of pgshim::%s", name);
    Py_RETURN_NONE;
}
