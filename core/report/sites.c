#include "core/report/sites.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unwind.h>

#include "core/host/providers.h"
#include "core/report/names.h"
#include "core/types/predefined.h"

#define MOST_FRAMES 32
#define LONGEST_BUILD_ID 32

bool pgs_sites_wanted;
__attribute__((used)) PGS_THREAD_LOCAL struct pgs_call_start pgs_call_start;
struct pgs_wrappers pgs_wrappers;

static bool is_wrapper(const struct pgs_object *object)
{
    return object->order > 0 &&
           (pgs_object_symbol(object, "MPI_Init") || pgs_object_symbol(object, "MPI_Finalize") ||
            pgs_is_host_library(object));
}

static bool any_object(const struct pgs_object *object, const void *unused)
{
    (void)object, (void)unused;
    return true;
}

static void add_wrapper(const struct pgs_object *object)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) ||
            pgs_wrappers.count == PGS_COUNT_OF(pgs_wrappers.code))
            continue;
        pgs_wrappers.code[pgs_wrappers.count].start = object->base + segment->p_vaddr;
        pgs_wrappers.code[pgs_wrappers.count++].bytes = segment->p_memsz;
    }
}

void pgs_sites_start(void)
{
    struct pgs_object object;
    for (size_t from = 0; pgs_object_search(any_object, NULL, from, &object);
         from = object.order + 1)
        if (is_wrapper(&object))
            add_wrapper(&object);
    pgs_sites_wanted = true;
}

/* ---- Past the wrappers ---- */

/* Loaded on demand, as backtrace(3) does it, which does not tell the stack pointers. */
static struct {
    __typeof__(&_Unwind_Backtrace) walk;
    __typeof__(&_Unwind_GetIP) address;
    __typeof__(&_Unwind_GetCFA) stack;
} unwinder;

static void load_unwinder(void)
{
    void *library = dlopen("libgcc_s.so.1", RTLD_LAZY);
    if (!library) {
        dlerror();
        return;
    }
    unwinder.address = dlsym(library, "_Unwind_GetIP");
    unwinder.stack = dlsym(library, "_Unwind_GetCFA");
    unwinder.walk = dlsym(library, "_Unwind_Backtrace");
}

struct walk {
    struct pgs_return from, caller;
    int frames;
    bool reached;
};

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *argument)
{
    struct walk *walk = argument;
    const struct pgs_return frame = {(const void *)unwinder.address(context),
                                     (const char *)unwinder.stack(context)};
    if (walk->reached) {
        walk->caller = frame;
        return _URC_END_OF_STACK;
    }
    walk->reached = frame.address == walk->from.address;
    return ++walk->frames < MOST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static struct pgs_return unwind(struct pgs_return from)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const int programs_errno = errno;
    struct walk walk = {.from = from};
    pthread_once(&once, load_unwinder);
    if (unwinder.walk)
        unwinder.walk(visit, &walk);
    errno = programs_errno;
    return walk.caller;
}

#ifdef __x86_64__
/* The return address lies at the top of a frame. A frame's size is checked ever more rarely. */
__attribute__((no_sanitize("address", "thread"))) static struct pgs_return
caller_of(struct pgs_site_cache *cache, struct pgs_return from)
{
    struct pgs_frame *frame = &cache->frames[pgs_handle_hash((uintptr_t)from.address, 8)];
    if (frame->address != from.address)
        *frame = (struct pgs_frame){.address = from.address};
    const uint64_t uses = frame->uses++;
    if (frame->bytes && uses & (uses - 1)) {
        const char *stack = from.stack + frame->bytes;
        return (struct pgs_return){((const void *const *)stack)[-1], stack};
    }
    const struct pgs_return caller = unwind(from);
    const size_t bytes = caller.stack > from.stack ? (size_t)(caller.stack - from.stack) : 0;
    frame->bytes = uses == 0 || bytes == frame->bytes ? bytes : 0;
    return caller;
}
#else
static struct pgs_return caller_of(struct pgs_site_cache *cache, struct pgs_return from)
{
    (void)cache;
    return unwind(from);
}
#endif

const void *pgs_site_behind_wrappers(struct pgs_site_cache *cache, struct pgs_return from)
{
    for (int frames = 0; frames < MOST_FRAMES; frames++) {
        from = caller_of(cache, from);
        if (!pgs_is_in_wrapper(from.address))
            return from.address;
    }
    return NULL;
}

/* ---- Objects ---- */

static void read_build_id(const struct pgs_object *object, const Elf64_Phdr *segment,
                          char hex[2 * LONGEST_BUILD_ID + 1])
{
    const size_t alignment = segment->p_align == 8 ? 8 : 4;
    const unsigned char *notes = (const unsigned char *)(object->base + segment->p_vaddr);
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= segment->p_memsz;) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)(notes + at);
        const size_t data = pgs_round_up(at + sizeof *note + note->n_namesz, alignment);
        at = pgs_round_up(data + note->n_descsz, alignment);
        if (note->n_type != NT_GNU_BUILD_ID || at > segment->p_memsz ||
            note->n_namesz != sizeof "GNU" || memcmp(note + 1, "GNU", sizeof "GNU") != 0)
            continue;
        for (size_t i = 0; i < pgs_min(note->n_descsz, LONGEST_BUILD_ID); i++)
            snprintf(hex + 2 * i, 3, "%02x", notes[data + i]);
    }
}

struct pgs_site pgs_site_describe(const void *address)
{
    static struct pgs_names names;
    struct pgs_object object;
    if (!address || !pgs_object_at(address, &object))
        return (struct pgs_site){0};
    char build_id[2 * LONGEST_BUILD_ID + 1] = "";
    for (size_t i = 0; i < object.segment_count; i++)
        if (object.segments[i].p_type == PT_NOTE)
            read_build_id(&object, &object.segments[i], build_id);
    char *path =
        *object.path == '/' ? NULL : realpath(*object.path ? object.path : "/proc/self/exe", NULL);
    const struct pgs_site site = {pgs_names_keep(&names, path ? path : object.path),
                                  pgs_names_keep(&names, build_id),
                                  (uintptr_t)address - object.base};
    free(path);
    return site;
}
