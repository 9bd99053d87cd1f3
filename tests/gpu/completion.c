#include "tests/gpu/completion.h"

/* Returns whether requests[1] has completed; its status is in statuses[*at]. */
static bool try(enum completion how, MPI_Request *requests, MPI_Status *statuses, int *at)
{
    MPI_Status *one = statuses ? statuses : MPI_STATUS_IGNORE;
    MPI_Status *many = statuses ? statuses : MPI_STATUSES_IGNORE;
    int done = 1;
    int indices[2];
    switch (how) {
    case BY_WAIT:
        MPI_Wait(&requests[1], one);
        break;
    case BY_WAITALL:
        MPI_Waitall(2, requests, many);
        *at = 1;
        break;
    case BY_WAITANY:
        MPI_Waitany(2, requests, indices, one);
        break;
    case BY_WAITSOME:
        MPI_Waitsome(2, requests, &done, indices, many);
        break;
    case BY_TEST:
        MPI_Test(&requests[1], &done, one);
        break;
    case BY_TESTALL:
        MPI_Testall(2, requests, &done, many);
        *at = 1;
        break;
    case BY_TESTANY:
        MPI_Testany(2, requests, indices, &done, one);
        break;
    case BY_TESTSOME:
        MPI_Testsome(2, requests, &done, indices, many);
        break;
#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
    case BY_GET_STATUS_ALL:
        MPI_Request_get_status_all(2, requests, &done, many);
        *at = 1;
        break;
    case BY_GET_STATUS_ANY:
        MPI_Request_get_status_any(2, requests, indices, &done, one);
        break;
    case BY_GET_STATUS_SOME:
        MPI_Request_get_status_some(2, requests, &done, indices, many);
        break;
#endif
    default:
        MPI_Request_get_status(requests[1], &done, one);
    }
    return done;
}

void complete(enum completion how, MPI_Request *request, MPI_Status *status)
{
    MPI_Request requests[2] = {MPI_REQUEST_NULL, *request};
    MPI_Status statuses[2];
    int at = 0;
    while (!try(how, requests, status ? statuses : NULL, &at))
        continue;
    *request = requests[1];
    if (status)
        *status = statuses[at];
}
