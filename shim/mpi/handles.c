/* The conversions of handles to integers and back, where the host's own would choke on pgshim's. */
#include "shim/mpi/handles.h"

#include "shim/loader/interpose.h"

#define CONVERSIONS(Kind, to_integer, from_integer)                                       \
    PGS_INTERPOSE(MPI_##Kind##_##to_integer)(MPI_##Kind handle)                           \
    {                                                                                     \
        return pgs_mpi_is_own((uintptr_t)handle) ? (int)(uintptr_t)handle                 \
                                                 : NEXT(Kind##_##to_integer)(handle);     \
    }                                                                                     \
    PGS_INTERPOSE_RETURNING(MPI_##Kind, MPI_##Kind##_##from_integer)(int integer)         \
    {                                                                                     \
        return pgs_mpi_is_own((uintptr_t)integer) ? (MPI_##Kind)(uintptr_t)integer        \
                                                  : NEXT(Kind##_##from_integer)(integer); \
    }

#if defined(MPI_ABI_VERSION)
CONVERSIONS(Request, toint, fromint)
CONVERSIONS(Message, toint, fromint)
#elif defined(OPEN_MPI)
CONVERSIONS(Request, c2f, f2c)
CONVERSIONS(Message, c2f, f2c)
#endif
