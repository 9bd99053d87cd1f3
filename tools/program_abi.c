#include "tools/program_abi.h"

#include <fcntl.h>
#include <limits.h>
#include <regex.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base.h"

/* The standard ABI is first, because its library may be a layer over one of the others. */
const struct abi abis[ABIS] = {
    {"abi", "the standard ABI", "^libmpi_abi\\.so"},
    {"openmpi", "Open MPI", "^libmpi\\.so\\.40"},
    {"mpich", "MPICH's ABI", "^libmpi(ch|_[a-z0-9_]+)?\\.so\\.12"},
};

/* The file that execvp would run. */
static bool locate(const char *program, char path[PATH_MAX])
{
    if (strchr(program, '/'))
        return realpath(program, path) != NULL;
    for (const char *at = getenv("PATH"); at; at = strchr(at, ':') ? strchr(at, ':') + 1 : NULL) {
        int length = (int)strcspn(at, ":");
        snprintf(path, PATH_MAX, "%.*s%s/%s", length, at, length > 0 ? "" : ".", program);
        if (access(path, X_OK) == 0)
            return true;
    }
    return false;
}

/* Only the loader knows what the program's libraries need in turn. Returns its listing, or NULL. */
static FILE *start_ldd(char *path, pid_t *child)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return NULL;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    char *command[] = {"ldd", "--", path, NULL};
    bool started = posix_spawnp(child, command[0], &actions, NULL, command, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    FILE *listing = started ? fdopen(ends[0], "r") : NULL;
    if (!listing)
        close(ends[0]);
    return listing;
}

static bool matches(const char *pattern, const char *text)
{
    regex_t regex;
    if (regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    bool found = regexec(&regex, text, 0, NULL, 0) == 0;
    regfree(&regex);
    return found;
}

const struct abi *abi_of_program(const char *program)
{
    char path[PATH_MAX];
    pid_t child = 0;
    FILE *listing = locate(program, path) ? start_ldd(path, &child) : NULL;
    if (!listing)
        return NULL;
    size_t first = ABIS;
    char line[2 * PATH_MAX];
    while (fgets(line, sizeof line, listing))
        for (size_t i = 0; i < first; i++)
            if (strstr(line, "libmpi") && matches(abis[i].library, line + strspn(line, " \t")))
                first = i;
    fclose(listing);
    waitpid(child, NULL, 0);
    return first < ABIS ? &abis[first] : NULL;
}
