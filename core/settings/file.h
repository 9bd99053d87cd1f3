/* The lines of a settings file, as in `PGSHIM_TIMEOUT = 10min  # a comment`. A line that was copied
 * from a shell script, with `export` and quotes, means the same. */
#ifndef PGS_CORE_SETTINGS_FILE_H
#define PGS_CORE_SETTINGS_FILE_H

#include <stdio.h>

#include "core/base.h"

struct pgs_settings_line {
    int number;
    const char *name, *value; /* in `text` */
    const char *mistake;      /* NULL if the two are set */
    bool ended;               /* by something that is no line of text */
    char text[1024];
};

/* Steps to the next line that is neither blank nor a comment, from a zeroed `line`. */
bool pgs_settings_next_line(FILE *file, struct pgs_settings_line *line);

#endif
