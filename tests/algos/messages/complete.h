/* Completes an array of requests with any one of MPI's calls for that. */
#ifndef PGS_TESTS_ALGOS_MESSAGES_COMPLETE_H
#define PGS_TESTS_ALGOS_MESSAGES_COMPLETE_H

#include "tests/support/mpi_suite.h"

#define HAS_GET_STATUS_ALL (MPI_VERSION * 10 + MPI_SUBVERSION >= 41)

enum completion {
    /* These fill a status for null and inactive requests too. */
    WAIT,
    TEST,
    GET_STATUS,
    WAITALL,
    TESTALL,
#if HAS_GET_STATUS_ALL
    GET_STATUS_ALL,
#endif
    /* These leave it as it was. */
    WAITANY,
    TESTANY,
    WAITSOME,
    TESTSOME,
#if HAS_GET_STATUS_ALL
    GET_STATUS_ANY,
    GET_STATUS_SOME,
#endif
    COMPLETIONS
};

/* Calls it until no request is active, and asserts that none is reported twice. Each status goes to
 * its request's index; `statuses` may be MPI_STATUSES_IGNORE. Returns the last error, if any. */
int complete(enum completion how, int count, MPI_Request *requests, MPI_Status *statuses);

#endif
