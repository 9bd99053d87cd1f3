/* A rank's neighbours in a communicator's topology, in the order of the blocks of a neighbourhood
 * collective. */
#ifndef PGS_CORE_HOST_NEIGHBORS_H
#define PGS_CORE_HOST_NEIGHBORS_H

#include "core/host/host.h"

struct pgs_degrees {
    int topology; /* as MPI_Topo_test gives it; without one there are no neighbours */
    int sources, destinations;
};

struct pgs_degrees pgs_degrees_of(MPI_Comm comm);

struct pgs_neighbors {
    struct pgs_degrees degrees;
    int ranks[]; /* the sources, then the destinations; beyond a grid's edge lies MPI_PROC_NULL */
};

/* From malloc, or NULL. */
struct pgs_neighbors *pgs_neighbors_of(MPI_Comm comm);

#endif
