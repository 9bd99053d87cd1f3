/* Turns Fortran's arguments into C's and back. MPICH's handles are the same in both languages;
 * Open MPI's are integers in Fortran and pointers in C. */
#ifndef PGS_SHIM_MPI_FORTRAN_CONVERT_H
#define PGS_SHIM_MPI_FORTRAN_CONVERT_H

#include <stdalign.h>

#include "shim/mpi/call.h"

#ifdef OPEN_MPI
#define PGS_F2C(Kind, handle) PMPI(Kind##_f2c)(*(const MPI_Fint *)(handle))
#define PGS_C2F(Kind, handle) PMPI(Kind##_c2f)(handle)
/* For requests and messages, which may be pgshim's own. */
#define PGS_OWN_F2C(Kind, handle) MPI_##Kind##_f2c(*(const MPI_Fint *)(handle))
#define PGS_OWN_C2F(Kind, handle) MPI_##Kind##_c2f(handle)
#else
#define PGS_OWN_F2C PGS_F2C
#define PGS_OWN_C2F PGS_C2F
#define PGS_F2C(Kind, handle) (*(const MPI_Fint *)(handle))
#define PGS_C2F(Kind, handle) (handle)
#endif

/* A C copy of an argument, and where it goes after the call. */
struct pgs_fortran_copy {
    void (*give_back)(const struct pgs_fortran_copy *copy); /* or NULL */
    void *fortran, *c;
    size_t count;
    bool allocated, outlives;
};

/* The copies of one call. */
struct pgs_fortran_call {
    enum pgs_mpi_family family;
    int shape;
    size_t copies, used;
    struct pgs_fortran_copy copy[4];
    alignas(16) unsigned char room[1024];
};

static inline void pgs_fortran_begin(struct pgs_fortran_call *call, enum pgs_mpi_family family,
                                     int shape)
{
    call->family = family;
    call->shape = shape;
    call->copies = call->used = 0;
}

/* Writes the results to Fortran's arguments and frees the copies. */
void pgs_fortran_end(struct pgs_fortran_call *call);

/* Each of these returns C's argument for Fortran's. */
void *pgs_fortran_buffer(void *buffer);
const char *pgs_fortran_text(struct pgs_fortran_call *call, char *text, size_t length);
MPI_Status *pgs_fortran_statuses(struct pgs_fortran_call *call, void *statuses, int count);
MPI_Request *pgs_fortran_requests(struct pgs_fortran_call *call, MPI_Fint *requests, int count);
MPI_Message *pgs_fortran_message(struct pgs_fortran_call *call, MPI_Fint *message);
MPI_Win *pgs_fortran_new_window(struct pgs_fortran_call *call, MPI_Fint *window);
MPI_Comm *pgs_fortran_old_comm(struct pgs_fortran_call *call, MPI_Fint *comm);
int *pgs_fortran_indices(struct pgs_fortran_call *call, MPI_Fint *indices, int count);

/* The types that a rank sends to or receives from each peer in a `w` collective on `comm`. */
const MPI_Datatype *pgs_fortran_types(struct pgs_fortran_call *call, MPI_Fint *types,
                                      const void *buffer, MPI_Comm comm, bool sent);

#endif
