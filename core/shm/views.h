/* The slabs of other ranks' heaps that this process has mapped. All of it is thread-safe. */
#ifndef PGS_CORE_SHM_VIEWS_H
#define PGS_CORE_SHM_VIEWS_H

#include "core/machine/memory.h"

/* The most mappings of slabs, for a process's own and again for its peers'. Linux allows 65,530 in
 * all by default, and malloc needs its share. */
#define PGS_MOST_SLABS 16384

/* What a peer needs to map a slab. No two slabs ever have the same nonce and offset. */
struct pgs_slab_key {
    struct pgs_memory_key file;
    size_t offset, bytes;
    uintptr_t base; /* in its owner's process */
};

struct pgs_view;

/* Maps a slab, unless it still is mapped, for a call among `ranks` ranks. NULL on failure. */
struct pgs_view *pgs_view_open(const struct pgs_slab_key *key, int ranks);

/* Where an address of the slab's owner lies in this process, until the view is closed. */
char *pgs_view_address(const struct pgs_view *view, const char *theirs);

void pgs_view_close(struct pgs_view *view);

/* Tells the size of this process's own heap, which sets how much stays mapped. */
void pgs_views_follow(size_t heap_bytes);

/* Unmaps all that is not open. */
void pgs_views_unmap(void);

#endif
