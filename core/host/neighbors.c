#include "core/host/neighbors.h"

#include <stdlib.h>
#include <string.h>

struct pgs_degrees pgs_degrees_of(MPI_Comm comm)
{
    struct pgs_degrees degrees = {MPI_UNDEFINED, 0, 0};
    int number = 0;
    PMPI(Topo_test)(comm, &degrees.topology);
    if (degrees.topology == MPI_DIST_GRAPH) {
        PMPI(Dist_graph_neighbors_count)(comm, &degrees.sources, &degrees.destinations, &number);
        return degrees;
    }
    if (degrees.topology == MPI_CART) {
        PMPI(Cartdim_get)(comm, &number);
        degrees.sources = 2 * number;
    } else if (degrees.topology == MPI_GRAPH) {
        PMPI(Comm_rank)(comm, &number);
        PMPI(Graph_neighbors_count)(comm, number, &degrees.sources);
    }
    degrees.destinations = degrees.sources;
    return degrees;
}

/* `ranks` has as much room again, for the weights. */
static void list(MPI_Comm comm, struct pgs_degrees degrees, int *ranks)
{
    int *destinations = ranks + degrees.sources;
    int *weights = destinations + degrees.destinations;
    int rank = 0;
    if (degrees.topology == MPI_DIST_GRAPH) {
        PMPI(Dist_graph_neighbors)
        (comm, degrees.sources, ranks, weights, degrees.destinations, destinations,
         weights + degrees.sources);
        return;
    }
    PMPI(Comm_rank)(comm, &rank);
    if (degrees.topology == MPI_GRAPH)
        PMPI(Graph_neighbors)(comm, rank, degrees.sources, ranks);
    for (int at = 0; degrees.topology == MPI_CART && at < degrees.sources; at += 2)
        PMPI(Cart_shift)(comm, at / 2, 1, &ranks[at], &ranks[at + 1]);
    memcpy(destinations, ranks, (size_t)degrees.sources * sizeof *ranks);
}

struct pgs_neighbors *pgs_neighbors_of(MPI_Comm comm)
{
    const struct pgs_degrees degrees = pgs_degrees_of(comm);
    const size_t count = (size_t)degrees.sources + (size_t)degrees.destinations;
    struct pgs_neighbors *neighbors = malloc(sizeof *neighbors + 2 * count * sizeof(int));
    if (!neighbors)
        return NULL;
    neighbors->degrees = degrees;
    list(comm, degrees, neighbors->ranks);
    return neighbors;
}
