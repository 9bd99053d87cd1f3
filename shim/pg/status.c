#include "shim/pg/status.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/engine/request.h"
#include "shim/teams/groups.h"

static _Thread_local char last_error[PGS_ERROR_TEXT];

const char *pg_last_error(void)
{
    return last_error;
}

const char *pg_status_name(pg_status status)
{
#define NAME(value) [value] = #value
    static const char *const names[] = {
        NAME(PG_OK),
        NAME(PG_ERR_INVALID),
        NAME(PG_ERR_STATE),
        NAME(PG_ERR_NO_MEMORY),
        NAME(PG_ERR_TRUNCATED),
        NAME(PG_ERR_MISMATCH),
        NAME(PG_ERR_TIMEOUT),
        NAME(PG_ERR_CANCELLED),
        NAME(PG_ERR_GROUP_FAILED),
        NAME(PG_ERR_PEER),
        NAME(PG_ERR_HOST),
        NAME(PG_ERR_DEVICE),
        NAME(PG_ERR_SYSTEM),
    };
#undef NAME
    return (size_t)status < PGS_COUNT_OF(names) ? names[status] : "an unknown status";
}

void pgs_pg_explain(struct pgs_caller caller, const char *format, ...)
{
    char cause[PGS_ERROR_TEXT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    pgs_name_the_caller(last_error, caller.call, caller.group ? &caller.group->team : NULL, cause);
}

pg_status pgs_pg_status_of(const struct pgs_error *error)
{
    static const pg_status statuses[] = {
        [PGS_OK] = PG_OK,
        [PGS_ERR_INVALID] = PG_ERR_INVALID,
        [PGS_ERR_NO_MEMORY] = PG_ERR_NO_MEMORY,
        [PGS_ERR_TRUNCATED] = PG_ERR_TRUNCATED,
        [PGS_ERR_MISMATCH] = PG_ERR_MISMATCH,
        [PGS_ERR_TIMEOUT] = PG_ERR_TIMEOUT,
        [PGS_ERR_CANCELLED] = PG_ERR_CANCELLED,
        [PGS_ERR_TEAM_FAILED] = PG_ERR_GROUP_FAILED,
        [PGS_ERR_PEER] = PG_ERR_PEER,
        [PGS_ERR_HOST] = PG_ERR_HOST,
        [PGS_ERR_DEVICE] = PG_ERR_DEVICE,
        [PGS_ERR_SYSTEM] = PG_ERR_SYSTEM,
    };
    return statuses[error->code];
}

pg_status pgs_pg_pass_on(struct pgs_caller caller, const struct pgs_error *error)
{
    return PGS_PG_FAIL(pgs_pg_status_of(error), caller, "%s", error->text);
}

pg_status pgs_pg_failure(const struct pgs_error *error)
{
    snprintf(last_error, sizeof last_error, "%s", error->text);
    return pgs_pg_status_of(error);
}
