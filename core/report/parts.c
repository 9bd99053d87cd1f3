/* No stdio stream here has a descriptor, since the program may flush all streams from its own
 * threads, or from a child. */
#include "core/report/parts.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/host/job.h"
#include "core/report/stream.h"
#include "core/report/summary.h"
#include "core/report/trace.h"

/* The most calls in a part of the trace, and in all parts. */
#define CALLS_IN_A_PART 4096
#define CALLS_IN_ALL_PARTS 1000000

#define ANY_PART "job-*-rank-*"

/* Rank 0's word to all. */
static struct {
    char json[PATH_MAX], trace[PATH_MAX], folder[PATH_MAX + 8];
    int64_t job; /* tells its parts from an earlier job's */
    int64_t clock_offset;
} plan;

/* Static, because the stack may be small. It lasts until the next call. */
static const char *part_path(int rank, const char *kind)
{
    static char path[sizeof plan.folder + 64];
    snprintf(path, sizeof path, "%s/job-%" PRIx64 "-rank-%d.%s", plan.folder, plan.job, rank, kind);
    return path;
}

/* Of the time of day from pgs_now. */
static int64_t clock_offset(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * PGS_SECOND + now.tv_nsec - pgs_now();
}

static void remove_earlier_jobs(void)
{
    DIR *folder = opendir(plan.folder);
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (fnmatch(ANY_PART, entry->d_name, 0) == 0)
            unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
}

bool pgs_parts_start(const char *json, const char *trace)
{
    if (*json || *trace) {
        snprintf(plan.json, sizeof plan.json, "%s", json);
        snprintf(plan.trace, sizeof plan.trace, "%s", trace);
        snprintf(plan.folder, sizeof plan.folder, "%s.parts", *json ? json : trace);
        plan.clock_offset = clock_offset();
        plan.job = plan.clock_offset + pgs_now();
        remove_earlier_jobs();
    }
    PMPI(Bcast)(&plan, sizeof plan, MPI_BYTE, 0, pgs_job.comm);
    return *plan.folder;
}

/* ---- Writing and reading ---- */

/* Only rank 0 is sure to see the folder. */
static void warn_once(const char *path, int cause)
{
    static bool warned;
    if (pgs_job.rank != 0 || warned)
        return;
    warned = true;
    pgs_say("warning: the job may leave no report if it ends early: cannot write %s: %s", path,
            strerror(cause));
}

struct draft {
    char *path;
    int fd;
    int failure; /* the first errno, or 0 */
};

static struct draft begin_draft(const char *path)
{
    struct draft draft = {NULL, -1, 0};
    struct stat old;
    if (asprintf(&draft.path, "%s.draft-%d", path, pgs_job.rank) < 0)
        return (struct draft){NULL, -1, ENOMEM};
    draft.fd = open(draft.path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (draft.fd < 0)
        draft.failure = errno;
    else if (stat(path, &old) == 0)
        fchmod(draft.fd, old.st_mode & ACCESSPERMS);
    return draft;
}

static void append(struct draft *draft, const char *data, size_t bytes)
{
    if (!draft->failure && !pgs_write(draft->fd, data, bytes))
        draft->failure = errno;
}

static void commit(struct draft *draft, const char *path)
{
    if (draft->fd >= 0 &&
        (close(draft->fd) != 0 || draft->failure || rename(draft->path, path) != 0)) {
        draft->failure = draft->failure ? draft->failure : errno;
        unlink(draft->path);
    }
    /* A rank that has finished may just have removed the folder. */
    if (draft->failure && draft->failure != ENOENT)
        warn_once(path, draft->failure);
    free(draft->path);
}

static void save(const char *path, pgs_stream_user *write, void *context)
{
    char *data = NULL;
    size_t bytes = 0;
    FILE *memory = open_memstream(&data, &bytes);
    if (!memory)
        return;
    write(memory, context);
    const bool whole = !ferror(memory);
    if (fclose(memory) == 0 && whole) {
        struct draft draft = begin_draft(path);
        append(&draft, data, bytes);
        commit(&draft, path);
    }
    free(data);
}

/* Returns all of the file, from malloc, or NULL. */
static char *load(const char *path, size_t *bytes)
{
    struct stat file;
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    *bytes = fstat(fd, &file) == 0 ? (size_t)file.st_size : 0;
    char *data = *bytes > 0 ? malloc(*bytes) : NULL;
    const bool whole = data && read(fd, data, *bytes) == (ssize_t)*bytes;
    close(fd);
    if (whole)
        return data;
    free(data);
    return NULL;
}

/* ---- Parts and their sum ---- */

static void write_end_of_trace(FILE *file, void *unused)
{
    (void)unused;
    const bool shares_clock = pgs_job.node_of[pgs_job.rank] == 0;
    pgs_trace_write_part(file, pgs_min(CALLS_IN_A_PART, CALLS_IN_ALL_PARTS / (size_t)pgs_job.size),
                         shares_clock ? 0 : clock_offset() - plan.clock_offset);
}

void pgs_parts_save(struct pgs_rows *rows)
{
    if (mkdir(plan.folder, 0777) != 0 && errno != EEXIST)
        warn_once(plan.folder, errno);
    save(part_path(pgs_job.rank, "rows"), pgs_rows_write, rows);
    if (*plan.trace)
        save(part_path(pgs_job.rank, "trace"), write_end_of_trace, NULL);
}

static void add_part(struct pgs_rows *rows, int rank)
{
    size_t bytes = 0;
    char *data = load(part_path(rank, "rows"), &bytes);
    FILE *memory = data ? fmemopen(data, bytes, "r") : NULL;
    if (memory) {
        pgs_rows_read(memory, rows);
        fclose(memory);
    }
    free(data);
}

static void publish_trace(void)
{
    struct draft draft = begin_draft(plan.trace);
    append(&draft, PGS_TRACE_HEAD, strlen(PGS_TRACE_HEAD));
    for (int rank = 0, found = 0; rank < pgs_job.size; rank++) {
        size_t bytes = 0;
        char *part = load(part_path(rank, "trace"), &bytes);
        if (part && found++ > 0)
            append(&draft, ",", 1);
        if (part)
            append(&draft, part, bytes);
        free(part);
    }
    append(&draft, PGS_TRACE_TAIL, strlen(PGS_TRACE_TAIL));
    commit(&draft, plan.trace);
}

void pgs_parts_publish(struct pgs_rows *rows)
{
    for (int rank = 0; rank < pgs_job.size; rank++)
        if (rank != pgs_job.rank)
            add_part(rows, rank);
    struct pgs_summary summary = pgs_summarize(rows, false);
    if (*plan.json)
        save(plan.json, pgs_summary_write_json, &summary);
    if (*plan.trace)
        publish_trace();
}

bool pgs_parts_claim(void)
{
    const int fd = open(part_path(0, "claim"), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return fd >= 0 ? close(fd) == 0 : !pgs_parts_are_claimed();
}

bool pgs_parts_are_claimed(void)
{
    return access(part_path(0, "claim"), F_OK) == 0;
}

void pgs_parts_unclaim(void)
{
    unlink(part_path(0, "claim"));
}

void pgs_parts_remove(void)
{
    unlink(part_path(pgs_job.rank, "rows"));
    unlink(part_path(pgs_job.rank, "trace"));
    rmdir(plan.folder);
}
