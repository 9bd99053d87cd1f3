/* A test program's command-line options, each written --name or --name=value. Any part of the
 * program may ask for one, on any thread. If one is given twice, the last counts. */
#ifndef PGS_TESTS_SUPPORT_OPTIONS_H
#define PGS_TESTS_SUPPORT_OPTIONS_H

#include <stdbool.h>

/* The value, which is "" for a bare --name; NULL if the option was not given. */
const char *test_option(const char *name);

/* The value as a whole number. Anything else is a failure. */
long test_number(const char *name, long otherwise);

/* Every suite takes --path and --ragged-path, which say where its collectives must run. This gives
 * the one or the other: by default "shm", for ragged counts by default --path, and NULL for "any".
 */
const char *test_expected_path(bool is_ragged);

/* Where messages must go, or NULL for anywhere: --message-path, which by default is "shm" unless
 * the job has one rank or --path says "host", "multi-node" or "any". */
const char *test_message_path(void);

/* Fails if an option was given that nothing has asked for, as when it is misspelt. */
void test_assert_options_used(void);

#endif
