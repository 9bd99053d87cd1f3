/* Descriptors belong to the program, which may close any of them and use the number again. So one
 * that pgshim keeps remembers its file, and is checked before each use. */
#ifndef PGS_CORE_MACHINE_DESCRIPTOR_H
#define PGS_CORE_MACHINE_DESCRIPTOR_H

#include "core/base.h"

struct pgs_descriptor {
    int fd; /* -1: there is none */
    uint64_t device, inode;
};

/* Takes over what a call with O_CLOEXEC has just returned, which may be -1. If that is the number
 * of a closed stdin, stdout or stderr, it moves the file to another and leaves that one closed. */
struct pgs_descriptor pgs_descriptor_keep(int fd);

/* Whether the number still means the same file. */
bool pgs_descriptor_is_intact(const struct pgs_descriptor *kept);

/* Leaves a number alone that has come to mean another file. Returns what close does. */
int pgs_descriptor_close(struct pgs_descriptor *kept);

#endif
