/* A transfer: one send or receive, which is one message of the host on the group's communicator. */
#ifndef PGS_SHIM_PG_TRANSFER_H
#define PGS_SHIM_PG_TRANSFER_H

#include "shim/pg/work.h"

/* The checked arguments. */
struct pgs_message {
    bool receive;
    void *buffer;
    size_t count;
    size_t element; /* bytes */
    int peer, tag;
    bool from_copy; /* a send that lets go of its buffer at once */
};

enum pgs_transfer_phase {
    PGS_TRANSFER_PREPARING,
    PGS_TRANSFER_POSTED,
    PGS_TRANSFER_DELIVERING
};

/* It may be moved in memory between steps, until it is submitted. */
struct pgs_transfer {
    pg_work work;
    struct pgs_message message;
    enum pgs_transfer_phase phase;
    bool cancelling;
    MPI_Request request;
    enum pgs_request_kind request_kind;
    size_t received; /* bytes */
    void *copy;      /* what is sent in place of the buffer, or NULL */
};

/* Starts nothing. On failure, which sets pg_last_error(), nothing is left to undo. */
pg_status pgs_transfer_init(struct pgs_transfer *transfer, const char *call, pg_group *group,
                            const struct pgs_message *message);

#endif
