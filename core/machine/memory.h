/* Shared memory without a name. It is a memfd that peers open through /proc, so nothing can be left
 * behind, no two jobs can collide, and the size of /dev/shm does not matter. */
#ifndef PGS_CORE_MACHINE_MEMORY_H
#define PGS_CORE_MACHINE_MEMORY_H

#include "core/base.h"

/* What a peer needs to open the memory while its maker keeps the descriptor open. */
struct pgs_memory_key {
    int pid, fd;
    uint64_t nonce; /* 0: there is no memory */
};

/* Makes a sparse file of mode 0600. On success key->fd is the caller's to close. */
bool pgs_memory_create(struct pgs_memory_key *key, size_t bytes);

/* Makes the file this long, if the limit on the size of files allows. */
bool pgs_memory_resize(int fd, size_t bytes);

/* A new descriptor for the memory, or -1. */
int pgs_memory_open(const struct pgs_memory_key *key);

/* NULL on failure. */
void *pgs_memory_map(int fd, size_t offset, size_t bytes);

/* Takes the pages now, on the caller's NUMA node, so that touching them cannot fail later. */
bool pgs_memory_reserve(int fd, size_t offset, size_t bytes);

/* Opens, reserves and maps the first bytes of the memory. NULL on failure. */
void *pgs_memory_attach(const struct pgs_memory_key *key, size_t bytes);

/* pgs_memory_reserve for mapped memory, which it also enters into the page table. Before Linux 5.14
 * it does nothing, and succeeds. */
bool pgs_memory_populate(void *memory, size_t bytes);

/* Gives mapped pages back; they read as zeros afterwards. */
void pgs_memory_discard(void *memory, size_t bytes);

#endif
