/* The program and the libraries that it has loaded, read from their ELF tables. Unlike dlsym, this
 * allocates nothing, keeps no library loaded, and may be used while the loader is at work. */
#ifndef PGS_CORE_HOST_OBJECTS_H
#define PGS_CORE_HOST_OBJECTS_H

#include <elf.h>

#include "core/base.h"

struct pgs_object {
    const char *path; /* empty for the program */
    size_t order;     /* of loading, which for global symbols is the order of lookup */
    uintptr_t base;
    const Elf64_Phdr *segments;
    size_t segment_count;
    const Elf64_Dyn *dynamic;
    const Elf64_Sym *symbols;
    const char *names;
    const uint32_t *gnu_hash, *hash;
    const Elf64_Rela *eager, *lazy; /* the relocations that name a symbol, and those of the PLT */
    size_t eager_count, lazy_count;
};

/* A word in which an object keeps the address of a symbol. */
struct pgs_slot {
    const char *name;
    void **address;
    bool imported, weak;
    bool unbound; /* the loader will fill it at the first call */
};

/* Each finds the first such object, from number `from` on. `matches` must not call the loader. */
bool pgs_object_search(bool (*matches)(const struct pgs_object *object, const void *key),
                       const void *key, size_t from, struct pgs_object *found);
bool pgs_object_at(const void *address, struct pgs_object *found);
bool pgs_object_defining(const char *name, size_t from, struct pgs_object *found);

/* The first to define `name` among `object` and the libraries that it needs, however indirectly. */
bool pgs_object_defining_for(const struct pgs_object *object, const char *name,
                             struct pgs_object *found);

/* The object that this code is part of. */
struct pgs_object pgs_object_self(void);

/* Its file's name, or "the program". */
const char *pgs_object_name(const struct pgs_object *object);

/* The object's own definition, or NULL. */
void *pgs_object_symbol(const struct pgs_object *object, const char *name);

/* For asking many objects about many names: false if the object surely lacks the name. */
uint32_t pgs_symbol_hash(const char *name);
bool pgs_object_may_define(const struct pgs_object *object, uint32_t hash);

/* Whether it uses another object's symbol of that name. A final `*` stands for any ending. */
bool pgs_object_imports(const struct pgs_object *object, const char *name);

/* Whether it was linked to a library whose name starts so. */
bool pgs_object_needs(const struct pgs_object *object, const char *prefix);

/* Steps through the object's slots, from *cursor == 0. */
bool pgs_object_next_slot(const struct pgs_object *object, size_t *cursor, struct pgs_slot *slot);

/* Changes a word of the object, even a read-only one. Fails where the system forbids that. */
bool pgs_object_write(const struct pgs_object *object, const void *word, uintptr_t value);

/* From now on the loader finds `substitute` when it looks for the function `name` in the object. */
bool pgs_object_substitute(const struct pgs_object *object, const char *name, void *substitute);

/* The function that `address` is the substitute for, or else `address`. */
void *pgs_object_original(void *address);

#endif
