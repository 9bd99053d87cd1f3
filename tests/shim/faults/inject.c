/* The fortified headers define some of these functions inline. */
#undef _FORTIFY_SOURCE
#include "tests/shim/faults/inject.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "core/base.h"

/* A sanitizer calls these before it is ready to check them. */
#define UNCHECKED __attribute__((no_sanitize("address", "undefined", "thread")))

static _Thread_local int countdown = -1;
static bool kills, copies_forbidden;
static const char *failed;
atomic_int inject_copies;

void inject_arm(int skipped, bool fatal)
{
    kills = fatal;
    failed = NULL;
    countdown = skipped;
}

const char *inject_disarm(void)
{
    countdown = -1;
    return failed;
}

void inject_forbid_copies(void)
{
    copies_forbidden = true;
}

static bool is_pgshim(const void *code)
{
    Dl_info info;
    return dladdr(code, &info) && strstr(info.dli_fname, "libpgshim");
}

UNCHECKED static bool must_fail(const char *function, const void *caller)
{
    if (strncmp(function, "process_vm", 10) == 0 && is_pgshim(caller)) {
        inject_copies++;
        if (copies_forbidden)
            return true;
    }
    if (countdown < 0 || !is_pgshim(caller) || countdown-- > 0)
        return false;
    if (kills)
        (void)raise(SIGKILL);
    failed = function;
    return true;
}

#define FALLIBLE(type, name, failure, error, parameters, arguments) \
    PGS_EXPORT UNCHECKED type name parameters                       \
    {                                                               \
        static __typeof__(&name) next;                              \
        if (!next)                                                  \
            next = (__typeof__(&name))dlsym(RTLD_NEXT, #name);      \
        if (!must_fail(#name, __builtin_return_address(0)))         \
            return next arguments;                                  \
        errno = error;                                              \
        return failure;                                             \
    }

#define COPY_PARAMETERS                                                               \
    (pid_t pid, const struct iovec *here, unsigned long m, const struct iovec *there, \
     unsigned long n, unsigned long flags)

FALLIBLE(void *, malloc, NULL, ENOMEM, (size_t bytes), (bytes))
FALLIBLE(void *, calloc, NULL, ENOMEM, (size_t count, size_t bytes), (count, bytes))
FALLIBLE(void *, realloc, NULL, ENOMEM, (void *old, size_t bytes), (old, bytes))
FALLIBLE(void *, aligned_alloc, NULL, ENOMEM, (size_t to, size_t bytes), (to, bytes))
FALLIBLE(void *, mmap, MAP_FAILED, ENOMEM,
         (void *at, size_t bytes, int access, int flags, int fd, off_t offset),
         (at, bytes, access, flags, fd, offset))
FALLIBLE(int, memfd_create, -1, EMFILE, (const char *name, unsigned flags), (name, flags))
FALLIBLE(int, ftruncate, -1, EFBIG, (int fd, off_t bytes), (fd, bytes))
FALLIBLE(int, fallocate, -1, ENOSPC, (int fd, int mode, off_t offset, off_t bytes),
         (fd, mode, offset, bytes))
FALLIBLE(ssize_t, readlink, -1, EACCES, (const char *path, char *to, size_t room), (path, to, room))
FALLIBLE(ssize_t, process_vm_readv, -1, EPERM, COPY_PARAMETERS, (pid, here, m, there, n, flags))
FALLIBLE(ssize_t, process_vm_writev, -1, EPERM, COPY_PARAMETERS, (pid, here, m, there, n, flags))
