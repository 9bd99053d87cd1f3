/* Remembers what each datatype decodes to: predefined ones in a table, the others in an attribute,
 * because the host gives the handle of a freed type to the next one. */
#include <pthread.h>
#include <stdlib.h>

#include "core/types/layout_tree.h"
#include "core/types/predefined.h"

#define SLOT_BITS 8
#define SLOTS (1 << SLOT_BITS)
#define RECENT_BITS 5

/* Open addressing, never more than half full. A slot is written once, under the lock: the release
 * of `handle`, which is 0 until then, publishes `type` to readers that take no lock. */
static struct slot {
    atomic_uintptr_t handle;
    struct pgs_type type;
} slots[SLOTS];
static size_t slots_used;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int keyval = MPI_KEYVAL_INVALID;
static _Atomic uint64_t era = 1; /* ends whenever a handle may come to mean another type */

/* Sets *slot to the datatype's slot, or else to the free one where it belongs. */
PGS_INLINE bool find_slot(MPI_Datatype datatype, struct slot **slot)
{
    uintptr_t wanted = (uintptr_t)datatype;
    for (size_t at = (uint32_t)wanted * 0x9e3779b1U >> (32 - SLOT_BITS);; at = (at + 1) % SLOTS) {
        uintptr_t handle = atomic_load_explicit(&slots[at].handle, memory_order_acquire);
        *slot = &slots[at];
        if (handle == wanted || handle == 0)
            return handle != 0;
    }
}

static bool recall(MPI_Datatype datatype, struct pgs_type *type)
{
    struct slot *slot;
    struct pgs_type *known = NULL;
    int key = keyval, found = false;
    if (find_slot(datatype, &slot))
        known = &slot->type;
    else if (key == MPI_KEYVAL_INVALID ||
             PMPI(Type_get_attr)(datatype, key, &known, &found) != MPI_SUCCESS || !found)
        return false;
    *type = *known;
    return true;
}

static int copy_nothing(MPI_Datatype datatype, int key, void *state, void *in, void *out, int *copy)
{
    (void)datatype, (void)key, (void)state, (void)in, (void)out;
    *copy = false;
    return MPI_SUCCESS;
}

static int forget(MPI_Datatype datatype, int key, void *value, void *state)
{
    (void)datatype, (void)key, (void)state;
    era++;
    pgs_layout_release(((struct pgs_type *)value)->layout);
    free(value);
    return MPI_SUCCESS;
}

static bool attach(MPI_Datatype datatype, const struct pgs_type *type, struct pgs_error *error)
{
    int key = keyval;
    if (key == MPI_KEYVAL_INVALID &&
        !pgs_host_ok(PMPI(Type_create_keyval)(copy_nothing, forget, &key, NULL),
                     "MPI_Type_create_keyval", error))
        return false;
    keyval = key;
    struct pgs_type *value = malloc(sizeof *value);
    if (!value)
        return pgs_fail(error, PGS_ERR_NO_MEMORY, "no memory to describe a derived datatype");
    *value = *type;
    if (pgs_host_ok(PMPI(Type_set_attr)(datatype, key, value), "MPI_Type_set_attr", error))
        return true;
    free(value);
    return false;
}

/* Takes over the reference to the layout, unless it fails. */
static bool remember(MPI_Datatype datatype, const struct pgs_type *type, bool lasting,
                     struct pgs_error *error)
{
    if (!lasting || slots_used == SLOTS / 2)
        return attach(datatype, type, error);
    struct slot *slot;
    find_slot(datatype, &slot);
    slot->type = *type;
    atomic_store_explicit(&slot->handle, (uintptr_t)datatype, memory_order_release);
    slots_used++;
    return true;
}

static bool learn(MPI_Datatype datatype, const struct pgs_recipe *recipe, struct pgs_error *error)
{
    struct pgs_type fresh, theirs;
    if (!pgs_type_decode(datatype, recipe, &fresh, error))
        return false;

    /* If another thread was quicker, it may be using its layout already: that one stays. */
    pthread_mutex_lock(&lock);
    bool known = recall(datatype, &theirs);
    bool kept = !known && remember(datatype, &fresh, recipe->predefined, error);
    pthread_mutex_unlock(&lock);
    if (!kept)
        pgs_layout_release(fresh.layout);
    return known || kept;
}

/* A datatype that waits until the types in its recipe are known. These form a stack of their own,
 * because types may nest more deeply than a thread's stack allows. */
struct pending {
    MPI_Datatype datatype;
    struct pgs_recipe recipe;
    size_t known;
    struct pending *outer;
};

static bool push(struct pending **top, MPI_Datatype datatype, struct pgs_error *error)
{
    struct pending *pending = malloc(sizeof *pending);
    if (!pending)
        return pgs_fail(error, PGS_ERR_NO_MEMORY, "no memory to describe a derived datatype");
    *pending = (struct pending){.datatype = datatype, .outer = *top};
    *top = pending;
    return pgs_recipe_read(datatype, &pending->recipe, error);
}

static void pop(struct pending **top)
{
    struct pending *done = *top;
    *top = done->outer;
    pgs_recipe_free(&done->recipe);
    free(done);
}

static bool learn_from_inside_out(MPI_Datatype datatype, struct pgs_error *error)
{
    struct pending *top = NULL;
    bool good = push(&top, datatype, error);
    while (top) {
        struct pgs_type type;
        if (!good || top->known == top->recipe.type_count) {
            good = good && learn(top->datatype, &top->recipe, error);
            pop(&top);
        } else if (recall(top->recipe.types[top->known], &type)) {
            top->known++;
        } else {
            good = push(&top, top->recipe.types[top->known++], error);
        }
    }
    return good;
}

__attribute__((noinline)) static bool describe_slowly(MPI_Datatype datatype, struct pgs_type *type,
                                                      struct pgs_error *error)
{
    if (recall(datatype, type))
        return true;
    return learn_from_inside_out(datatype, error) &&
           (recall(datatype, type) ||
            pgs_fail(error, PGS_ERR_SYSTEM, "the host has lost an attribute of a datatype"));
}

bool pgs_type_describe(MPI_Datatype datatype, struct pgs_type *type, struct pgs_error *error)
{
    struct slot *slot;
    if (PGS_UNLIKELY(!find_slot(datatype, &slot)))
        return describe_slowly(datatype, type, error);
    *type = slot->type;
    return true;
}

/* For all threads without a lock: `version` is odd while one of them writes an entry. */
static struct recent {
    _Atomic uint64_t version, era;
    atomic_uintptr_t handle;
    atomic_size_t size;
    _Atomic ptrdiff_t extent;
    const struct pgs_layout *_Atomic layout;
} recents[1 << RECENT_BITS];

bool pgs_type_check_and_describe(MPI_Datatype datatype, struct pgs_type *type,
                                 struct pgs_error *error)
{
    struct recent *recent = &recents[pgs_handle_hash((uintptr_t)datatype, RECENT_BITS)];
    const uint64_t now = era;
    uint64_t version = recent->version;
    *type = (struct pgs_type){recent->size, recent->extent, recent->layout};
    if (recent->handle == (uintptr_t)datatype && recent->era == now && version % 2 == 0 &&
        recent->version == version)
        return true;
    if (!pgs_datatype_is_usable(datatype) || !pgs_type_describe(datatype, type, error))
        return false;
    if (version % 2 == 0 &&
        atomic_compare_exchange_strong(&recent->version, &version, version + 1)) {
        atomic_store_explicit(&recent->handle, (uintptr_t)datatype, memory_order_release);
        atomic_store_explicit(&recent->era, now, memory_order_release);
        atomic_store_explicit(&recent->size, type->size, memory_order_release);
        atomic_store_explicit(&recent->extent, type->extent, memory_order_release);
        atomic_store_explicit(&recent->layout, type->layout, memory_order_release);
        atomic_store_explicit(&recent->version, version + 2, memory_order_release);
    }
    return true;
}
