/* Where the bytes of an MPI datatype lie in memory. pgshim reads a derived type's recipe once and
 * can then reach any part of its data, in the host's memory or a device's, without a packed copy.
 */
#ifndef PGS_CORE_TYPES_LAYOUT_H
#define PGS_CORE_TYPES_LAYOUT_H

#include "core/host/host.h"

struct pgs_layout;

struct pgs_type {
    size_t size;                     /* bytes of data in one element */
    ptrdiff_t extent;                /* from one element to the next */
    const struct pgs_layout *layout; /* NULL: `size` bytes in order from offset 0, extent == size */
};

/* For a short call, in place of `*type`. GCC copies a struct with loads that are wider than the
 * stores that have just filled it. Such a load waits for all earlier stores, those to a peer's
 * cache included, which can cost a short message a fifth of its time. */
PGS_INLINE struct pgs_type pgs_type_copy(const struct pgs_type *type)
{
    return (struct pgs_type){PGS_APART(type->size), type->extent, type->layout};
}

/* Describes a valid, committed datatype. The layout is cached on the datatype and dies with it.
 * Thread-safe. Fails only for lack of memory or an unknown kind of type. */
bool pgs_type_describe(MPI_Datatype datatype, struct pgs_type *type, struct pgs_error *error);

/* The same for any handle. False, and with error->code left alone, if the host does not take it for
 * a committed datatype. The last few are found without asking the host. */
bool pgs_type_check_and_describe(MPI_Datatype datatype, struct pgs_type *type,
                                 struct pgs_error *error);

/* Keep a layout (or NULL) alive after the program frees its datatype. */
void pgs_layout_retain(const struct pgs_layout *layout);
void pgs_layout_release(const struct pgs_layout *layout);

/* The offsets [*low, *high) that hold the data of `count` > 0 elements. */
void pgs_type_span(const struct pgs_type *type, size_t count, ptrdiff_t *low, ptrdiff_t *high);

/* `rows` stretches of `width` bytes, `pitch` apart. The pitch may be negative or below the width.
 */
struct pgs_run {
    char *start;
    size_t width, rows;
    ptrdiff_t pitch;
};

typedef void pgs_run_visitor(const struct pgs_run *run, void *context);

/* Visits, in the order of the type map, the memory that holds bytes [offset, offset + bytes) of the
 * data of an array of `type` at `base`. It touches none of that memory itself. */
void pgs_type_walk(const struct pgs_type *type, char *base, size_t offset, size_t bytes,
                   pgs_run_visitor *visit, void *context);

/* Copy those bytes, which are in host memory, to or from memory without gaps. */
void pgs_type_pack(const struct pgs_type *type, const char *base, size_t offset, size_t bytes,
                   void *to);
void pgs_type_unpack(const struct pgs_type *type, char *base, size_t offset, size_t bytes,
                     const void *from);

#endif
