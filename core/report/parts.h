/* The files of a snapshot: each rank's part, in a folder beside the report, and their sum in the
 * report's place. Every file is replaced in one step, so a job may be killed at any moment. Only
 * one thread of a rank uses these functions at a time. */
#ifndef PGS_CORE_REPORT_PARTS_H
#define PGS_CORE_REPORT_PARTS_H

#include "core/report/rows.h"

/* Collective over WORLD. The absolute paths count on rank 0, and are empty for no file. Returns
 * whether there is any. */
bool pgs_parts_start(const char *json, const char *trace);

/* Saves this rank's closed rows, and the end of its trace. */
void pgs_parts_save(struct pgs_rows *rows);

/* Adds all the parts that this rank can see to `rows`, and replaces the report and the trace. */
void pgs_parts_publish(struct pgs_rows *rows);

/* A lock among the ranks that see the folder. */
bool pgs_parts_claim(void);
bool pgs_parts_are_claimed(void);
void pgs_parts_unclaim(void);

/* Removes this rank's part, and the folder after the last. */
void pgs_parts_remove(void);

#endif
