/* libpgshim-auto.so: one library to preload for every MPI. It defines none of MPI's names and needs
 * only libc, so a process without MPI does not notice it. When an MPI is loaded, with the program
 * or later, it opens the build for that ABI, which then leads the program's calls to itself. */
#include "shim/loader/picker.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "core/error.h"
#include "core/host/providers.h"

#define BUILD "libpgshim.so.0"

/* Not null if the program has an MPI from its start. */
PGS_EXPORT __attribute__((weak)) int PMPI_Get_library_version(char *version, int *length);

/* The loader runs start-up code on one thread at a time. */
static bool constructed, settled;
static pgs_library_hook *tell_build;

static void *next_symbol(const char *name)
{
    void *volatile symbol = dlsym(RTLD_NEXT, name); /* no tail call: dlsym looks at its caller */
    return symbol;
}

/* Without a build for this ABI it takes the default one, which will say why it does not run. */
static bool open_build(enum pgs_abi abi)
{
    static const char *const directories[] = {[PGS_ABI_UNKNOWN] = "unknown",
                                              [PGS_ABI_MPICH] = "mpich",
                                              [PGS_ABI_OPEN_MPI] = "openmpi",
                                              [PGS_ABI_STANDARD] = "abi"};
    static char libdir[PATH_MAX];
    static char path[2 * PATH_MAX];
    void *self = dlopen(pgs_object_self().path, RTLD_LAZY | RTLD_NOLOAD);
    if (!self || dlinfo(self, RTLD_DI_ORIGIN, libdir) != 0)
        return false;
    snprintf(path, sizeof path, "%s/pgshim/%s/" BUILD, libdir, directories[abi]);
    if (access(path, F_OK) != 0)
        snprintf(path, sizeof path, "%s/" BUILD, libdir);
    return dlopen(path, RTLD_LAZY | RTLD_LOCAL) != NULL;
}

/* A process has room for one pgshim, so a build that is there already is the one. */
static bool find_build(struct pgs_object *build)
{
    return pgs_object_defining("pg_version", 0, build);
}

static void pick(void)
{
    static const struct pgs_picker picker = {.next_symbol = next_symbol};
    struct pgs_object build;
    struct pgs_object host;
    if (!find_build(&build) && !pgs_find_host(&host))
        return;
    settled = true;
    if (!find_build(&build) && !(open_build(pgs_abi_of(&host)) && find_build(&build))) {
        const char *why = dlerror();
        pgs_say("the program runs without pgshim: %s", why ? why : BUILD " is not pgshim");
        return;
    }
    __typeof__(&pgshim_picked) picked = pgs_object_symbol(&build, "pgshim_picked");
    if (picked)
        tell_build = picked(&picker);
}

__attribute__((constructor)) static void pick_at_start(void)
{
    const int saved_errno = errno;
    if (!settled)
        pick();
    constructed = true;
    errno = saved_errno;
}

__attribute__((noinline)) static void pick_if_mpi(const void *address)
{
    struct pgs_object library;
    if (!pgs_object_at(address, &library) || !pgs_is_host_library(&library))
        return;
    const int saved_errno = errno;
    pick();
    errno = saved_errno;
}

/* Every library calls this as it starts; shim/mpi/rebind.c explains how. The program's own
 * libraries start before this one, and may call MPI_Init as they do. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
PGS_EXPORT __attribute__((no_sanitize("address", "thread"))) void __gmon_start__(void)
{
    if (tell_build)
        tell_build(__builtin_return_address(0));
    else if (!settled && (constructed || PMPI_Get_library_version))
        pick_if_mpi(__builtin_return_address(0));
}
