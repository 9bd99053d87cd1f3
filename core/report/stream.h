/* Carries rows and text between the ranks of WORLD when MPI ends. The receiver asks for each piece,
 * so that none pile up, and a rank that is short of memory never leaves another waiting. */
#ifndef PGS_CORE_REPORT_STREAM_H
#define PGS_CORE_REPORT_STREAM_H

#include <stdio.h>

typedef void pgs_stream_user(FILE *stream, void *context);

/* What `write` writes on one rank, `read` reads on the other. */
void pgs_stream_send(int rank, pgs_stream_user *write, void *context);
void pgs_stream_receive(int rank, pgs_stream_user *read, void *context);

/* A reader that writes all to the FILE that is its context, if that is not NULL. */
void pgs_stream_copy(FILE *stream, void *to);

/* Single messages. A receive returns the bytes that it got. */
void pgs_report_send(const void *data, size_t bytes, int rank);
size_t pgs_report_receive(void *data, size_t capacity, int rank);

#endif
