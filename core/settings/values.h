/* Values as people type them, in settings and tuning files. Nothing here depends on the locale,
 * which belongs to the program. The parsers ignore letter case and surrounding blanks, and leave
 * *value alone when they fail. */
#ifndef PGS_CORE_SETTINGS_VALUES_H
#define PGS_CORE_SETTINGS_VALUES_H

#include "core/base.h"

/* 1, yes, on, true; 0, no, off, false. */
bool pgs_parse_flag(const char *text, bool *value);

/* A whole number in decimal. */
bool pgs_parse_number(const char *text, size_t *value);

/* 4096, 64K, 64KB, 64 KiB, 1.5M, 2G: the units are powers of 1024. */
bool pgs_parse_bytes(const char *text, size_t *value);

/* 30, 0.5, 1e-3, 250ms, 30s, 5min, 2h. */
bool pgs_parse_seconds(const char *text, double *value);

/* The position of the word in `choices`, which reads "auto|off|on". Every spelling of a flag stands
 * for the choices "on" and "off". */
bool pgs_parse_choice(const char *text, const char *choices, int *value);

/* Whether `text` is `word`. */
bool pgs_is_word(const char *text, const char *word);

/* The length of the byte order mark that `text` starts with, or 0. */
size_t pgs_byte_order_mark(const char *text);

/* The length of `text` without the CR that a script with Windows line ends leaves on a value. */
size_t pgs_length_without_cr(const char *text);

/* Room for any number that the functions below write. */
#define PGS_VALUE_TEXT 32

/* These write text that parses back to the same value (seconds: to the nanosecond); they return it.
 */
const char *pgs_format_bytes(size_t bytes, char text[PGS_VALUE_TEXT]);
const char *pgs_format_seconds(double seconds, char text[PGS_VALUE_TEXT]);
const char *pgs_format_choice(const char *choices, int position, char text[PGS_VALUE_TEXT]);

#endif
