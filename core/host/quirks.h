/* What particular hosts get wrong or do their own way. Code asks for a quirk, never for a host. */
#ifndef PGS_CORE_HOST_QUIRKS_H
#define PGS_CORE_HOST_QUIRKS_H

#include "core/base.h"

enum pgs_quirk {
    /* Wrong answers, which the router steers around. */
    PGS_QUIRK_UNSIGNED_MAX,
    PGS_QUIRK_OFFSET_MAX,
    PGS_QUIRK_NARROW_SUM,
    PGS_QUIRK_IN_PLACE_REDUCE,
    PGS_QUIRK_IN_PLACE_REDUCE_SCATTER,
    PGS_QUIRK_USER_REDUCE_SCATTER,
    PGS_QUIRK_REDUCE_OF_PAIRS,
    PGS_QUIRK_ONE_RANK_ALLGATHERV,
    PGS_QUIRK_ONE_RANK_ALLTOALLW,
    PGS_QUIRK_LONG_MIXED_ALLGATHERV,
    PGS_QUIRK_MIXED_ALLGATHERV,
    /* Behaviour that pgshim's own calls of the host allow for. */
    PGS_QUIRK_TEST_RAISES_ON_WORLD,
    PGS_QUIRK_LONE_PERSISTENT_STAYS,
    PGS_QUIRK_LONE_SEND_STAYS_LISTED,
    PGS_QUIRK_WILDCARD_IS_LOST,
    PGS_QUIRK_TRUNCATION_OVERRUNS,
    PGS_QUIRK_TESTALL_NEEDS_STATUSES,
    PGS_QUIRK_AWAITED_LOOKS_DONE,
    PGS_QUIRK_HANDLED_ERROR_IS_SUCCESS,
    PGS_QUIRK_EQUAL_BUFFERS_MEAN_IN_PLACE,
    PGS_QUIRK_UNCOMMITTED_TYPES_PASS,
    PGS_QUIRK_ADDED_CODES_LOSE_TEXT,
    PGS_QUIRK_CODES_ARE_CLASSES,
    PGS_QUIRK_STATUSES_TELL_SUCCESS,
    PGS_QUIRK_SENDS_FILL_STATUSES,
    PGS_QUIRK_USER_OPS_STAY_WHOLE,
    PGS_QUIRK_USER_OPS_ARE_CUT_LATE,
    PGS_QUIRK_PUTS_ARE_DIRECT,
    PGS_QUIRK_IDUP_RACES,
    PGS_QUIRK_DISCONNECT_WAITS,
    PGS_QUIRK_CREATE_GROUP_NEEDS_GROUP,
    PGS_QUIRK_NO_DEVICE_IREDUCE,
    PGS_QUIRK_CUDA_QUERY_IS_CONSTANT,
    PGS_QUIRKS
};

struct pgs_quirk_row {
    unsigned hosts;    /* a bit for each enum pgs_host_family */
    int first_release; /* as 401 for 4.1, or 0 */
    int last_major;    /* 0 for no bound */
    const char *symptom;
    const char *test; /* FILE:NAME under tests/ */
};

extern const struct pgs_quirk_row pgs_quirks[PGS_QUIRKS];

/* Equal on all ranks of a job. */
bool pgs_host_has(enum pgs_quirk quirk);

#endif
