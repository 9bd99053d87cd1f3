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

/* Fills in the sources and then the destinations, and needs as much room again after those. Beyond
 * the edge of a grid lies MPI_PROC_NULL. */
void pgs_list_neighbors(MPI_Comm comm, struct pgs_degrees degrees, int *ranks);

#endif
