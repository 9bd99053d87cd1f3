/* Splits a call's time. A wait loop that finds nothing to do looks now and then for the ranks that
 * have not come yet. A rank that is missing has been so since the call began, so nothing is lost
 * before the first look. When the call ends, those that came last are blamed for all its waiting.
 */
#ifndef PGS_CORE_REPORT_LATENESS_H
#define PGS_CORE_REPORT_LATENESS_H

#include "core/report/tally.h"

/* Whether this thread is in a counted call, and should look. */
bool pgs_lateness_is_due(void);

/* What a look has found: world ranks, where -1 is an unknown one. Without `since_start`, the wait
 * counts from the first look that finds them. */
void pgs_lateness_note(const struct pgs_rank_list *missing, bool since_start);

/* After a yield or a sleep, in which the last look's ranks stayed missing. */
void pgs_lateness_after_pause(void);

/* Data has moved since the last look. */
void pgs_lateness_interrupt(void);

/* For the end of a call that has waited. Returns the ticks. */
uint64_t pgs_lateness_settle(struct pgs_tally *tally);

#endif
