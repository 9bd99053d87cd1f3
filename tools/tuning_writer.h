/* Writing selection rules as a tuning file, which only the tools do. */
#ifndef PGS_TOOLS_TUNING_WRITER_H
#define PGS_TOOLS_TUNING_WRITER_H

#include "algos/select/tuning.h"

#define PGS_RULE_TEXT 384

/* Writes a file that starts with `comment`, which may have several lines or be NULL. An older file
 * is replaced only once the new one is whole, and keeps its mode. No limit on ranks is 1 to
 * INT_MAX, and none on bytes is 0 to SIZE_MAX. */
bool pgs_tuning_write(const char *path, const char *comment, const struct pgs_rule *rules,
                      size_t count, struct pgs_error *error);

/* A rule as its line of a file, without the newline. Returns `text`. */
const char *pgs_rule_text(const struct pgs_rule *rule, char text[PGS_RULE_TEXT]);

#endif
