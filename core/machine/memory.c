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

#define NAME_FORMAT "pgshim-%016" PRIx64

bool pgs_memory_create(struct pgs_memory_key *key, size_t bytes)
{
    *key = (struct pgs_memory_key){.fd = -1};
    struct rlimit limit; /* growing a file past it would raise SIGXFSZ */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < bytes)
        return false;

    uint64_t nonce = 0;
    if (getrandom(&nonce, sizeof nonce, GRND_NONBLOCK) != sizeof nonce)
        nonce = (uint64_t)pgs_now() << 1;
    nonce |= 1;
    char name[32];
    snprintf(name, sizeof name, NAME_FORMAT, nonce);
    int fd = memfd_create(name, MFD_CLOEXEC);
    if (fd < 0)
        return false;
    if (fchmod(fd, 0600) != 0 || ftruncate(fd, (off_t)bytes) != 0) {
        close(fd);
        return false;
    }
    *key = (struct pgs_memory_key){.pid = getpid(), .fd = fd, .nonce = nonce};
    return true;
}

int pgs_memory_open(const struct pgs_memory_key *key)
{
    if (!key->nonce)
        return -1;
    char path[64];
    char expected[64];
    char target[64] = "";
    snprintf(path, sizeof path, "/proc/%d/fd/%d", key->pid, key->fd);
    snprintf(expected, sizeof expected, "/memfd:" NAME_FORMAT, key->nonce);
    /* In another PID namespace the number means another process, whose files are not ours. */
    if (readlink(path, target, sizeof target - 1) < 0 ||
        strncmp(target, expected, strlen(expected)) != 0)
        return -1;
    return open(path, O_RDWR | O_CLOEXEC);
}

void *pgs_memory_map(int fd, size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, fd, 0);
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
