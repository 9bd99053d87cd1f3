/* The report's counters, for programs and tests that ask which path ran. */
#include "core/report/report.h"
#include "pg.h"

uint64_t pg_report_count(const char *call, const char *path, const char *detail)
{
    return pgs_report_count(call, path, detail);
}
