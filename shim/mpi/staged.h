/* Device buffers in the calls that the host runs. Each call stays one call of the host, on host
 * memory that stands in for the device's, so it matches a peer's call on any kind of buffer. */
#ifndef PGS_SHIM_MPI_STAGED_H
#define PGS_SHIM_MPI_STAGED_H

#include "gpu/stage.h"
#include "shim/mpi/call.h"

/* The buffers of a collective or a message. Must not move once filled. */
struct pgs_mpi_plan {
    struct pgs_stage_plan plan;
    struct pgs_buffer buffers[PGS_SIDES]; /* for pgs_mpi_release_typed, even after a failure */
    struct pgs_neighbors *neighbors;      /* for free, likewise */
    bool has_peers; /* that wait for this rank: it is a collective of several ranks */
};

/* Returns false, and with error->code left at PGS_OK, for arguments that the host will refuse. */
bool pgs_mpi_plan(struct pgs_mpi_plan *plan, const struct pgs_mpi_call *call,
                  struct pgs_error *error);

/* Points the call at the stage's memory. */
void pgs_mpi_redirect(struct pgs_mpi_call *call, const struct pgs_mpi_plan *plan,
                      const struct pgs_stage *stage);

/* A staged call, from its start until its request is gone. */
struct pgs_mpi_transfer {
    struct pgs_stage *stage;
    struct pgs_buffer buffers[PGS_SIDES]; /* the plan's */
    const char *name;
    MPI_Comm comm;
    bool has_peers;
    bool counted; /* the status tells how much arrived */
    bool persistent;
    bool active; /* started, and its output not yet delivered */
    MPI_Request request;
    struct pgs_mpi_transfer *next;
};

/* These three return MPI error codes. Delivery is begun and then ended, so that several overlap. */
int pgs_mpi_transfer_fill(struct pgs_mpi_transfer *transfer);
void pgs_mpi_delivery_begin(struct pgs_mpi_transfer *transfer, const MPI_Status *status);
int pgs_mpi_delivery_end(struct pgs_mpi_transfer *transfer);

/* For a failure before the host was called. */
PGS_COLD int pgs_mpi_transfer_failed(const struct pgs_mpi_transfer *transfer,
                                     const struct pgs_error *error);
void pgs_mpi_transfer_close(struct pgs_mpi_transfer *transfer);

/* Remembers a copy of the transfer under its request. */
void pgs_mpi_track(const struct pgs_mpi_transfer *transfer);

/* Run the calls that take requests. */
int pgs_mpi_staged_complete(const struct pgs_mpi_call *call, bool *staged);
int pgs_mpi_staged_start(const struct pgs_mpi_call *call, bool *staged);
int pgs_mpi_staged_free(const struct pgs_mpi_call *call);

/* Looks after the requests that the program freed while they were active. */
void pgs_mpi_tend_orphans(void);

/* Runs a call that takes host memory only, or refuses it. */
int pgs_mpi_refuse_devices(const struct pgs_mpi_call *call);

#endif
