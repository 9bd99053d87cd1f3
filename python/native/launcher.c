/* What is left of pgshim._pmi once MPI has started: fixed replies, from a thread that needs no GIL,
 * because MPI may ask while its caller holds it (in MPI_Finalize or MPI_Abort, say). */
#include "python/native/native.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

struct launcher {
    int socket;
    char *script; /* lines that alternate between a request and its reply */
};

static const char *next_line(const char *line)
{
    return strchr(line, '\n') + 1;
}

static const char *reply_to(const char *script, const char *request)
{
    for (; *script; script = next_line(next_line(script)))
        if (strncmp(script, request, strcspn(script, "\n")) == 0)
            return next_line(script);
    return NULL;
}

/* Not through stdio, where a blocked reader holds the lock that fflush(NULL) needs. */
static bool read_line(int socket, char *line, size_t capacity)
{
    size_t length = 0;
    while (length + 1 < capacity && (length == 0 || line[length - 1] != '\n')) {
        ssize_t got = read(socket, line + length, 1);
        if (got == 0 || (got < 0 && errno != EINTR))
            return false;
        length += got > 0;
    }
    line[length] = '\0';
    return true;
}

static void *serve(void *argument)
{
    const struct launcher *launcher = argument;
    char request[2048];
    while (read_line(launcher->socket, request, sizeof request)) {
        const char *reply = reply_to(launcher->script, request);
        if (reply && write(launcher->socket, reply, next_line(reply) - reply) > 0)
            continue;
        /* As a launcher would, since the thread that is inside MPI can take no exception. */
        if (strncmp(request, "cmd=abort", strlen("cmd=abort")) != 0)
            fprintf(stderr, "pgshim: use mpiexec; MPI needs a real launcher for %s", request);
        _exit(EXIT_FAILURE);
    }
    return NULL;
}

PyObject *launcher_serve(PyObject *module, PyObject *values)
{
    (void)module;
    static struct launcher launcher; /* MPI starts once */
    int descriptor;
    const char *script;
    if (!PyArg_ParseTuple(values, "is", &descriptor, &script))
        return NULL;
    launcher = (struct launcher){descriptor, strdup(script)};
    pthread_t thread;
    if (!launcher.script || (errno = pthread_create(&thread, NULL, serve, &launcher)))
        return PyErr_SetFromErrno(PyExc_OSError);
    pthread_detach(thread);
    Py_RETURN_NONE;
}
