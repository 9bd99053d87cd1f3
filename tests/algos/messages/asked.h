/* A profiler behind pgshim, which counts the handles in the host's tests for any or some. */
#ifndef PGS_TESTS_ALGOS_MESSAGES_ASKED_H
#define PGS_TESTS_ALGOS_MESSAGES_ASKED_H

/* The most in one call, since this was last called. */
__attribute__((visibility("default"))) int take_most_asked(void);

#endif
