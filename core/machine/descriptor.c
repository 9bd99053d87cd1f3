#include "core/machine/descriptor.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct pgs_descriptor pgs_descriptor_keep(int fd)
{
    if (fd >= 0 && fd <= STDERR_FILENO) {
        int standard = fd;
        fd = fcntl(standard, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        close(standard);
    }
    struct stat file = {0};
    if (fd >= 0)
        fstat(fd, &file);
    return (struct pgs_descriptor){fd, file.st_dev, file.st_ino};
}

bool pgs_descriptor_is_intact(const struct pgs_descriptor *kept)
{
    struct stat file;
    return kept->fd >= 0 && fstat(kept->fd, &file) == 0 && file.st_dev == kept->device &&
           file.st_ino == kept->inode;
}

int pgs_descriptor_close(struct pgs_descriptor *kept)
{
    int result = pgs_descriptor_is_intact(kept) ? close(kept->fd) : 0;
    kept->fd = -1;
    return result;
}
