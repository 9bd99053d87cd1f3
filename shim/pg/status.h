/* How a pg_* call fails: a status, and a text that names the call, the rank and the cause. */
#ifndef PGS_SHIM_PG_STATUS_H
#define PGS_SHIM_PG_STATUS_H

#include "core/error.h"
#include "pg.h"

/* Who is speaking. */
struct pgs_caller {
    const char *call;      /* "pg_allreduce"; lives for ever */
    const pg_group *group; /* NULL if there is none */
};

/* Sets pg_last_error(). */
PGS_COLD PGS_PRINTF(2, 3) void pgs_pg_explain(struct pgs_caller caller, const char *format, ...);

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

/* The status for a failure of the engine, with its text in pg_last_error(). The error of a request
 * names its caller already. */
PGS_COLD pg_status pgs_pg_pass_on(struct pgs_caller caller, const struct pgs_error *error);
PGS_COLD pg_status pgs_pg_failure(const struct pgs_error *error);
pg_status pgs_pg_status_of(const struct pgs_error *error);

static inline pg_status pgs_pg_outcome(const struct pgs_error *error)
{
    return PGS_LIKELY(error->code == PGS_OK) ? PG_OK : pgs_pg_failure(error);
}

#endif
