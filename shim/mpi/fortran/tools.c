#include "shim/mpi/fortran/tools.h"

#include "core/host/providers.h"
#include "shim/loader/interpose.h"

static bool wraps_fortran(const struct pgs_object *object, const void *unused)
{
    (void)unused;
    return pgs_object_symbol(object, "mpi_init_") || pgs_object_symbol(object, "mpi_init_f08_") ||
           pgs_object_imports(object, "pmpi_init*");
}

/* Such a tool has seen a Fortran call before it reaches pgshim. */
static bool is_wrapped_in_front(void)
{
    struct pgs_object tool;
    return pgs_object_search(wraps_fortran, NULL, 0, &tool) && tool.order < pgs_place();
}

/* A stub may have C's MPI_Init, and still leave Fortran's to the host. */
bool pgs_tools_life_cycle_is_in_c(const char *fortran_name)
{
    struct pgs_object next;
    if (pgs_object_at(pgs_next_symbol(fortran_name), &next) && !pgs_is_host_library(&next))
        return false;
    return !is_wrapped_in_front() &&
           !(pgs_other_defining("MPI_Init", 0, &next) && pgs_is_stub(&next));
}

void *pgs_tools_c_function(const char *name)
{
    struct pgs_object tool;
    if (pgs_object_defining(name, 0, &tool) && tool.order < pgs_place() && !is_wrapped_in_front())
        return pgs_object_symbol(&tool, name);
    return pgs_export_named(name)->address;
}
