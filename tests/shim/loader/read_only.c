/* A system that does not let pgshim make a library's read-only pages writable. */
#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/base.h"

PGS_EXPORT int mprotect(void *address, size_t length, int protection)
{
    Dl_info caller;
    Dl_info owner;
    if (dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "libpgshim") &&
        dladdr(address, &owner)) {
        errno = EACCES;
        return -1;
    }
    return (int)syscall(SYS_mprotect, address, length, protection);
}
