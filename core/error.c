#include "core/error.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool pgs_fail(struct pgs_error *error, enum pgs_code code, const char *format, ...)
{
    /* Formatted aside, so that the arguments may quote the error's present text. */
    char text[PGS_ERROR_TEXT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(error->text, text, sizeof text);
    error->code = code;
    error->host_code = 0;
    error->raised = false;
    return false;
}

bool pgs_write(int fd, const char *text, size_t bytes)
{
    sigset_t fatal, before, pending;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &before);
    sigpending(&pending);

    int problem = 0;
    for (size_t done = 0; done < bytes && !problem;) {
        ssize_t written = write(fd, text + done, bytes - done);
        if (written > 0)
            done += (size_t)written;
        else if (written == 0 || errno != EINTR)
            problem = written == 0 ? EIO : errno;
    }

    /* Takes back the signal that the write raised, unless the program has one coming anyway. */
    int raised = problem == EPIPE ? SIGPIPE : problem == EFBIG ? SIGXFSZ : 0;
    if (raised && !sigismember(&pending, raised)) {
        sigemptyset(&fatal);
        sigaddset(&fatal, raised);
        sigtimedwait(&fatal, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (problem)
        errno = problem;
    return !problem;
}

void pgs_say(const char *format, ...)
{
    int programs_errno = errno;
    char line[2048] = "pgshim: ";
    size_t length = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, sizeof line - length - 1, format, arguments);
    va_end(arguments);
    length = strlen(line);
    line[length++] = '\n';
    pgs_write(STDERR_FILENO, line, length); /* if that fails, there is nowhere else to say it */
    errno = programs_errno;
}

void pgs_rank_list_add(struct pgs_rank_list *list, int rank)
{
    if (list->count < (int)PGS_COUNT_OF(list->first))
        list->first[list->count] = rank;
    list->count++;
}

void pgs_rank_list_merge(struct pgs_rank_list *list, const struct pgs_rank_list *more)
{
    int kept = pgs_rank_list_kept(more);
    for (int i = 0; i < kept; i++)
        pgs_rank_list_add(list, more->first[i]);
    list->count += more->count - kept;
}

const char *pgs_rank_list_text(struct pgs_rank_list *list)
{
    if (list->count == 0)
        return "other ranks";
    int shown = pgs_rank_list_kept(list);
    char *at = list->text;
    char *end = list->text + sizeof list->text;
    at += snprintf(at, (size_t)(end - at), "rank%s %d", list->count > 1 ? "s" : "", list->first[0]);
    for (int i = 1; i < shown; i++)
        at += snprintf(at, (size_t)(end - at), ", %d", list->first[i]);
    if (shown < list->count)
        snprintf(at, (size_t)(end - at), " and %d more", list->count - shown);
    return list->text;
}
