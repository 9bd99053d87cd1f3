#include "core/machine/thread.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MOST_KNOWN 64

static atomic_long known[MOST_KNOWN]; /* the ids that were last vouched for */
static atomic_uint known_count;

int pgs_thread_start(pthread_t *thread, void *(*run)(void *), void *argument, const char *name)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int failure = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!failure)
        pthread_setname_np(*thread, name);
    return failure;
}

static bool vouch_for(long id)
{
    known[known_count++ % MOST_KNOWN] = id;
    return true;
}

static bool is_known(long id)
{
    for (size_t i = 0; i < MOST_KNOWN; i++)
        if (known[i] == id)
            return true;
    return false;
}

/* Whether the threads could be listed, and `holds` of each. */
static bool holds_of_all(bool (*holds)(long id))
{
    const int programs_errno = errno;
    DIR *threads = opendir("/proc/self/task");
    bool all = threads != NULL;
    for (const struct dirent *entry; all && (entry = readdir(threads));)
        all = entry->d_name[0] == '.' || holds(strtol(entry->d_name, NULL, 10));
    if (threads)
        closedir(threads);
    errno = programs_errno;
    return all;
}

void pgs_threads_vouch_for_all(void)
{
    holds_of_all(vouch_for);
}

void pgs_thread_vouch_for_itself(void)
{
    vouch_for(syscall(SYS_gettid));
}

bool pgs_threads_include_a_stranger(void)
{
    return !holds_of_all(is_known);
}
