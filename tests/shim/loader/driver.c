/* A program that knows no MPI, and does what its arguments say, in order:
 *
 *   local=FILE, deep=FILE, deep-lazy=FILE  opens a library, whose step() the next words go to
 *   global                                 they go to the first step() in the global scope again
 *   by-handle                              step() finds MPI with dlsym in the last library opened
 *   weak, lookup                           looks for an MPI in the two usual ways
 *   no-mpi                                 fails if a real MPI is loaded
 *   anything else                          is given to step()
 */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "tests/shim/loader/step.h"

extern int MPI_Init_thread(int *, char ***, int, int *) __attribute__((weak));

static void *library = RTLD_DEFAULT;
static void *handle;

static bool open_library(const char *word)
{
    int flags = strstr(word, "lazy=") ? RTLD_LAZY : RTLD_NOW;
    if (strncmp(word, "deep", 4) == 0)
        flags |= RTLD_DEEPBIND;
    library = dlopen(strchr(word, '=') + 1, flags);
    if (!library)
        puts(dlerror());
    return library != NULL;
}

static bool obey(const char *word)
{
    if (strchr(word, '='))
        return open_library(word);
    if (strcmp(word, "global") == 0) {
        library = RTLD_DEFAULT;
        handle = NULL;
    } else if (strcmp(word, "by-handle") == 0) {
        handle = library;
    } else if (strcmp(word, "weak") == 0) {
        printf("weak symbol: %s\n", MPI_Init_thread ? "found" : "null");
    } else if (strcmp(word, "lookup") == 0) {
        int (*init)(int *, char ***) = dlsym(RTLD_DEFAULT, "MPI_Init");
        printf("lookup: %s\n", init && init(NULL, NULL) == 0 ? "MPI runs" : "serial");
    } else if (strcmp(word, "no-mpi") == 0) {
        return !dlsym(RTLD_DEFAULT, "PMPI_Comm_split_type");
    } else {
        __typeof__(&step) its_step = dlsym(library, "step");
        return its_step && its_step(word, handle);
    }
    return true;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (!obey(argv[i])) {
            printf("failed at %s\n", argv[i]);
            return 1;
        }
    return 0;
}
