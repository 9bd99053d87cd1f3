#include "core/machine/process.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

uint64_t pgs_pid_namespace(void)
{
    struct stat pid_namespace = {0};
    stat("/proc/self/ns/pid", &pid_namespace);
    return pid_namespace.st_ino;
}

/* The directory has a link for each thread, and two more. False if it cannot be read. */
static bool lists_one_thread(const char *directory)
{
    struct stat threads;
    return stat(directory, &threads) == 0 && threads.st_nlink <= 3;
}

bool pgs_process_has_one_thread(void)
{
    return lists_one_thread("/proc/self/task");
}

bool pgs_process_has_died(int pid)
{
    if (kill(pid, 0) != 0)
        return errno == ESRCH;

    /* Until its parent reaps it, a dead process still takes signals. */
    char line[512] = "";
    snprintf(line, sizeof line, "/proc/%d/stat", pid);
    FILE *file = fopen(line, "rec"); /* `c`: callers hold locks, so no cancellation point */
    if (!file)
        return false;
    const char *name_end = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    fclose(file);
    if (!name_end || strncmp(name_end, ") Z", 3) != 0)
        return false;

    /* That is only the first thread's state, and the others may go on after its pthread_exit. */
    snprintf(line, sizeof line, "/proc/%d/task", pid);
    return lists_one_thread(line);
}
