/* Every way to complete a request, for tests that must hold through each. */
#ifndef PGS_TESTS_GPU_COMPLETION_H
#define PGS_TESTS_GPU_COMPLETION_H

#include "tests/gpu/memories.h"

enum completion {
    BY_WAIT,
    BY_WAITALL,
    BY_WAITANY,
    BY_WAITSOME,
    BY_TEST,
    BY_TESTALL,
    BY_TESTANY,
    BY_TESTSOME,
    BY_GET_STATUS, /* these leave the request for the caller to wait on */
#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
    BY_GET_STATUS_ALL,
    BY_GET_STATUS_ANY,
    BY_GET_STATUS_SOME,
#endif
    COMPLETIONS
};

/* The array forms get the request behind a null one. `status` may be NULL, to ignore it. */
void complete(enum completion how, MPI_Request *request, MPI_Status *status);

#endif
