#ifndef PGS_CORE_REPORT_QUOTE_H
#define PGS_CORE_REPORT_QUOTE_H

#include <stdbool.h>
#include <stdio.h>

/* Writes any bytes as a JSON string with its quotes, which is also safe on a terminal. */
void pgs_quote(FILE *file, const char *bytes);

/* Puts '?' in place of each byte that is not part of a visible UTF-8 character. Returns `bytes`. */
char *pgs_make_printable(char *bytes);

#endif
