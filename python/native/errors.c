/* Statuses become the exceptions of pgshim._errors. */
#include "python/native/native.h"

PyObject *error_new(pg_status status, const char *text)
{
    /* Copy the text first: running Python may free a group, and so overwrite pg_last_error(). */
    PyObject *message = PyUnicode_DecodeUTF8(text, strlen(text), "replace");
    PyObject *errors = message ? PyImport_ImportModule("pgshim._errors") : NULL;
    PyObject *error =
        errors ? PyObject_CallMethod(errors, "from_status", "sO", pg_status_name(status), message)
               : NULL;
    Py_XDECREF(errors);
    Py_XDECREF(message);
    return error;
}

PyObject *error_raise(pg_status status, const char *text)
{
    PyObject *error = error_new(status, text);
    if (error) {
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
        Py_DECREF(error);
    }
    return NULL;
}

bool succeeded(pg_status status)
{
    if (status != PG_OK)
        error_raise(status, pg_last_error());
    return status == PG_OK;
}
