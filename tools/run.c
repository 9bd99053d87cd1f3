/* pgshim-run: starts a program with the pgshim for its MPI preloaded. It is not a shell script,
 * because a shell would read start-up files and change the program's environment. */
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/error.h"
#include "tools/compare.h"
#include "tools/program_abi.h"

#define LIBRARY "libpgshim.so"
#define PICKER "libpgshim-auto.so"

#define GIVE_UP(...) (pgs_say(__VA_ARGS__), exit(EXIT_OWN_FAILURE))

static const char usage[] =
    "Usage: mpiexec -n N pgshim-run [OPTION]... PROGRAM [ARGUMENT]...\n"
    "       pgshim-run --compare [OPTION]... mpiexec -n N PROGRAM [ARGUMENT]...\n"
    "Runs an unmodified MPI program with pgshim preloaded.\n\n"
    "  --compare        run the job with and without pgshim, and print the gain\n"
    "  --runs N         make N runs of each for --compare (default: 1)\n"
    "  --abi NAME       use the build for mpich, openmpi or abi (default: what PROGRAM needs)\n"
    "  --print-library  print the library that would be preloaded, and run nothing\n"
    "  --help, --version\n\n"
    "PGSHIM_REPORT=1 shows what pgshim did; pgshim-info lists every setting.\n";

struct options {
    const char *abi;
    bool print_library, compare;
    int runs; /* 0 unless given */
    char **command;
};

static int parse_runs(const char *text)
{
    char *end = NULL;
    const long runs = strtol(text, &end, 10);
    if (*end || runs < 1 || runs > MOST_RUNS)
        GIVE_UP("--runs takes a number from 1 to %d, not '%s'", MOST_RUNS, text);
    return (int)runs;
}

static struct options parse_options(char **argument)
{
    struct options options = {0};
    while (*argument && **argument == '-') {
        const char *option = *argument++;
        if (strcmp(option, "--") == 0)
            break;
        if (strcmp(option, "--help") == 0 || strcmp(option, "-h") == 0)
            exit(fputs(usage, stdout) < 0);
        if (strcmp(option, "--version") == 0)
            exit(puts("pgshim-run " PACKAGE_VERSION) < 0);
        if (strcmp(option, "--print-library") == 0)
            options.print_library = true;
        else if (strcmp(option, "--compare") == 0)
            options.compare = true;
        else if (strncmp(option, "--runs=", strlen("--runs=")) == 0)
            options.runs = parse_runs(option + strlen("--runs="));
        else if (strcmp(option, "--runs") == 0)
            options.runs = parse_runs(*argument ? *argument++ : "");
        else if (strncmp(option, "--abi=", strlen("--abi=")) == 0)
            options.abi = option + strlen("--abi=");
        else if (strcmp(option, "--abi") == 0)
            options.abi = *argument ? *argument++ : "";
        else if (strcmp(option, "-n") == 0 || strcmp(option, "-np") == 0)
            GIVE_UP("pgshim-run goes after the launcher: mpiexec %s N pgshim-run PROGRAM", option);
        else
            GIVE_UP("pgshim-run has no option %s; see pgshim-run --help", option);
    }
    if (options.runs && !options.compare)
        GIVE_UP("--runs goes with --compare");
    if (!*argument && options.compare)
        GIVE_UP("--compare needs a job. Usage: pgshim-run --compare mpiexec -n N PROGRAM");
    if (!*argument && !options.print_library)
        GIVE_UP("pgshim-run needs a program. Usage: mpiexec -n N pgshim-run PROGRAM [ARGUMENT]...");
    options.command = argument;
    return options;
}

/* Whether DIRECTORY/BELOW exists; `path` is then its plain name. */
static bool find(char path[PATH_MAX], const char *directory, const char *below)
{
    char joined[2 * PATH_MAX];
    snprintf(joined, sizeof joined, "%s/%s", directory, below);
    return realpath(joined, path) != NULL;
}

static const struct abi *abi_named(const char *name)
{
    for (size_t i = 0; i < ABIS; i++)
        if (strcmp(name, abis[i].name) == 0)
            return &abis[i];
    GIVE_UP("--abi takes mpich, openmpi or abi, not '%s'", name);
}

static bool find_build(char library[PATH_MAX], const char *libdir, const struct abi *abi)
{
    char below[PATH_MAX];
    snprintf(below, sizeof below, "pgshim/%s/" LIBRARY, abi->name);
    return find(library, libdir, below);
}

/* With one build there is nothing to choose, and the library itself names a mismatch. */
static void choose_build(char library[PATH_MAX], const char *libdir, const struct options *options)
{
    int builds = 0;
    for (size_t i = 0; i < ABIS; i++)
        builds += find_build(library, libdir, &abis[i]);
    const struct abi *needed = options->abi ? abi_named(options->abi) : NULL;
    if (!needed && builds > 1 && options->command[0] && !options->compare)
        needed = abi_of_program(options->command[0]);
    if (needed) {
        if (!find_build(library, libdir, needed))
            GIVE_UP("%s has no pgshim for %s: configure one with that MPI's MPICC and install it",
                    libdir, needed->title);
        return;
    }
    /* A script, or a program that loads its MPI later. */
    if (!(builds > 1 && find(library, libdir, PICKER)) && !find(library, libdir, LIBRARY))
        GIVE_UP("there is no %s in %s; run make install again", LIBRARY, libdir);
}

/* Looks near this program first, so that a build tree and a moved prefix both work. */
static void find_library(char library[PATH_MAX], const struct options *options)
{
    char self[PATH_MAX];
    char libdir[PATH_MAX];
    const char *here = realpath("/proc/self/exe", self) ? dirname(self) : "/";
    if (find(library, here, "libpgshim.la") && find(library, here, ".libs/" LIBRARY)) {
        if (options->abi && abi_named(options->abi) != abi_named(PGS_ABI))
            GIVE_UP("this build tree is for %s", abi_named(PGS_ABI)->title);
        return;
    }
    bool near = (find(libdir, here, "../lib/pgshim") && find(libdir, here, "../lib")) ||
                (find(libdir, here, "../lib64/pgshim") && find(libdir, here, "../lib64"));
    choose_build(library, near ? libdir : PGS_LIBDIR, options);
}

/* Sets the variable to the first `split` bytes of its list, then `item`, then the rest. */
static void insert(const char *variable, const char *list, size_t split, const char *item)
{
    char *value = NULL;
    const char *rest = list + split + strspn(list + split, ":");
    if (asprintf(&value, "%.*s%s%s%s%s", (int)split, list, split > 0 ? ":" : "", item,
                 *rest ? ":" : "", rest) < 0 ||
        setenv(variable, value, 1) != 0)
        GIVE_UP("cannot set %s: %s", variable, strerror(errno));
    free(value);
}

static const char *list_in(const char *variable)
{
    const char *list = getenv(variable);
    return list ? list : "";
}

/* pgshim goes first, so that it passes calls on to a profiler; only a sanitizer insists on that. */
static void preload(char *library)
{
    const char *others = list_in("LD_PRELOAD");
    size_t first = strcspn(others, ": ");
    bool sanitizer = memmem(others, first, "san.so", strlen("san.so")) ||
                     memmem(others, first, "libclang_rt.", strlen("libclang_rt."));
    if (strchr(library, ':'))
        GIVE_UP("the loader cannot preload from a path with a colon: %s", library);
    /* LD_PRELOAD is split at blanks too, but LD_LIBRARY_PATH is not. */
    if (strchr(library, ' ')) {
        char *slash = strrchr(library, '/');
        *slash = '\0';
        insert("LD_LIBRARY_PATH", list_in("LD_LIBRARY_PATH"), 0, library);
        library = slash + 1;
    }
    insert("LD_PRELOAD", others, sanitizer ? first : 0, library);
    /* As shim/asan.c does, for a program that replaces that file's function with its own. */
    insert("ASAN_OPTIONS", list_in("ASAN_OPTIONS"), 0, "verify_asan_link_order=0");
}

static _Noreturn void execute(char **command, char *library)
{
    if (library)
        preload(library);
    const char *program = command[0];
    execvp(program, command);
    int problem = errno;
    bool is_here = problem == ENOENT && !strchr(program, '/') && access(program, X_OK) == 0;
    pgs_say("cannot run %s: %s%s%s", program, strerror(problem), is_here ? "; try ./" : "",
            is_here ? program : "");
    exit(problem == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

int main(int argc, char **argv)
{
    struct options options = parse_options(argv + (argc > 0));
    char library[PATH_MAX];
    find_library(library, &options);
    if (options.print_library)
        return puts(library) < 0;
    if (options.compare)
        return compare(&(struct comparison){options.command, options.runs ? options.runs : 1,
                                            execute, library});
    execute(options.command, library);
}
