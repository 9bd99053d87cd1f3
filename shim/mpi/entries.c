/* The C entry points of the calls that the router does not see: messages, and what the host runs.
 */
#include "core/report/comms.h"
#include "shim/mpi/buffered.h"
#include "shim/mpi/carry.h"
#include "shim/mpi/count.h"
#include "shim/mpi/polls.h"
#include "shim/mpi/watch.h"

/* Hands a call straight to the host. */
#define QUICKLY(Symbol, ...)                                                              \
    __extension__({                                                                       \
        const bool keeps_vigil = pgs_mpi_before_host(PGS_THIS_CALL(Symbol, __VA_ARGS__)); \
        const int hosts_code = NEXT(Symbol)(__VA_ARGS__);                                 \
        if (keeps_vigil)                                                                  \
            pgs_doorbell_end_vigil();                                                     \
        hosts_code;                                                                       \
    })

/* The quick way of count.h, which falls back on the careful one. */
#define COUNTED(Symbol, width, ...)                                                          \
    __attribute__((noinline)) static int counted_##Symbol(PGS_PARAMS(width, __VA_ARGS__))    \
    {                                                                                        \
        size_t bytes = 0;                                                                    \
        if (!pgs_mpi_measure_quickly(PGS_THIS_CALL(Symbol, __VA_ARGS__), &bytes))            \
            return pass_##Symbol(__VA_ARGS__);                                               \
        const int64_t began = pgs_report_enter(entry_##Symbol.name);                         \
        int code = pgs_mpi_carries ? pgs_mpi_carry(PGS_THIS_CALL(Symbol, __VA_ARGS__))       \
                                   : PGS_MPI_DECLINED;                                       \
        const enum pgs_path path = code == PGS_MPI_DECLINED ? PGS_PATH_HOST : PGS_PATH_SHM;  \
        if (path == PGS_PATH_HOST) {                                                         \
            if (!pgs_mpi_may_forward_quickly(PGS_THIS_CALL(Symbol, __VA_ARGS__)))            \
                return pass_##Symbol(__VA_ARGS__);                                           \
            code = QUICKLY(Symbol, __VA_ARGS__);                                             \
            if (pgs_mpi_should_ask_again(PGS_THIS_CALL(Symbol, __VA_ARGS__), code))          \
                return pass_##Symbol(__VA_ARGS__);                                           \
        }                                                                                    \
        pgs_mpi_count_quickly(PGS_THIS_CALL(Symbol, __VA_ARGS__), path, bytes, began, code); \
        return code;                                                                         \
    }

/* The careful half is a function of its own, so that only a poll needs a stack frame. */
#define PASSED(Symbol, Name, width, family, shape, ...)                                          \
    PGS_ENTRY(Symbol, Name, width, family, shape, __VA_ARGS__)                                   \
    __attribute__((noinline)) static int pass_##Symbol(PGS_PARAMS(width, __VA_ARGS__))           \
    {                                                                                            \
        return pgs_mpi_pass(PGS_THIS_CALL(Symbol, __VA_ARGS__), NULL);                           \
    }                                                                                            \
    COUNTED(Symbol, width, __VA_ARGS__)                                                          \
    PGS_INTERPOSE(MPI_##Symbol)(PGS_PARAMS(width, __VA_ARGS__))                                  \
    {                                                                                            \
        if (PGS_MPI_##family == PGS_MPI_WINDOW)                                                  \
            pgs_expects_one_sided = true;                                                        \
        if (PGS_MPI_##family == PGS_MPI_REQUEST_FREE)                                            \
            pgs_mpi_before_free(PGS_THIS_CALL(Symbol, __VA_ARGS__)->request);                    \
        if (PGS_MPI_##family == PGS_MPI_CANCEL)                                                  \
            pgs_mpi_before_cancel(PGS_THIS_CALL(Symbol, __VA_ARGS__)->request);                  \
        if ((int)PGS_##shape == PGS_KEPT)                                                        \
            pgs_mpi_note_attached(PGS_THIS_CALL(Symbol, __VA_ARGS__));                           \
        int code = pgs_mpi_carries_unwatched ? pgs_mpi_carry(PGS_THIS_CALL(Symbol, __VA_ARGS__)) \
                                             : PGS_MPI_DECLINED;                                 \
        if (code != PGS_MPI_DECLINED)                                                            \
            return code;                                                                         \
        if (pgs_mpi_needs_care() || pgs_mpi_poll_needs_care(PGS_MPI_##family))                   \
            return pgs_mpi_may_count_quickly(PGS_MPI_##family) ? counted_##Symbol(__VA_ARGS__)   \
                                                               : pass_##Symbol(__VA_ARGS__);     \
        code = QUICKLY(Symbol, __VA_ARGS__);                                                     \
        if (pgs_mpi_should_ask_again(PGS_THIS_CALL(Symbol, __VA_ARGS__), code))                  \
            return pass_##Symbol(__VA_ARGS__);                                                   \
        return code;                                                                             \
    }

#define PGS_CALL(Name, name, ...) PASSED(Name, Name, INT, __VA_ARGS__)
#if MPI_VERSION >= 4
#define PGS_CALL_C(Name, name, ...) \
    PASSED(Name, Name, INT, __VA_ARGS__) PASSED(Name##_c, Name, LARGE, __VA_ARGS__)
#else
#define PGS_CALL_C PGS_CALL
#endif

#define BLOCKING(Name, created, ...)                                          \
    PGS_INTERPOSE(MPI_##Name)(PGS_PARAMS(INT, __VA_ARGS__))                   \
    {                                                                         \
        if (!pgs_mpi_blocking_needs_care())                                   \
            return NEXT(Name)(__VA_ARGS__);                                   \
        struct pgs_mpi_watch watch;                                           \
        pgs_mpi_blocking_begin(&watch, "MPI_" #Name);                         \
        int code = NEXT(Name)(__VA_ARGS__);                                   \
        pgs_mpi_blocking_end(&watch, code == MPI_SUCCESS ? (created) : NULL); \
        return code;                                                          \
    }

#define PGS_BLOCKING(Name, name, ...) BLOCKING(Name, NULL, __VA_ARGS__)
#define PGS_CREATING(Name, name, ...) BLOCKING(Name, newcomm, __VA_ARGS__)

#define PGS_NOTED(Name, name, note, ...)                    \
    PGS_INTERPOSE(MPI_##Name)(PGS_PARAMS(INT, __VA_ARGS__)) \
    {                                                       \
        note();                                             \
        return NEXT(Name)(__VA_ARGS__);                     \
    }

#include "shim/mpi/calls.def"
