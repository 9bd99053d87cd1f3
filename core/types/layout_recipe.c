#include "core/types/layout_recipe.h"

#include <stdlib.h>

/* What MPI_Type_get_envelope and MPI_Type_get_contents return. */
struct contents {
    int combiner;
    MPI_Count int_count, address_count, large_count, type_count;
    int *ints;
    MPI_Aint *addresses;
    MPI_Count *large;
};

#if MPI_VERSION >= 4
/* The plain calls refuse a type from a `_c` constructor, and an older host of the same ABI has only
 * the plain ones. */
static bool host_has_large_counts(void)
{
    static atomic_int answer = -1;
    if (answer < 0)
        answer = pgs_host_symbol("PMPI_Type_get_contents_c") != NULL;
    return answer;
}
#endif

static int get_envelope(MPI_Datatype datatype, struct contents *c)
{
#if MPI_VERSION >= 4
    if (host_has_large_counts())
        return PMPI(Type_get_envelope_c)(datatype, &c->int_count, &c->address_count,
                                         &c->large_count, &c->type_count, &c->combiner);
#endif
    int ints = 0, addresses = 0, types = 0;
    int code = PMPI(Type_get_envelope)(datatype, &ints, &addresses, &types, &c->combiner);
    c->int_count = ints;
    c->address_count = addresses;
    c->type_count = types;
    return code;
}

/* Open MPI's MPI_Type_get_contents returns a new copy of a derived type each time that it occurs.
 * Nothing then tells that two are the same, so a type that holds another twice, level upon level,
 * would take exponential time. This is the function behind that call, which lends the types
 * themselves; it has other parameters after version 5. */
typedef int32_t lender(MPI_Datatype datatype, int32_t with_contents, int32_t *int_count,
                       int32_t *ints, int32_t *address_count, MPI_Aint *addresses,
                       int32_t *type_count, MPI_Datatype *types, int32_t *combiner);

static lender *find_lender(void)
{
#ifdef OPEN_MPI
    if (pgs_host.family == PGS_HOST_OPEN_MPI && (pgs_host.major == 4 || pgs_host.major == 5))
        return (lender *)pgs_host_symbol("ompi_datatype_get_args");
#endif
    return NULL;
}

static int get_contents(MPI_Datatype datatype, struct contents *c, struct pgs_recipe *recipe)
{
    MPI_Datatype *types = recipe->types;
    lender *lend = find_lender();
    recipe->borrowed = lend != NULL;
    if (lend)
        return lend(datatype, true, &(int32_t){(int32_t)c->int_count}, c->ints,
                    &(int32_t){(int32_t)c->address_count}, c->addresses,
                    &(int32_t){(int32_t)c->type_count}, types, NULL) == 0
                   ? MPI_SUCCESS
                   : MPI_ERR_INTERN;
#if MPI_VERSION >= 4
    if (c->large_count > 0)
        return PMPI(Type_get_contents_c)(datatype, c->int_count, c->address_count, c->large_count,
                                         c->type_count, c->ints, c->addresses, c->large, types);
#endif
    return PMPI(Type_get_contents)(datatype, (int)c->int_count, (int)c->address_count,
                                   (int)c->type_count, c->ints, c->addresses, types);
}

static bool is_predefined(const struct contents *c)
{
#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
    if (c->combiner == MPI_COMBINER_VALUE_INDEX)
        return true;
#endif
    return c->combiner == MPI_COMBINER_NAMED || c->combiner == MPI_COMBINER_F90_REAL ||
           c->combiner == MPI_COMBINER_F90_COMPLEX || c->combiner == MPI_COMBINER_F90_INTEGER;
}

/* In every constructor the addresses follow the ints, and the large counts stand together. */
static void merge_numbers(const struct contents *c, int64_t *numbers)
{
    MPI_Count leading_ints = c->combiner == MPI_COMBINER_SUBARRAY ? 1
                             : c->combiner == MPI_COMBINER_DARRAY ? 3
                                                                  : 0;
    for (MPI_Count i = 0; i < c->int_count; i++)
        numbers[i < leading_ints ? i : c->large_count + i] = c->ints[i];
    for (MPI_Count i = 0; i < c->large_count; i++)
        numbers[leading_ints + i] = c->large[i];
    for (MPI_Count i = 0; i < c->address_count; i++)
        numbers[c->int_count + c->large_count + i] = c->addresses[i];
}

static void *new_array(MPI_Count count, size_t size)
{
    return calloc((size_t)count + 1, size);
}

bool pgs_recipe_read(MPI_Datatype datatype, struct pgs_recipe *recipe, struct pgs_error *error)
{
    struct contents c = {0};
    *recipe = (struct pgs_recipe){0};
    if (!pgs_host_ok(get_envelope(datatype, &c), "MPI_Type_get_envelope", error))
        return false;
    recipe->combiner = c.combiner;
    recipe->predefined = is_predefined(&c);
    if (recipe->predefined)
        return true;

    c.ints = new_array(c.int_count, sizeof *c.ints);
    c.addresses = new_array(c.address_count, sizeof *c.addresses);
    c.large = new_array(c.large_count, sizeof *c.large);
    recipe->types = new_array(c.type_count, sizeof *recipe->types);
    recipe->numbers = new_array(c.int_count + c.address_count + c.large_count, sizeof(int64_t));
    bool read = false;
    if (c.ints && c.addresses && c.large && recipe->types && recipe->numbers)
        read = pgs_host_ok(get_contents(datatype, &c, recipe), "MPI_Type_get_contents", error);
    else
        pgs_fail(error, PGS_ERR_NO_MEMORY, "no memory to read a derived datatype");
    if (read) {
        recipe->type_count = (size_t)c.type_count;
        merge_numbers(&c, recipe->numbers);
    }
    free(c.ints);
    free(c.addresses);
    free(c.large);
    return read;
}

void pgs_recipe_free(struct pgs_recipe *recipe)
{
    /* Unless it lent them, the host handed out a new reference to each derived type. */
    for (size_t i = 0; i < recipe->type_count && !recipe->borrowed; i++) {
        struct contents c = {0};
        if (get_envelope(recipe->types[i], &c) == MPI_SUCCESS && !is_predefined(&c))
            PMPI(Type_free)(&recipe->types[i]);
    }
    free(recipe->types);
    free(recipe->numbers);
}
