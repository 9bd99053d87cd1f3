/* Finds the memory of an argument: by the buffer protocol, in a DLPack capsule, or through
 * pgshim._foreign, which asks objects for a capsule or reads their array interface. */
#include "python/native/native.h"

#include "python/native/dlpack.h"

/* Elements are told apart by their size and a kind: NumPy's letters, and these two. */
#define BFLOAT 'B'
#define OPAQUE 'V'

#define NOT_CONTIGUOUS "is not contiguous in row-major order"

static pg_dtype type_of(int kind, size_t size)
{
    static const pg_dtype signed_types[17] = {
        [1] = PG_INT8, [2] = PG_INT16, [4] = PG_INT32, [8] = PG_INT64};
    static const pg_dtype unsigned_types[17] = {
        [1] = PG_UINT8, [2] = PG_UINT16, [4] = PG_UINT32, [8] = PG_UINT64};
    static const pg_dtype real_types[17] = {[2] = PG_FLOAT16, [4] = PG_FLOAT32, [8] = PG_FLOAT64};
    static const pg_dtype complex_types[17] = {[8] = PG_COMPLEX64, [16] = PG_COMPLEX128};
    if (size > 16)
        return 0;
    switch (kind) {
    case 'i':
        return signed_types[size];
    case 'u':
        return unsigned_types[size];
    case 'f':
        return real_types[size];
    case 'c':
        return complex_types[size];
    case 'b':
        return size == 1 ? PG_BOOL : 0;
    case BFLOAT:
        return size == 2 ? PG_BFLOAT16 : 0;
    }
    return 0;
}

/* Of a format in the syntax of the struct module. */
static int kind_of_format(const char *format)
{
    const char native_order = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>';
    format += *format == '@' || *format == '=' || *format == native_order;
    if (format[0] == 'Z' && (format[1] == 'f' || format[1] == 'd') && !format[2])
        return 'c';
    if (!format[0] || format[1])
        return OPAQUE;
    return strchr("fde", *format)      ? 'f'
           : strchr("bhilqn", *format) ? 'i'
           : strchr("BHILQN", *format) ? 'u'
           : *format == '?'            ? 'b'
                                       : OPAQUE;
}

/* The names of a record's fields stand between colons. */
static bool format_has_objects(const char *format)
{
    for (bool in_name = false; *format; format++) {
        in_name ^= *format == ':';
        if (!in_name && *format == 'O')
            return true;
    }
    return false;
}

/* Each reader returns NULL, or what is wrong with the memory. */
static const char *read_buffer(struct view *view)
{
    const Py_buffer *buffer = &view->buffer;
    const char *format = buffer->format ? buffer->format : "B";
    if (!PyBuffer_IsContiguous(buffer, 'C'))
        return NOT_CONTIGUOUS;
    view->data = buffer->buf;
    view->item_size = buffer->itemsize;
    view->count = buffer->itemsize ? buffer->len / buffer->itemsize : 0;
    view->type = type_of(kind_of_format(format), view->item_size);
    view->read_only = buffer->readonly;
    return !view->type && format_has_objects(format) ? "holds Python objects" : NULL;
}

static const char *read_tensor(struct view *view, const struct dlpack_tensor *tensor)
{
    static const char kinds[UINT8_MAX + 1] = {
        [DLPACK_INT] = 'i',       [DLPACK_UINT] = 'u',    [DLPACK_FLOAT] = 'f',
        [DLPACK_BFLOAT] = BFLOAT, [DLPACK_COMPLEX] = 'c', [DLPACK_BOOL] = 'b'};
    if (tensor->device != DLPACK_CPU && tensor->device != DLPACK_CUDA &&
        tensor->device != DLPACK_CUDA_HOST && tensor->device != DLPACK_CUDA_MANAGED)
        return "is on a device that is neither the CPU nor a CUDA GPU";
    if (tensor->bits * tensor->lanes % 8)
        return "has elements that are not whole bytes";

    view->count = 1;
    for (int i = 0; i < tensor->dimensions; i++)
        view->count *= tensor->shape[i];
    view->data = tensor->data + tensor->byte_offset;
    view->item_size = tensor->bits * tensor->lanes / 8;
    view->type = tensor->lanes == 1 ? type_of(kinds[tensor->code], view->item_size) : 0;
    return dlpack_is_contiguous(tensor) ? NULL : NOT_CONTIGUOUS;
}

/* The capsule is not marked as used, so its own destructor gives the memory back. */
static const char *read_capsule(struct view *view, PyObject *capsule)
{
    if (PyCapsule_IsValid(capsule, DLPACK_PLAIN))
        return read_tensor(view, PyCapsule_GetPointer(capsule, DLPACK_PLAIN));
    if (!PyCapsule_IsValid(capsule, DLPACK_VERSIONED))
        return "is not an unused DLPack capsule";
    const struct dlpack_versioned *versioned = PyCapsule_GetPointer(capsule, DLPACK_VERSIONED);
    if (versioned->major != 1)
        return "has a DLPack version other than 1";
    /* Results written to a copy would be lost. */
    view->read_only = versioned->flags & (DLPACK_READ_ONLY | DLPACK_COPIED);
    return read_tensor(view, &versioned->tensor);
}

/* Of a pgshim._foreign.DescribedArray. */
static const char *read_described_array(struct view *view, PyObject *array)
{
    PyObject *owner;
    unsigned long long address;
    Py_ssize_t count, item_size;
    int kind, read_only, contiguous;
    if (!PyArg_ParseTuple(array, "OKnCnpp", &owner, &address, &count, &kind, &item_size, &read_only,
                          &contiguous))
        return "has a malformed __dlpack__ or __cuda_array_interface__";
    view->data = (void *)(uintptr_t)address;
    view->count = count;
    view->item_size = item_size;
    view->type = type_of(kind, item_size);
    view->read_only = read_only;
    return contiguous ? NULL : NOT_CONTIGUOUS;
}

static PyObject *export_foreign(const struct arguments *arguments, enum parameter parameter,
                                const struct group *group)
{
    PyObject *foreign = PyImport_ImportModule("pgshim._foreign");
    if (!foreign)
        return NULL;
    PyObject *exported =
        PyObject_CallMethod(foreign, "export", "ssOO", arguments->call, parameter_names[parameter],
                            argument_or_none(arguments, parameter), group);
    Py_DECREF(foreign);
    return exported;
}

bool view_open(struct view *view, const struct arguments *arguments, enum parameter parameter,
               bool writable, const struct group *group)
{
    PyObject *object = argument_or_none(arguments, parameter);
    const char *fault;
    if (PyCapsule_CheckExact(object)) {
        view->owner = Py_NewRef(object);
        fault = read_capsule(view, object);
    } else if (PyObject_GetBuffer(object, &view->buffer, PyBUF_RECORDS_RO) == 0) {
        fault = read_buffer(view);
    } else {
        PyErr_Clear();
        view->owner = export_foreign(arguments, parameter, group);
        if (!view->owner)
            return false;
        fault = PyCapsule_CheckExact(view->owner) ? read_capsule(view, view->owner)
                                                  : read_described_array(view, view->owner);
    }
    if (!fault && writable && view->read_only)
        fault = "is read-only";
    /* An empty view may sit at any address, which must not look like a call in place. */
    if (view->count == 0)
        view->data = NULL;
    return !fault || argument_error(arguments, parameter, PyExc_ValueError, "%s", fault);
}

static bool read_blocks(struct view *view, const struct arguments *arguments,
                        enum parameter parameter, int ranks, size_t *bytes, size_t *addresses)
{
    for (int rank = 0; rank < ranks; rank++) {
        struct view block = {0};
        const char *fault = read_capsule(&block, PyTuple_GetItem(view->owner, rank));
        if (fault)
            return argument_error(arguments, parameter, PyExc_ValueError, "has a block that %s",
                                  fault);
        if (rank > 0 && (block.type != view->type || block.item_size != view->item_size))
            return argument_error(arguments, parameter, PyExc_TypeError,
                                  "has blocks of different element types");
        view->type = block.type;
        view->item_size = block.item_size;
        bytes[rank] = block.count * block.item_size;
        addresses[rank] = bytes[rank] ? (uintptr_t)block.data : SIZE_MAX;
    }
    return true;
}

bool view_open_blocks(struct view *view, const struct arguments *arguments,
                      enum parameter parameter, int ranks, size_t *bytes, size_t *offsets)
{
    view->owner = Py_NewRef(arguments->values[parameter]);
    if (PyTuple_Size(view->owner) != ranks)
        return argument_error(arguments, parameter, PyExc_ValueError,
                              "must have a block for each of %d ranks", ranks);
    if (!read_blocks(view, arguments, parameter, ranks, bytes, offsets))
        return false;
    size_t lowest = SIZE_MAX;
    for (int rank = 0; rank < ranks; rank++)
        lowest = offsets[rank] < lowest ? offsets[rank] : lowest;
    for (int rank = 0; rank < ranks; rank++)
        offsets[rank] = bytes[rank] ? offsets[rank] - lowest : 0;
    view->data = lowest == SIZE_MAX ? NULL : (void *)lowest;
    return true;
}

void view_close(struct view *view)
{
    if (view->buffer.obj)
        PyBuffer_Release(&view->buffer);
    Py_CLEAR(view->owner);
}
