/* How a pg_* call fails: a status, and a text that names the call, the rank and the cause. */
#ifndef PGS_SHIM_PG_STATUS_H
#define PGS_SHIM_PG_STATUS_H

#include <stdarg.h>

#include "core/error.h"
#include "pg.h"

#define PGS_PG_TEXT 768

/* Who is speaking. */
struct pgs_caller {
    const char *call;      /* "pg_allreduce"; lives for ever */
    const pg_group *group; /* NULL if there is none */
};

/* Writes `pg_allreduce on rank 1 of "world": ` and the cause. */
PGS_PRINTF(3, 0)
void pgs_pg_describe(char text[PGS_PG_TEXT], struct pgs_caller caller, const char *format,
                     va_list arguments);

/* Sets pg_last_error(). */
PGS_COLD PGS_PRINTF(2, 3) void pgs_pg_explain(struct pgs_caller caller, const char *format, ...);
PGS_COLD void pgs_pg_set_last_error(const char *text);

/* Sets pg_last_error() and yields the status. A macro, so that analysers see the value. */
#define PGS_PG_FAIL(status, caller, ...) (pgs_pg_explain(caller, __VA_ARGS__), (pg_status)(status))
#define PGS_PG_INVALID(caller, ...) PGS_PG_FAIL(PG_ERR_INVALID, caller, __VA_ARGS__)
#define PGS_PG_NO_MEMORY(caller) PGS_PG_FAIL(PG_ERR_NO_MEMORY, caller, "out of memory")

/* Returns the expression's status from the calling function unless it is PG_OK. */
#define PGS_PG_TRY(...)                     \
    do {                                    \
        pg_status status_ = (__VA_ARGS__);  \
        if (PGS_UNLIKELY(status_ != PG_OK)) \
            return status_;                 \
    } while (0)

/* The status for a failure of the engine; pgs_pg_pass_on also sets pg_last_error(). */
pg_status pgs_pg_status_of(const struct pgs_error *error);
PGS_COLD pg_status pgs_pg_pass_on(struct pgs_caller caller, const struct pgs_error *error);

/* PG_OK for MPI_SUCCESS; otherwise a failure that quotes the host. */
pg_status pgs_pg_check_host(struct pgs_caller caller, int code, const char *what);

#endif
