#include "core/machine/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/machine/descriptor.h"

#define NAME_FORMAT "pgshim-%016" PRIx64
#define PATH_BYTES 64

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

bool pgs_memory_resize(int fd, size_t bytes)
{
    struct rlimit limit; /* growing a file past it would raise SIGXFSZ */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < bytes)
        return false;
    return ftruncate(fd, (off_t)bytes) == 0;
}

bool pgs_memory_create(struct pgs_memory_key *key, size_t bytes)
{
    *key = (struct pgs_memory_key){.fd = -1};
    uint64_t nonce = 0;
    if (getrandom(&nonce, sizeof nonce, GRND_NONBLOCK) != sizeof nonce)
        nonce = (uint64_t)pgs_now() << 1;
    nonce |= 1;
    char name[32];
    snprintf(name, sizeof name, NAME_FORMAT, nonce);
    int fd = pgs_descriptor_keep(memfd_create(name, MFD_CLOEXEC)).fd;
    if (fd < 0)
        return false;
    if (fchmod(fd, 0600) != 0 || !pgs_memory_resize(fd, bytes)) {
        close(fd);
        return false;
    }
    *key = (struct pgs_memory_key){.pid = getpid(), .fd = fd, .nonce = nonce};
    return true;
}

static bool leads_to(const char *path, uint64_t nonce)
{
    char expected[PATH_BYTES];
    char target[PATH_BYTES] = "";
    snprintf(expected, sizeof expected, "/memfd:" NAME_FORMAT, nonce);
    return readlink(path, target, sizeof target - 1) >= 0 &&
           strncmp(target, expected, strlen(expected)) == 0;
}

int pgs_memory_open(const struct pgs_memory_key *key)
{
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", key->pid, key->fd);
    /* In another PID namespace the number means another process, whose files are not ours. */
    if (!key->nonce || !leads_to(path, key->nonce))
        return -1;
    /* For a moment this may be descriptor 1; what another thread then prints goes past the data. */
    int fd = pgs_descriptor_keep(open(path, O_RDWR | O_APPEND | O_CLOEXEC)).fd;
    /* The maker's program may have reused the number since the first look. */
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    if (fd < 0 || leads_to(path, key->nonce))
        return fd;
    close(fd);
    return -1;
}

void *pgs_memory_map(int fd, size_t offset, size_t bytes)
{
    void *memory =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, fd, (off_t)offset);
    return memory == MAP_FAILED ? NULL : memory;
}

bool pgs_memory_reserve(int fd, size_t offset, size_t bytes)
{
    /* In pieces, because a signal undoes a whole call, and a fast timer would then never let a
     * large one finish. */
    const size_t piece = 128 * PGS_KIB;
    for (size_t done = 0; done < bytes;) {
        if (fallocate(fd, 0, (off_t)(offset + done), (off_t)pgs_min(piece, bytes - done)) == 0)
            done += piece;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

void *pgs_memory_attach(const struct pgs_memory_key *key, size_t bytes)
{
    const int fd = pgs_memory_open(key);
    if (fd < 0)
        return NULL;
    void *memory = pgs_memory_reserve(fd, 0, bytes) ? pgs_memory_map(fd, 0, bytes) : NULL;
    close(fd);
    return memory;
}

bool pgs_memory_populate(void *memory, size_t bytes)
{
    const int programs_errno = errno;
    bool populated = true;
    while (populated && madvise(memory, bytes, MADV_POPULATE_WRITE) != 0 && errno != EINVAL)
        populated = errno == EINTR;
    errno = programs_errno;
    return populated;
}

void pgs_memory_discard(void *memory, size_t bytes)
{
    const int programs_errno = errno;
    madvise(memory, bytes, MADV_REMOVE);
    errno = programs_errno;
}
