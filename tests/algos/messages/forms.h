/* Every form of MPI's sends and receives, chosen by a value. */
#ifndef PGS_TESTS_ALGOS_MESSAGES_FORMS_H
#define PGS_TESTS_ALGOS_MESSAGES_FORMS_H

#include "tests/algos/messages/payload.h"

enum mode {
    STANDARD,
    SYNCHRONOUS,
    BUFFERED,
    READY,
    MODES
};

enum form {
    BLOCKING,
    NONBLOCKING,
    PERSISTENT,
    FORMS
};

/* How many of the plain and the `_c` calls the host has. */
#define WIDTHS (MPI_VERSION >= 4 ? 2 : 1)

struct way {
    enum form form;
    enum mode mode; /* of a send */
    bool large;     /* the `_c` call, where the host has one */
};

/* Both start a persistent request. A blocking call leaves a null request, and only a blocking
 * receive fills the status. They return MPI's code. */
int send_start(struct way way, const struct payload *data, int to, int tag, MPI_Comm comm,
               MPI_Request *request);
int recv_start(struct way way, const struct payload *room, int from, int tag, MPI_Comm comm,
               MPI_Request *request, MPI_Status *status);

/* Waits unless the request is null, and frees it if it is persistent. */
int request_finish(MPI_Request *request, MPI_Status *status);

/* MPI_Mrecv, or MPI_Imrecv and a wait. */
int matched_recv(struct way way, const struct payload *room, MPI_Message *message,
                 MPI_Status *status);

enum probe {
    PROBE,
    IPROBE,
    MPROBE,
    IMPROBE,
    PROBES
};

/* Returns once there is a message. MPI_Probe and MPI_Iprobe give MPI_MESSAGE_NULL. */
MPI_Message probe_until_found(enum probe probe, int from, int tag, MPI_Comm comm,
                              MPI_Status *status);

/* The buffer for buffered sends. Detaching waits for the messages in it. */
void buffer_attach(int bytes);
void buffer_detach(void);

/* Junk, which no call leaves in a status. */
MPI_Status status_unset(void);

/* Of a receive or a probe that was not cancelled. */
void status_check(const MPI_Status *status, int source, int tag, int bytes);

#endif
