/* Asserts from the report that a stretch of a program gave its messages to pgshim.
 *
 *   --message-path   the path that they must take, or `any`; by default that of --path */
#ifndef PGS_TESTS_ALGOS_MESSAGES_PATH_H
#define PGS_TESTS_ALGOS_MESSAGES_PATH_H

#include "tests/support/mpi_suite.h"

/* This rank's sends, receives and probes so far: on the expected path, and on others. */
struct tally {
    uint64_t on_path, elsewhere;
};

struct tally tally_now(void);

/* Since the tally, some took the expected path; and none took another. */
void assert_some_on_path(struct tally before);
void assert_none_elsewhere(struct tally before);

#endif
