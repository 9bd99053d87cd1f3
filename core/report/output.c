#include "core/report/output.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/host/job.h"

/* A spawned job inherits the settings, and must not write over its parent's file. */
static char *own_name(const char *path)
{
    MPI_Comm parent = MPI_COMM_NULL;
    PMPI(Comm_get_parent)(&parent);
    if (parent == MPI_COMM_NULL)
        return strdup(path);
    char *name;
    return asprintf(&name, "%s.%d", path, (int)getpid()) < 0 ? NULL : name;
}

static bool open_file(struct pgs_output *output, const char *path, int flags)
{
    output->descriptor =
        pgs_descriptor_keep(open(path, O_WRONLY | O_APPEND | O_CLOEXEC | flags, 0666));
    return output->descriptor.fd >= 0;
}

/* Such as /dev/stdout, which may lead to a file that others write too. */
static bool is_stream(const char *path)
{
    return fnmatch("/dev/std*", path, 0) == 0 || fnmatch("/dev/fd/*", path, 0) == 0 ||
           fnmatch("/proc/*/fd/*", path, FNM_PATHNAME) == 0;
}

static void empty(const struct pgs_output *output)
{
    /* EINVAL is a pipe or a terminal. */
    if (!is_stream(output->path) && ftruncate(output->descriptor.fd, 0) != 0 && errno != EINVAL)
        pgs_say("warning: cannot empty %s: %s", output->path, strerror(errno));
}

void pgs_output_open(struct pgs_output *output, const char *setting, const char *path)
{
    if (pgs_job.rank != 0 || !*path)
        return;
    output->path = own_name(path);
    if (output->path && open_file(output, output->path, O_CREAT)) {
        output->full_path = realpath(output->path, NULL);
        empty(output);
        return;
    }
    pgs_say("warning: %s is ignored: cannot write %s: %s", setting,
            output->path ? output->path : path, strerror(errno));
    free(output->path);
    output->path = NULL;
}

static ssize_t write_text(void *cookie, const char *text, size_t bytes)
{
    const struct pgs_output *output = cookie;
    return pgs_write(output->descriptor.fd, text, bytes) ? (ssize_t)bytes : 0;
}

const char *pgs_output_replaceable_path(const struct pgs_output *output)
{
    struct stat file;
    const bool is_plain = output->full_path && stat(output->full_path, &file) == 0 &&
                          S_ISREG(file.st_mode) && file.st_nlink == 1;
    return is_plain && !is_stream(output->path) ? output->full_path : "";
}

static bool was_replaced(const struct pgs_output *output)
{
    struct stat file;
    return *pgs_output_replaceable_path(output) && stat(output->full_path, &file) == 0 &&
           file.st_ino != output->descriptor.inode;
}

FILE *pgs_output_begin(struct pgs_output *output)
{
    if (!output->path)
        return NULL;
    if (was_replaced(output))
        pgs_descriptor_close(&output->descriptor);
    if (!pgs_descriptor_is_intact(&output->descriptor) &&
        !(output->full_path && open_file(output, output->full_path, O_NONBLOCK))) {
        pgs_say("warning: cannot write %s: the program has closed its descriptor", output->path);
        return NULL;
    }
    empty(output);
    output->stream = fopencookie(output, "w", (cookie_io_functions_t){.write = write_text});
    if (!output->stream)
        pgs_say("warning: cannot write %s: %s", output->path, strerror(errno));
    return output->stream;
}

void pgs_output_close(struct pgs_output *output)
{
    if (!output->path)
        return;
    bool failed = output->stream && ferror(output->stream);
    failed |= output->stream && fclose(output->stream) != 0;
    if (pgs_descriptor_close(&output->descriptor) != 0 || failed)
        pgs_say("warning: %s is incomplete: %s", output->path, strerror(errno));
    free(output->path);
    free(output->full_path);
    *output = (struct pgs_output){0};
}
