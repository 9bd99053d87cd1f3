/* The stable ABI has no parser for fast calls, and a tuple and a dict cost more than a collective.
 */
#include "python/native/native.h"

const char *const parameter_names[PARAMETERS] = {
    [INPUT] = "input",
    [OUTPUT] = "output",
    [BUFFER] = "buffer",
    [OP] = "op",
    [ROOT] = "root",
    [COUNTS] = "counts",
    [OFFSETS] = "offsets",
    [INPUT_COUNTS] = "input_counts",
    [OUTPUT_COUNTS] = "output_counts",
    [INPUT_OFFSETS] = "input_offsets",
    [OUTPUT_OFFSETS] = "output_offsets",
    [DST] = "dst",
    [SRC] = "src",
    [TAG] = "tag",
    [TIMEOUT] = "timeout",
    [ASYNC_OP] = "async_op",
};

bool argument_error(const struct arguments *arguments, enum parameter parameter, PyObject *type,
                    const char *format, ...)
{
    PyErr_Clear();
    va_list values;
    va_start(values, format);
    PyObject *text = PyUnicode_FromFormatV(format, values);
    va_end(values);
    if (text)
        PyErr_Format(type, "%s: %s %U", arguments->call, parameter_names[parameter], text);
    Py_XDECREF(text);
    return false;
}

static bool place_keyword(struct arguments *arguments, const struct signature *signature,
                          PyObject *keyword, PyObject *value)
{
    for (const enum parameter *parameter = signature->parameters; *parameter; parameter++) {
        if (PyUnicode_CompareWithASCIIString(keyword, parameter_names[*parameter]) != 0)
            continue;
        if (arguments->values[*parameter])
            return argument_error(arguments, *parameter, PyExc_TypeError, "is given twice");
        arguments->values[*parameter] = value;
        return true;
    }
    PyErr_Format(PyExc_TypeError, "%s has no argument %R", signature->name, keyword);
    return false;
}

bool arguments_parse(struct arguments *arguments, const struct signature *signature,
                     PyObject *const *values, Py_ssize_t positional, PyObject *keywords)
{
    *arguments = (struct arguments){.call = signature->name};
    for (Py_ssize_t i = 0; i < positional; i++) {
        enum parameter parameter = signature->parameters[i];
        if (parameter == NO_PARAMETER || parameter == ASYNC_OP) {
            PyErr_Format(PyExc_TypeError, "%s takes at most %zd positional arguments, not %zd",
                         signature->name, i, positional);
            return false;
        }
        arguments->values[parameter] = values[i];
    }
    Py_ssize_t named = keywords ? PyTuple_Size(keywords) : 0;
    for (Py_ssize_t i = 0; i < named; i++)
        if (!place_keyword(arguments, signature, PyTuple_GetItem(keywords, i),
                           values[positional + i]))
            return false;
    for (int i = 0; i < signature->required; i++)
        if (!arguments->values[signature->parameters[i]])
            return argument_error(arguments, signature->parameters[i], PyExc_TypeError,
                                  "is missing");
    return true;
}

bool argument_int(const struct arguments *arguments, enum parameter parameter, int *value)
{
    PyObject *given = arguments->values[parameter];
    if (!given)
        return true;
    int overflow;
    long number = PyLong_AsLongAndOverflow(given, &overflow);
    if (number == -1 && PyErr_Occurred())
        return argument_error(arguments, parameter, PyExc_TypeError, "must be %s, not %R",
                              parameter == OP ? "a pgshim.ReduceOp" : "an integer", given);
    /* No negative number, so that none is mistaken for PG_ANY_SOURCE or PG_ANY_TAG. */
    if (number < 0 || number > INT_MAX)
        return argument_error(arguments, parameter, PyExc_ValueError, "is out of range: %R", given);
    *value = (int)number;
    return true;
}

bool argument_seconds(const struct arguments *arguments, enum parameter parameter, double *value)
{
    if (!is_given(arguments, parameter))
        return true;
    PyObject *given = arguments->values[parameter];
    *value = PyFloat_AsDouble(given);
    if (*value >= 0)
        return true;
    return argument_error(arguments, parameter,
                          PyErr_Occurred() ? PyExc_TypeError : PyExc_ValueError,
                          "must be a number of seconds, 0 or more, not %R", given);
}

static bool read_sizes(const struct arguments *arguments, enum parameter parameter, int ranks,
                       size_t *sizes)
{
    PyObject *given = argument_or_none(arguments, parameter);
    Py_ssize_t length = PySequence_Size(given);
    if (length < 0)
        return argument_error(arguments, parameter, PyExc_TypeError,
                              "must be a sequence of integers, not %R", given);
    if (length != ranks)
        return argument_error(arguments, parameter, PyExc_ValueError,
                              "has %zd entries, but the group has %d ranks", length, ranks);
    for (int rank = 0; rank < ranks; rank++) {
        PyObject *item = PySequence_GetItem(given, rank);
        Py_ssize_t size = item ? PyNumber_AsSsize_t(item, PyExc_OverflowError) : -1;
        Py_XDECREF(item);
        if (size < 0)
            return argument_error(arguments, parameter, PyExc_ValueError,
                                  "must hold integers that are 0 or more, but entry %d is not one",
                                  rank);
        sizes[rank] = (size_t)size;
    }
    return true;
}

size_t *argument_sizes(const struct arguments *arguments, enum parameter parameter, int ranks)
{
    size_t *sizes = PyMem_Malloc(ranks * sizeof *sizes);
    if (!sizes) {
        PyErr_NoMemory();
    } else if (!read_sizes(arguments, parameter, ranks, sizes)) {
        PyMem_Free(sizes);
        sizes = NULL;
    }
    return sizes;
}
