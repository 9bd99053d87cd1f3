/* Corrects what the loader has bound, as each library starts. Left alone, it leads some of the
 * host's calls around pgshim: those of a tool in front of it, those of a library opened with
 * RTLD_DEEPBIND, and those found by dlsym in the host's own handle. And it leads calls to pgshim
 * that were meant for a library's own stub. Nothing is written to an object with no such call.
 * To a build that libpgshim-auto.so has picked, the loader leads no call at all. */
#include <errno.h>
#include <string.h>

#include "core/host/host.h"
#include "shim/loader/bypass.h"
#include "shim/loader/idle.h"
#include "shim/loader/interpose.h"
#include "shim/loader/picker.h"
#include "shim/mpi/init.h"

struct scene {
    size_t self;          /* pgshim's place in the order of loading */
    bool serving;         /* there is a host of this build's ABI, and pgshim is in front of it */
    const bool *rivalled; /* for each export: a tool or a stub behind pgshim has the name too */
};

static bool substitution_failed;

static size_t export_count(void)
{
    return (size_t)(pgs_exports_end - pgs_exports);
}

/* The export that has the name of a PMPI_ function without its P, or NULL. */
static const struct pgs_export *export_profiled_by(const char *name)
{
    char plain[64] = "mpi";
    if (*name != 'P' && *name != 'p')
        return NULL;
    if (strncmp(name, "pmpir_", 6) == 0) /* MPICH's names for mpi_f08 */
        return pgs_export_named(strncat(plain, name + 5, sizeof plain - 4));
    return pgs_export_named(name + 1);
}

struct rivalry {
    size_t own_order;
    const uint32_t *hashes; /* of the exports' names */
    bool *rivalled;
};

static bool note_rivalries(const struct pgs_object *object, const void *context)
{
    const struct rivalry *rivalry = context;
    for (size_t i = 0; object->order != rivalry->own_order && i < export_count(); i++)
        if (pgs_object_may_define(object, rivalry->hashes[i]) &&
            pgs_object_symbol(object, pgs_exports[i].name)) {
            if (pgs_is_host_library(object))
                break;
            rivalry->rivalled[i] = true;
        }
    return false;
}

/* In one pass, since a large program has a hundred libraries and thousands of calls to MPI. */
static void find_rivals(struct scene *scene, bool *rivalled)
{
    uint32_t hashes[export_count()];
    for (size_t i = 0; i < export_count(); i++) {
        hashes[i] = pgs_symbol_hash(pgs_exports[i].name);
        rivalled[i] = false;
    }
    const struct rivalry rivalry = {pgs_object_self().order, hashes, rivalled};
    struct pgs_object none;
    pgs_object_search(note_rivalries, &rivalry, scene->self + 1, &none);
    scene->rivalled = rivalled;
}

static bool has_rival(const struct scene *scene, const struct pgs_export *exported)
{
    return scene->rivalled[exported - pgs_exports];
}

/* Future lookups in the host find pgshim. A tool behind pgshim may use such a lookup to pass its
 * calls on, and would get them back for ever, so the names that it wraps stay as they are. */
static void substitute_exports(const struct scene *scene, const struct pgs_object *library)
{
    for (const struct pgs_export *exported = pgs_exports; exported < pgs_exports_end; exported++) {
        const char *name = exported->name;
        if (!pgs_object_symbol(library, name))
            continue;
        const bool wanted = !has_rival(scene, exported);
        if (wanted && pgs_object_substitute(library, name, exported->address))
            continue;
        substitution_failed |= wanted;
        /* Without the substitute, no lookup by a tool in front finds a picked build. */
        struct pgs_object tool;
        if (pgs_picker && pgs_bypass_wraps_opaquely(name, &tool))
            pgs_bypass_note(&tool, name);
    }
}

/* For a tool in front that looks these up at run time. */
static void substitute_start_and_end(const struct pgs_object *host)
{
    struct pgs_object tool;
    if (pgs_bypass_wraps_opaquely("MPI_Init", &tool))
        pgs_object_substitute(host, "PMPI_Init", (void *)pgs_mpi_init_for_tool);
    if (pgs_bypass_wraps_opaquely("MPI_Init_thread", &tool))
        pgs_object_substitute(host, "PMPI_Init_thread", (void *)pgs_mpi_init_thread_for_tool);
    if (pgs_bypass_wraps_opaquely("MPI_Finalize", &tool))
        pgs_object_substitute(host, "PMPI_Finalize", (void *)pgs_mpi_finalize_for_tool);
}

static bool leads_to_host(const struct pgs_slot *slot)
{
    struct pgs_object owner;
    return pgs_object_at(*slot->address, &owner) && pgs_is_host_library(&owner);
}

static void lead_to_pgshim(const struct scene *scene, const struct pgs_object *object,
                           const struct pgs_slot *slot, const struct pgs_export *exported)
{
    if (scene->serving && !pgs_is_in_stub(pgs_next_global_symbol(exported->name)) &&
        !pgs_object_write(object, slot->address, (uintptr_t)exported->address))
        pgs_bypass_note(object, exported->name);
}

/* A slot that the loader has bound to pgshim, or has yet to bind. */
static void review(const struct scene *scene, const struct pgs_object *object,
                   const struct pgs_slot *slot, const struct pgs_export *exported)
{
    struct pgs_object owner;
    if (!pgs_object_defining(slot->name, 0, &owner) || owner.order != scene->self)
        return;
    /* `if (MPI_Init)` must stay false in a program that has no MPI. */
    if (slot->weak && !slot->unbound && !pgs_object_defining(slot->name, scene->self + 1, &owner))
        pgs_object_write(object, slot->address, 0);
    if (!(substitution_failed || has_rival(scene, exported)) ||
        !pgs_object_defining_for(object, slot->name, &owner))
        return;
    if (pgs_is_stub(&owner) && !pgs_next_global_symbol(slot->name))
        pgs_object_write(object, slot->address, (uintptr_t)pgs_object_symbol(&owner, slot->name));
    else if (slot->unbound && pgs_is_host_library(&owner))
        lead_to_pgshim(scene, object, slot, exported); /* in case of RTLD_DEEPBIND */
}

/* Whether the loader would have filled the slot from a build in the picker's place. A stub keeps
 * its calls, and a substitute in the host catches the slots that are filled later. */
static bool passes_picker(const struct scene *scene, const struct pgs_object *object,
                          const struct pgs_slot *slot, const struct pgs_export *exported)
{
    struct pgs_object owner;
    if (!slot->unbound)
        return pgs_object_at(*slot->address, &owner) && owner.order > scene->self &&
               !pgs_is_stub(&owner);
    return (substitution_failed || has_rival(scene, exported)) &&
           pgs_other_defining(slot->name, 0, &owner) && owner.order > scene->self &&
           !(pgs_object_defining_for(object, slot->name, &owner) && pgs_is_stub(&owner));
}

/* Besides its table of MPI names, pgshim exports a few plain functions, such as UCX's. */
static void bind_plain_function(const struct pgs_object *self, const struct pgs_object *object,
                                const struct pgs_slot *slot)
{
    void *own = slot->imported && *slot->name != '_' ? pgs_object_symbol(self, slot->name) : NULL;
    if (own)
        pgs_object_write(object, slot->address, (uintptr_t)own);
}

/* Does for a picked build what the loader does for a preloaded one. */
static void bind_to_picked_build(const struct scene *scene, const struct pgs_object *object)
{
    const struct pgs_object self = pgs_object_self();
    struct pgs_slot slot;
    for (size_t cursor = 0; pgs_object_next_slot(object, &cursor, &slot);) {
        const struct pgs_export *exported = pgs_export_named(slot.name);
        if (!exported)
            bind_plain_function(&self, object, &slot);
        else if (*slot.address != exported->address &&
                 passes_picker(scene, object, &slot, exported))
            lead_to_pgshim(scene, object, &slot, exported);
    }
}

static bool is_tool_in_front(const struct scene *scene, const struct pgs_object *object)
{
    for (const struct pgs_export *exported = pgs_exports;
         object->order < scene->self && exported < pgs_exports_end; exported++)
        if (pgs_object_symbol(object, exported->name))
            return true;
    return false;
}

static void rebind(const struct scene *scene, const struct pgs_object *object)
{
    if (scene->serving && pgs_is_host_library(object)) {
        substitute_exports(scene, object);
        substitute_start_and_end(object);
    }
    if (scene->serving && pgs_picker)
        bind_to_picked_build(scene, object);
    const bool is_tool = is_tool_in_front(scene, object);
    struct pgs_slot slot;
    for (size_t cursor = 0; pgs_object_next_slot(object, &cursor, &slot);) {
        const struct pgs_export *exported = pgs_export_named(slot.name);
        if (exported && (slot.unbound || *slot.address == exported->address)) {
            review(scene, object, &slot, exported);
            continue;
        }
        if (!exported && is_tool && slot.imported)
            exported = export_profiled_by(slot.name);
        if (exported && (slot.unbound || leads_to_host(&slot)))
            lead_to_pgshim(scene, object, &slot, exported);
    }
}

static bool is_host(const struct pgs_object *object)
{
    struct pgs_object host;
    return pgs_is_host_library(object) && pgs_find_host(&host) && host.order == object->order;
}

static bool concerns_mpi(const struct pgs_object *object, const void *unused)
{
    (void)unused;
    struct pgs_slot slot;
    for (size_t cursor = 0; pgs_object_next_slot(object, &cursor, &slot);)
        if (pgs_export_named(slot.name) || export_profiled_by(slot.name))
            return true;
    return pgs_is_host_library(object);
}

/* Rebinds one object, or all if `only` is NULL. */
static void rebind_objects(const struct pgs_object *only)
{
    struct pgs_object object;
    if (only ? !concerns_mpi(only, NULL) : !pgs_object_search(concerns_mpi, NULL, 0, &object))
        return;
    struct scene scene = {.self = pgs_place()};
    struct pgs_object host;
    if (pgs_find_host(&host)) {
        pgs_idle_expect_start();
        scene.serving = pgs_abi_of(&host) == pgs_built_abi && host.order > scene.self;
    }
    if (!pgs_exports_are_global())
        return;
    bool rivalled[export_count()];
    find_rivals(&scene, rivalled);
    if (only)
        rebind(&scene, only);
    for (size_t from = 0; !only && pgs_object_search(concerns_mpi, NULL, from, &object);
         from = object.order + 1)
        if (object.order != scene.self)
            rebind(&scene, &object);
}

static bool constructed;

__attribute__((constructor)) static void rebind_at_start(void)
{
    const int saved_errno = errno;
    rebind_objects(NULL);
    constructed = true;
    errno = saved_errno;
}

__attribute__((noinline)) static void rebind_library_at(const void *address)
{
    const int saved_errno = errno;
    struct pgs_object library;
    if (!pgs_object_at(address, &library))
        return;
    const bool brings_host = is_host(&library);
    if (brings_host)
        pgs_exports_reset();
    rebind_objects(brings_host ? NULL : &library);
    errno = saved_errno;
}

/* A build that was preloaded or linked keeps its place, and only needs to hear of libraries. */
pgs_library_hook *pgshim_picked(const struct pgs_picker *picker)
{
    if (!pgs_exports_are_global()) {
        pgs_picker = picker;
        rebind_objects(NULL);
    }
    return rebind_library_at;
}

/* The C library's start-up code, which is linked into every library, calls this function if there
 * is one: after relocation, and before the library's constructors. It is gprof's hook, and a
 * program built for gprof has its own. Wrapping dlopen instead would change whose run path is
 * searched. The calls for the libraries that come with the program can precede a sanitizer's start.
 */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
PGS_EXPORT __attribute__((no_sanitize("address", "thread"))) void __gmon_start__(void)
{
    if (constructed)
        rebind_library_at(__builtin_return_address(0));
}
