#include "tests/algos/messages/forms.h"

#include <stdlib.h>
#include <string.h>

#if MPI_VERSION >= 4
#define EITHER(call, ...) (way.large ? call##_c(__VA_ARGS__) : call(__VA_ARGS__))
#else
#define EITHER(call, ...) call(__VA_ARGS__)
#endif

#define BY_MODE(standard, synchronous, buffered, ready, ...)      \
    (way.mode == STANDARD      ? EITHER(standard, __VA_ARGS__)    \
     : way.mode == SYNCHRONOUS ? EITHER(synchronous, __VA_ARGS__) \
     : way.mode == BUFFERED    ? EITHER(buffered, __VA_ARGS__)    \
                               : EITHER(ready, __VA_ARGS__))

int send_start(struct way way, const struct payload *data, int to, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    *request = MPI_REQUEST_NULL;
    if (way.form == BLOCKING)
        return BY_MODE(MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend, BUFFER(*data), to, tag, comm);
    if (way.form == NONBLOCKING)
        return BY_MODE(MPI_Isend, MPI_Issend, MPI_Ibsend, MPI_Irsend, BUFFER(*data), to, tag, comm,
                       request);
    int code = BY_MODE(MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init, MPI_Rsend_init, BUFFER(*data),
                       to, tag, comm, request);
    return code != MPI_SUCCESS || *request == MPI_REQUEST_NULL ? code : MPI_Start(request);
}

int recv_start(struct way way, const struct payload *room, int from, int tag, MPI_Comm comm,
               MPI_Request *request, MPI_Status *status)
{
    *request = MPI_REQUEST_NULL;
    if (way.form == BLOCKING)
        return EITHER(MPI_Recv, BUFFER(*room), from, tag, comm, status);
    if (way.form == NONBLOCKING)
        return EITHER(MPI_Irecv, BUFFER(*room), from, tag, comm, request);
    int code = EITHER(MPI_Recv_init, BUFFER(*room), from, tag, comm, request);
    return code != MPI_SUCCESS || *request == MPI_REQUEST_NULL ? code : MPI_Start(request);
}

int request_finish(MPI_Request *request, MPI_Status *status)
{
    int code = *request == MPI_REQUEST_NULL ? MPI_SUCCESS : MPI_Wait(request, status);
    if (*request != MPI_REQUEST_NULL)
        MPI_Request_free(request);
    ck_assert(*request == MPI_REQUEST_NULL);
    return code;
}

int matched_recv(struct way way, const struct payload *room, MPI_Message *message,
                 MPI_Status *status)
{
    MPI_Request request = MPI_REQUEST_NULL;
    int code = way.form == BLOCKING ? EITHER(MPI_Mrecv, BUFFER(*room), message, status)
                                    : EITHER(MPI_Imrecv, BUFFER(*room), message, &request);
    if (code != MPI_SUCCESS)
        return code;
    ck_assert(*message == MPI_MESSAGE_NULL);
    return request_finish(&request, status);
}

MPI_Message probe_until_found(enum probe probe, int from, int tag, MPI_Comm comm,
                              MPI_Status *status)
{
    MPI_Message message = MPI_MESSAGE_NULL;
    int found = 0;
    if (probe == PROBE)
        MPI_Probe(from, tag, comm, status);
    if (probe == MPROBE)
        MPI_Mprobe(from, tag, comm, &message, status);
    while (probe == IPROBE && !found)
        MPI_Iprobe(from, tag, comm, &found, status);
    while (probe == IMPROBE && !found)
        MPI_Improbe(from, tag, comm, &found, &message, status);
    ck_assert((message != MPI_MESSAGE_NULL) == (probe == MPROBE || probe == IMPROBE));
    return message;
}

static void *attached;
static int attached_bytes;

void buffer_attach(int bytes)
{
    attached = test_alloc(attached_bytes = bytes);
    MPI_Buffer_attach(attached, bytes);
}

void buffer_detach(void)
{
    void *buffer;
    int bytes;
    MPI_Buffer_detach(&buffer, &bytes);
    ck_assert_ptr_eq(buffer, attached);
    ck_assert_int_eq(bytes, attached_bytes);
    explicit_bzero(buffer, bytes);
    free(buffer);
}

MPI_Status status_unset(void)
{
    MPI_Status status;
    memset(&status, 0x77, sizeof status);
    return status;
}

void status_check(const MPI_Status *status, int source, int tag, int bytes)
{
    int count, cancelled;
    MPI_Get_count(status, MPI_BYTE, &count);
    MPI_Test_cancelled(status, &cancelled);
    ck_assert_msg(status->MPI_SOURCE == source && status->MPI_TAG == tag && count == bytes,
                  "the status has source %d, tag %d and %d bytes, not %d, %d and %d",
                  status->MPI_SOURCE, status->MPI_TAG, count, source, tag, bytes);
    /* MPICH's probes leave that part of a status as it was. */
    ck_assert(!cancelled || test_option("on-host"));
}
