/* The Fortran entry points that would otherwise go straight to PMPI_*, past pgshim: on MPICH those
 * of mpi_f08 that take no buffer, and on Open MPI all. mpi_f08 may pass no `ierror`. */
#include "core/engine/hook.h"
#include "core/report/comms.h"
#include "shim/mpi/fortran/arguments.h"
#include "shim/mpi/fortran/tools.h"
#include "shim/mpi/init.h"
#include "shim/mpi/polls.h"
#include "shim/mpi/watch.h"
#include "shim/runtime.h"

#define PARAMS(...) PGS_EACH(PGS_FORTRAN_PARAM, INT, __VA_ARGS__)

static void give_code(MPI_Fint *ierror, int code)
{
    if (ierror)
        *ierror = code;
}

#define IN_C(Name) ((__typeof__(&MPI_##Name))PGS_HOST_ADDRESS("MPI_" #Name, pgs_tools_c_function))

/* Converts the arguments and makes the call in C. A string's length follows the other arguments;
 * where there is no string, that word is never read. */
#define CONVERTED(symbol, Name, width, family, shape, ...)                              \
    PGS_INTERPOSE_FORTRAN(symbol, PARAMS(__VA_ARGS__), MPI_Fint *ierror, size_t length) \
    {                                                                                   \
        (void)length;                                                                   \
        struct pgs_fortran_call call;                                                   \
        pgs_fortran_begin(&call, PGS_MPI_##family, PGS_##shape);                        \
        int code = IN_C(Name)(PGS_EACH(PGS_FORTRAN_ARGUMENT, width, __VA_ARGS__));      \
        pgs_fortran_end(&call);                                                         \
        give_code(ierror, code);                                                        \
    }

#define NEXT_FORTRAN(symbol) \
    ((__typeof__(&pgs_own_##symbol))PGS_HOST_ADDRESS(#symbol, pgs_host_next_symbol))

/* Lets the host's own Fortran function do the work, politely. */
#define FORWARDED(symbol, Name, created, ...)                                           \
    PGS_INTERPOSE_FORTRAN(symbol, PARAMS(__VA_ARGS__), MPI_Fint *ierror, size_t length) \
    {                                                                                   \
        if (!pgs_mpi_blocking_needs_care()) {                                           \
            NEXT_FORTRAN(symbol)(__VA_ARGS__, ierror, length);                          \
            return;                                                                     \
        }                                                                               \
        struct pgs_mpi_watch watch;                                                     \
        MPI_Fint code = MPI_SUCCESS;                                                    \
        pgs_mpi_blocking_begin(&watch, "MPI_" #Name);                                   \
        NEXT_FORTRAN(symbol)(__VA_ARGS__, &code, length);                               \
        pgs_mpi_blocking_end(&watch, code == MPI_SUCCESS ? (created) : NULL);           \
        give_code(ierror, code);                                                        \
    }

#define NOTED(symbol, note, ...)                                                        \
    PGS_INTERPOSE_FORTRAN(symbol, PARAMS(__VA_ARGS__), MPI_Fint *ierror, size_t length) \
    {                                                                                   \
        note();                                                                         \
        NEXT_FORTRAN(symbol)(__VA_ARGS__, ierror, length);                              \
    }

#define START(symbol, in_c, ...)                     \
    do {                                             \
        if (pgs_tools_life_cycle_is_in_c(#symbol)) { \
            give_code(ierror, in_c);                 \
            return;                                  \
        }                                            \
        pgs_runtime_before_init();                   \
        NEXT_FORTRAN(symbol)(__VA_ARGS__);           \
        pgs_mpi_initialized();                       \
    } while (0)

#define LIFE_CYCLE(suffix)                                                                         \
    PGS_INTERPOSE_FORTRAN(mpi_init##suffix, MPI_Fint *ierror)                                      \
    {                                                                                              \
        START(mpi_init##suffix, IN_C(Init)(NULL, NULL), ierror);                                   \
    }                                                                                              \
    PGS_INTERPOSE_FORTRAN(mpi_init_thread##suffix, int *required, int *provided, MPI_Fint *ierror) \
    {                                                                                              \
        START(mpi_init_thread##suffix, IN_C(Init_thread)(NULL, NULL, *required, provided),         \
              required, provided, ierror);                                                         \
    }                                                                                              \
    PGS_INTERPOSE_FORTRAN(mpi_finalize##suffix, MPI_Fint *ierror)                                  \
    {                                                                                              \
        if (pgs_tools_life_cycle_is_in_c("mpi_finalize" #suffix)) {                                \
            give_code(ierror, IN_C(Finalize)());                                                   \
            return;                                                                                \
        }                                                                                          \
        pgs_runtime_before_finalize();                                                             \
        PGS_POLITELY((NEXT_FORTRAN(mpi_finalize##suffix)(ierror), 0));                             \
    }

/* Stamps out a call for each binding: mpif.h and `use mpi` share the names that end in `_`. */
#ifdef OPEN_MPI
#define BINDINGS(HOW, name, ...) HOW(mpi_##name##_, __VA_ARGS__) HOW(mpi_##name##_f08_, __VA_ARGS__)
#else
#define BINDINGS(HOW, name, ...) HOW(mpi_##name##_f08_, __VA_ARGS__)
#endif

#define PGS_CALL(Name, name, ...) BINDINGS(CONVERTED, name, Name, INT, __VA_ARGS__)
#define PGS_ROUTED(Name, name, ...) PGS_CALL(Name, name, COLLECTIVE, __VA_ARGS__)
#define PGS_BLOCKING(Name, name, ...) BINDINGS(FORWARDED, name, Name, NULL, __VA_ARGS__)
#define PGS_NOTED(Name, name, ...) BINDINGS(NOTED, name, __VA_ARGS__)
#define PGS_CREATING(Name, name, ...) \
    BINDINGS(FORWARDED, name, Name, &(MPI_Comm){PGS_F2C(Comm, newcomm)}, __VA_ARGS__)
#define ALLOCATE_WINDOW(symbol, Name, width) \
    CONVERTED(symbol, Name, width, WINDOW, NONE, size, disp_unit, info, comm, baseptr, newwin)

/* clang-format off */
LIFE_CYCLE(_f08_)
PGS_CALL(Comm_free, comm_free, COLLECTIVE, NONE, oldcomm)
PGS_CALL(Comm_disconnect, comm_disconnect, COLLECTIVE, NONE, oldcomm)
PGS_CALL(Alloc_mem, alloc_mem, RMA, NONE, size, info, baseptr)

#ifdef OPEN_MPI
#define PGS_CALL_C PGS_CALL
#define PGS_ROUTED_C PGS_ROUTED
LIFE_CYCLE(_)
PGS_CALL(Free_mem, free_mem, RMA, NONE, baseptr)
CONVERTED(mpi_alloc_mem_cptr_, Alloc_mem, INT, RMA, NONE, size, info, baseptr)
ALLOCATE_WINDOW(mpi_win_allocate_cptr_, Win_allocate, INT)
ALLOCATE_WINDOW(mpi_win_allocate_shared_cptr_, Win_allocate_shared, INT)
#else
/* The only calls that have a large-count form but no buffer. */
ALLOCATE_WINDOW(mpi_win_allocate_f08_, Win_allocate, INT)
ALLOCATE_WINDOW(mpi_win_allocate_shared_f08_, Win_allocate_shared, INT)
#if MPI_VERSION >= 4 /* under the names of MPICH 5 and of MPICH 4 */
ALLOCATE_WINDOW(mpi_win_allocate_c_f08_, Win_allocate_c, LARGE)
ALLOCATE_WINDOW(mpi_win_allocate_shared_c_f08_, Win_allocate_shared_c, LARGE)
ALLOCATE_WINDOW(mpi_win_allocate_f08_large_, Win_allocate_c, LARGE)
ALLOCATE_WINDOW(mpi_win_allocate_shared_f08_large_, Win_allocate_shared_c, LARGE)
#endif
#endif
/* clang-format on */

#include "shim/mpi/calls.def"
