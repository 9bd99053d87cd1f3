#include "shim/route/site_rules.h"

#include "algos/select/tuning.h"
#include "core/engine/hook.h"
#include "core/host/job.h"
#include "core/settings/settings.h"

#define WRONG (-1)

static struct pgs_tuning tuning;

/* The length of the text to send: 0 without a file, or WRONG. */
static int read_on_rank_0(struct pgs_error *error)
{
    const char *path = pgs_tuning_path();
    if (!path)
        return 0;
    if (pgs_tuning_read(&tuning, path, error))
        return (int)tuning.length;
    if (*pgs_settings.tuning)
        return WRONG;
    pgs_say("warning: %s; using the built-in rules", error->text);
    return 0;
}

static void from_rank_0(void *data, int bytes)
{
    PGS_POLITELY(PMPI(Bcast)(data, bytes, MPI_BYTE, 0, pgs_job.comm));
}

/* The text travels, not the rules, which hold addresses. */
bool pgs_site_rules_load(struct pgs_rules *site, struct pgs_error *error)
{
    *site = (struct pgs_rules){tuning.rules, 0};
    if (pgs_settings.disable)
        return true;
    int length = pgs_job.rank == 0 ? read_on_rank_0(error) : 0;
    from_rank_0(&length, sizeof length);
    if (length == WRONG)
        from_rank_0(error, sizeof *error);
    if (length <= 0)
        return length == 0;

    from_rank_0(tuning.text, length);
    tuning.length = (size_t)length;
    tuning.path = "of rank 0";
    bool parsed = pgs_tuning_parse(&tuning, error);
    site->count = tuning.count;
    return PGS_POLITELY(pgs_job_all_succeeded(parsed, error));
}
