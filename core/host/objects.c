#include "core/host/objects.h"

#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MOST_NEEDED 256
#define MOST_SUBSTITUTES 2048

/* The loader turns most objects' offsets into addresses, but not all. */
static void *address_in(const struct pgs_object *object, uintptr_t place)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (void *)(place < object->base ? object->base + place : place);
}

static void *at_offset(const struct pgs_object *object, uintptr_t offset)
{
    return (void *)(object->base + offset); /* NOLINT(performance-no-int-to-ptr) */
}

static void read_dynamic_section(struct pgs_object *object)
{
    size_t relative = 0;
    for (const Elf64_Dyn *entry = object->dynamic; entry->d_tag != DT_NULL; entry++) {
        void *table = address_in(object, entry->d_un.d_ptr);
        /* clang-format off */
        switch (entry->d_tag) {
        case DT_SYMTAB: object->symbols = table; break;
        case DT_STRTAB: object->names = table; break;
        case DT_GNU_HASH: object->gnu_hash = table; break;
        case DT_HASH: object->hash = table; break;
        case DT_RELA: object->eager = table; break;
        case DT_JMPREL: object->lazy = table; break;
        case DT_RELASZ: object->eager_count = entry->d_un.d_val / sizeof(Elf64_Rela); break;
        case DT_PLTRELSZ: object->lazy_count = entry->d_un.d_val / sizeof(Elf64_Rela); break;
        case DT_RELACOUNT: relative = entry->d_un.d_val; break;
        default: break;
        }
        /* clang-format on */
    }
    if (relative > 0) {
        object->eager += relative;
        object->eager_count -= relative;
    }
}

struct search {
    bool (*matches)(const struct pgs_object *object, const void *key);
    const void *key;
    size_t from, order;
    struct pgs_object *found;
};

static int examine(struct dl_phdr_info *loaded, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    if (search->order++ < search->from)
        return 0;
    struct pgs_object object = {.path = loaded->dlpi_name,
                                .order = search->order - 1,
                                .base = loaded->dlpi_addr,
                                .segments = loaded->dlpi_phdr,
                                .segment_count = loaded->dlpi_phnum};
    for (size_t i = 0; i < object.segment_count; i++)
        if (object.segments[i].p_type == PT_DYNAMIC)
            object.dynamic = at_offset(&object, object.segments[i].p_vaddr);
    if (!object.dynamic)
        return 0;
    read_dynamic_section(&object);
    if (!search->matches(&object, search->key))
        return 0;
    *search->found = object;
    return 1;
}

bool pgs_object_search(bool (*matches)(const struct pgs_object *object, const void *key),
                       const void *key, size_t from, struct pgs_object *found)
{
    struct search search = {.matches = matches, .key = key, .from = from, .found = found};
    return dl_iterate_phdr(examine, &search) != 0;
}

static const Elf64_Phdr *segment_at(const struct pgs_object *object, const void *address,
                                    uint32_t type)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        if (segment->p_type == type &&
            (uintptr_t)address - object->base - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

static bool contains(const struct pgs_object *object, const void *address)
{
    return segment_at(object, address, PT_LOAD) != NULL;
}

bool pgs_object_at(const void *address, struct pgs_object *found)
{
    return pgs_object_search(contains, address, 0, found);
}

struct pgs_object pgs_object_self(void)
{
    struct pgs_object self = {0};
    pgs_object_at((const void *)pgs_object_self, &self);
    return self;
}

const char *pgs_object_name(const struct pgs_object *object)
{
    return *object->path ? object->path : "the program";
}

static bool is_definition(const struct pgs_object *object, uint32_t index, const char *name)
{
    const Elf64_Sym *symbol = &object->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && strcmp(object->names + symbol->st_name, name) == 0;
}

uint32_t pgs_symbol_hash(const char *name)
{
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    return hash;
}

/* A GNU hash table has four words of sizes, a Bloom filter, the buckets, and the hashes of each
 * bucket's symbols, of which the last is odd. A symbol sets two bits in one word of the filter. */
bool pgs_object_may_define(const struct pgs_object *object, uint32_t hash)
{
    if (!object->gnu_hash)
        return true;
    const uint32_t words = object->gnu_hash[2], shift = object->gnu_hash[3];
    const uint64_t word = ((const uint64_t *)(object->gnu_hash + 4))[hash / 64 & (words - 1)];
    return word >> hash % 64 & word >> (hash >> shift) % 64 & 1;
}

static const Elf64_Sym *find_by_gnu_hash(const struct pgs_object *object, const char *name)
{
    const uint32_t hash = pgs_symbol_hash(name);
    if (!pgs_object_may_define(object, hash))
        return NULL;
    const uint32_t bucket_count = object->gnu_hash[0];
    const uint32_t first_hashed = object->gnu_hash[1];
    const uint32_t *buckets = object->gnu_hash + 4 + 2 * (size_t)object->gnu_hash[2];
    uint32_t index = bucket_count > 0 ? buckets[hash % bucket_count] : 0;
    for (bool more = index > 0; more; index++) {
        const uint32_t stored = buckets[bucket_count + index - first_hashed];
        if ((stored | 1) == (hash | 1) && is_definition(object, index, name))
            return &object->symbols[index];
        more = stored % 2 == 0;
    }
    return NULL;
}

static const Elf64_Sym *find_definition(const struct pgs_object *object, const char *name)
{
    if (object->gnu_hash)
        return find_by_gnu_hash(object, name);
    const uint32_t symbol_count = object->hash ? object->hash[1] : 0;
    for (uint32_t index = 1; index < symbol_count; index++)
        if (is_definition(object, index, name))
            return &object->symbols[index];
    return NULL;
}

void *pgs_object_symbol(const struct pgs_object *object, const char *name)
{
    const Elf64_Sym *symbol = find_definition(object, name);
    return symbol ? pgs_object_original(at_offset(object, symbol->st_value)) : NULL;
}

static bool defines(const struct pgs_object *object, const void *name)
{
    return find_definition(object, name) != NULL;
}

bool pgs_object_defining(const char *name, size_t from, struct pgs_object *found)
{
    return pgs_object_search(defines, name, from, found);
}

static bool is_called(const struct pgs_object *object, const void *name)
{
    for (const Elf64_Dyn *entry = object->dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_SONAME && strcmp(object->names + entry->d_un.d_val, name) == 0)
            return true;
    return strcmp(basename(object->path), basename(name)) == 0;
}

/* Breadth first, as the loader looks. */
bool pgs_object_defining_for(const struct pgs_object *object, const char *name,
                             struct pgs_object *found)
{
    const char *queue[MOST_NEEDED];
    size_t count = 0;
    size_t next = 0;
    for (*found = *object; !defines(found, name);) {
        for (const Elf64_Dyn *entry = found->dynamic; entry->d_tag != DT_NULL; entry++) {
            if (entry->d_tag != DT_NEEDED || count == MOST_NEEDED)
                continue;
            queue[count] = found->names + entry->d_un.d_val;
            size_t same = 0;
            while (strcmp(queue[same], queue[count]) != 0)
                same++;
            count += same == count;
        }
        do {
            if (next == count)
                return false;
        } while (!pgs_object_search(is_called, queue[next++], 0, found));
    }
    return true;
}

bool pgs_object_needs(const struct pgs_object *object, const char *prefix)
{
    for (const Elf64_Dyn *entry = object->dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED &&
            strncmp(object->names + entry->d_un.d_val, prefix, strlen(prefix)) == 0)
            return true;
    return false;
}

bool pgs_object_next_slot(const struct pgs_object *object, size_t *cursor, struct pgs_slot *slot)
{
    while (*cursor < object->eager_count + object->lazy_count) {
        const size_t index = (*cursor)++;
        const bool lazy = index >= object->eager_count;
        const Elf64_Rela *relocation =
            lazy ? &object->lazy[index - object->eager_count] : &object->eager[index];
        const Elf64_Sym *symbol = &object->symbols[ELF64_R_SYM(relocation->r_info)];
        if (symbol == object->symbols || relocation->r_addend != 0 ||
            relocation->r_offset % sizeof(void *) != 0)
            continue;
        *slot = (struct pgs_slot){.name = object->names + symbol->st_name,
                                  .address = at_offset(object, relocation->r_offset),
                                  .imported = symbol->st_shndx == SHN_UNDEF,
                                  .weak = ELF64_ST_BIND(symbol->st_info) == STB_WEAK};
        /* Until then it points into the object's own PLT. */
        slot->unbound = lazy && contains(object, *slot->address) &&
                        (slot->imported || *slot->address != at_offset(object, symbol->st_value));
        return true;
    }
    return false;
}

bool pgs_object_imports(const struct pgs_object *object, const char *name)
{
    const size_t length = strcspn(name, "*");
    struct pgs_slot slot;
    for (size_t cursor = 0; pgs_object_next_slot(object, &cursor, &slot);)
        if (slot.imported && strncmp(slot.name, name, length + !name[length]) == 0)
            return true;
    return false;
}

static int protection_of(const struct pgs_object *object, const void *word, size_t page_size)
{
    /* After relocation, the loader protects each page whose end lies in this segment. */
    const char *page_end = (const char *)word + (page_size - 1 - (uintptr_t)word % page_size);
    const uint32_t flags = segment_at(object, page_end, PT_GNU_RELRO)
                               ? PF_R
                               : segment_at(object, word, PT_LOAD)->p_flags;
    return PROT_READ | (flags & PF_W ? PROT_WRITE : 0) | (flags & PF_X ? PROT_EXEC : 0);
}

bool pgs_object_write(const struct pgs_object *object, const void *word, uintptr_t value)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    void *page = (char *)word - (uintptr_t)word % page_size;
    const int protection = protection_of(object, word, page_size);
    const bool is_protected = !(protection & PROT_WRITE);

    pthread_mutex_lock(&lock);
    const bool writable = !is_protected || mprotect(page, page_size, protection | PROT_WRITE) == 0;
    if (writable)
        __atomic_store_n((uintptr_t *)word, value, __ATOMIC_RELEASE);
    if (writable && is_protected)
        mprotect(page, page_size, protection);
    pthread_mutex_unlock(&lock);
    return writable;
}

/* Only added to, by one thread at a time: the one that is starting a library. */
static struct {
    void *substitute, *original;
} substituted[MOST_SUBSTITUTES];
static _Atomic size_t substituted_count;

bool pgs_object_substitute(const struct pgs_object *object, const char *name, void *substitute)
{
    const Elf64_Sym *symbol = find_definition(object, name);
    const size_t count = substituted_count;
    if (!symbol || at_offset(object, symbol->st_value) == substitute)
        return true;
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || count == MOST_SUBSTITUTES)
        return false;
    substituted[count].substitute = substitute;
    substituted[count].original = at_offset(object, symbol->st_value);
    substituted_count = count + 1;
    return pgs_object_write(object, &symbol->st_value, (uintptr_t)substitute - object->base);
}

/* The newest counts, since a library may have been unloaded and loaded again. */
void *pgs_object_original(void *address)
{
    for (size_t i = substituted_count; i > 0; i--)
        if (substituted[i - 1].substitute == address)
            return substituted[i - 1].original;
    return address;
}
