#include "tests/algos/messages/complete.h"

#include <stdlib.h>

#include "tests/algos/messages/forms.h"

static int complete_one(enum completion how, MPI_Request *request, MPI_Status *status)
{
    int done = 0, code = MPI_SUCCESS;
    if (how == WAIT)
        return MPI_Wait(request, status);
    while (!done && code == MPI_SUCCESS)
        code = how == TEST ? MPI_Test(request, &done, status)
                           : MPI_Request_get_status(*request, &done, status);
    if (how == GET_STATUS) {
        ck_assert_int_eq(code, MPI_SUCCESS);
        code = MPI_Test(request, &done, MPI_STATUS_IGNORE);
        ck_assert_msg(done, "MPI_Request_get_status called a pending request complete");
    }
    return code;
}

static int complete_all(enum completion how, int count, MPI_Request *requests, MPI_Status *statuses)
{
    int done = 0, code = MPI_SUCCESS;
    if (how == WAITALL)
        return MPI_Waitall(count, requests, statuses);
#if HAS_GET_STATUS_ALL
    if (how == GET_STATUS_ALL) {
        while (!done)
            MPI_Request_get_status_all(count, requests, &done, statuses);
        return MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    }
#endif
    while (!done && code == MPI_SUCCESS)
        code = MPI_Testall(count, requests, &done, statuses);
    return code;
}

/* One call. `found` becomes the number of indices, or MPI_UNDEFINED if no request is active. */
static int complete_some(enum completion how, int count, MPI_Request *requests, int *found,
                         int *indices, MPI_Status *statuses)
{
    MPI_Status *status = statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : statuses;
    int done = 1, code;
    switch (how) {
    case WAITSOME:
        code = MPI_Waitsome(count, requests, found, indices, statuses);
        ck_assert_int_ne(*found, 0);
        return code;
    case TESTSOME:
        return MPI_Testsome(count, requests, found, indices, statuses);
#if HAS_GET_STATUS_ALL
    case GET_STATUS_SOME:
        return MPI_Request_get_status_some(count, requests, found, indices, statuses);
    case GET_STATUS_ANY:
        code = MPI_Request_get_status_any(count, requests, indices, &done, status);
        break;
#endif
    case WAITANY:
        code = MPI_Waitany(count, requests, indices, status);
        break;
    default:
        code = MPI_Testany(count, requests, indices, &done, status);
    }
    ck_assert(done || indices[0] == MPI_UNDEFINED);
    *found = !done ? 0 : indices[0] == MPI_UNDEFINED ? MPI_UNDEFINED : 1;
    return code;
}

static int complete_by_index(enum completion how, int count, MPI_Request *requests,
                             MPI_Status *statuses)
{
    bool ignored = statuses == MPI_STATUSES_IGNORE, *seen = test_alloc(count * sizeof *seen);
    int *indices = test_alloc((count + 1) * sizeof *indices), found = count, error = MPI_SUCCESS;
    MPI_Status *given = test_alloc((count + 1) * sizeof *given);
    while (found != MPI_UNDEFINED) {
        for (int i = 0; i < found || i < 1; i++)
            given[i] = status_unset();
        int code = complete_some(how, count, requests, &found, indices, ignored ? statuses : given);
        error = code != MPI_SUCCESS ? code : error;
        for (int i = 0; found != MPI_UNDEFINED && i < found; i++) {
            int index = indices[i];
            ck_assert_msg(index >= 0 && index < count && !seen[index], "bad index %d", index);
            seen[index] = true;
            if (!ignored)
                statuses[index] = given[i];
            if (how > TESTSOME)
                MPI_Wait(&requests[index], MPI_STATUS_IGNORE);
        }
    }
    free(given);
    free(indices);
    free(seen);
    return error;
}

int complete(enum completion how, int count, MPI_Request *requests, MPI_Status *statuses)
{
    if (how >= WAITANY)
        return complete_by_index(how, count, requests, statuses);
    if (how >= WAITALL)
        return complete_all(how, count, requests, statuses);
    int error = MPI_SUCCESS;
    for (int i = 0; i < count; i++) {
        int code = complete_one(how, &requests[i],
                                statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : &statuses[i]);
        error = code != MPI_SUCCESS ? code : error;
    }
    return error;
}
