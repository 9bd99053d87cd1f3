/* Tuning files: a site's selection rules as text. docs/tuning.md describes the format. */
#ifndef PGS_ALGOS_SELECT_TUNING_H
#define PGS_ALGOS_SELECT_TUNING_H

#include "algos/select/select.h"

#define PGS_TUNING_MAGIC "pgshim-tuning"
#define PGS_TUNING_FORMAT 1
#define PGS_TUNING_BYTES (512 * PGS_KIB)
#define PGS_TUNING_RULES 4096

/* Large, and only touched as far as it is used: keep it in static memory or on the heap. */
struct pgs_tuning {
    const char *path; /* for messages */
    size_t length;
    size_t count;
    char text[PGS_TUNING_BYTES];
    struct pgs_rule rules[PGS_TUNING_RULES];
};

/* PGSHIM_TUNING's file, or else the site's if there is one, or else NULL. */
const char *pgs_tuning_path(void);

/* Reads a file into `text` and parses it. `path` must outlive `tuning`. */
bool pgs_tuning_read(struct pgs_tuning *tuning, const char *path, struct pgs_error *error);

/* Fills `rules` from `text`. A wrong line fails with the path and its number, and leaves no rule.
 */
bool pgs_tuning_parse(struct pgs_tuning *tuning, struct pgs_error *error);

#endif
