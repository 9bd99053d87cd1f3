/* A file that rank 0 writes at the end of the job. On other ranks these functions do nothing. */
#ifndef PGS_CORE_REPORT_OUTPUT_H
#define PGS_CORE_REPORT_OUTPUT_H

#include <stdio.h>

#include "core/machine/descriptor.h"

/* Zero it to start. */
struct pgs_output {
    char *path; /* NULL: there is nothing to write */
    char *full_path;
    struct pgs_descriptor descriptor;
    FILE *stream;
};

/* At the start, so that a bad path shows at once and chdir does not move the file. Empties it, so
 * that an earlier job's cannot pass for this one's. An empty path asks for no file. */
void pgs_output_open(struct pgs_output *output, const char *setting, const char *path);

/* The file's absolute path if another may be renamed to it, or else "". */
const char *pgs_output_replaceable_path(const struct pgs_output *output);

/* Empties the file of any snapshot. Returns output->stream, or NULL. */
FILE *pgs_output_begin(struct pgs_output *output);

void pgs_output_close(struct pgs_output *output);

#endif
