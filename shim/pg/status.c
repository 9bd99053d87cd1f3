#include "shim/pg/status.h"

#include <stdio.h>

#include "shim/pg/group.h"

static _Thread_local char last_error[PGS_PG_TEXT];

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

void pgs_pg_describe(char text[PGS_PG_TEXT], struct pgs_caller caller, const char *format,
                     va_list arguments)
{
    int length = caller.group
                     ? snprintf(text, PGS_PG_TEXT, "%s on rank %d of \"%s\": ", caller.call,
                                caller.group->team.rank, caller.group->name)
                     : snprintf(text, PGS_PG_TEXT, "%s: ", caller.call);
    vsnprintf(text + length, PGS_PG_TEXT - (size_t)length, format, arguments);
}

void pgs_pg_explain(struct pgs_caller caller, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    pgs_pg_describe(last_error, caller, format, arguments);
    va_end(arguments);
}

void pgs_pg_set_last_error(const char *text)
{
    snprintf(last_error, sizeof last_error, "%s", text);
}

static bool host_truncated(int code)
{
    int class = MPI_ERR_OTHER;
    PMPI(Error_class)(code, &class);
    return class == MPI_ERR_TRUNCATE;
}

pg_status pgs_pg_status_of(const struct pgs_error *error)
{
    switch (error->code) {
    case PGS_ERR_INVALID:
        return PG_ERR_INVALID;
    case PGS_ERR_NO_MEMORY:
        return PG_ERR_NO_MEMORY;
    case PGS_ERR_TRUNCATED:
        return PG_ERR_TRUNCATED;
    case PGS_ERR_MISMATCH:
        return PG_ERR_MISMATCH;
    case PGS_ERR_TIMEOUT:
        return PG_ERR_TIMEOUT;
    case PGS_ERR_PEER:
        return PG_ERR_PEER;
    case PGS_ERR_HOST:
        return error->host_code && host_truncated(error->host_code) ? PG_ERR_TRUNCATED
                                                                    : PG_ERR_HOST;
    case PGS_ERR_DEVICE:
        return PG_ERR_DEVICE;
    default:
        return PG_ERR_SYSTEM;
    }
}

pg_status pgs_pg_pass_on(struct pgs_caller caller, const struct pgs_error *error)
{
    return PGS_PG_FAIL(pgs_pg_status_of(error), caller, "%s", error->text);
}

pg_status pgs_pg_check_host(struct pgs_caller caller, int code, const char *what)
{
    struct pgs_error error;
    return pgs_host_ok(code, what, &error) ? PG_OK : pgs_pg_pass_on(caller, &error);
}
