/* The blocking neighbourhood collectives, as one message to and from each neighbour. */
#include <stdlib.h>

#include "core/host/neighbors.h"
#include "shim/mpi/await.h"
#include "shim/mpi/describe.h"
#include "shim/mpi/messages.h"
#include "shim/mpi/typed_blocks.h"
#include "shim/teams/comms.h"

/* Sets these messages apart from the program's own on the communicator. No id comes near it. */
#define OWN_TRAFFIC ((uint64_t)1 << 63)

struct pgs_neighborhood {
    struct pgs_team team; /* a twin of the communicator's, only for messages */
    struct pgs_degrees degrees;
    int ranks[];
};

static struct pgs_neighborhood *learn(const struct pgs_team *team)
{
    const struct pgs_degrees degrees = pgs_degrees_of(team->comm);
    const size_t ranks = 2 * ((size_t)degrees.sources + (size_t)degrees.destinations);
    struct pgs_neighborhood *neighborhood = malloc(sizeof *neighborhood + ranks * sizeof(int));
    if (!neighborhood)
        return NULL;
    pgs_team_init(&neighborhood->team, team->comm, team->rank, team->facts.size);
    neighborhood->team.messages.channels = team->messages.channels;
    neighborhood->team.messages.origin = team->messages.origin | OWN_TRAFFIC;
    neighborhood->degrees = degrees;
    pgs_list_neighbors(team->comm, degrees, neighborhood->ranks);
    return neighborhood;
}

static bool describe(const struct pgs_mpi_call *call, struct pgs_degrees degrees,
                     struct pgs_mpi_room *room, struct pgs_buffer *send, struct pgs_buffer *recv,
                     struct pgs_error *error)
{
    const bool large = call->entry->large;
    if (call->sendbuf == MPI_IN_PLACE)
        return false;
    if (call->entry->shape == PGS_NEIGHBOR_ALLTOALLW)
        return pgs_mpi_describe_typed(call, degrees.destinations, degrees.sources, room, send, recv,
                                      error);
    const enum pgs_coll coll = pgs_mpi_likeness_of(call->entry->shape);
    return (degrees.destinations == 0 ||
            pgs_mpi_describe_side(pgs_mpi_send_side(call, coll),
                                  pgs_coll_is_personalized(coll) ? degrees.destinations : 1, large,
                                  send, error)) &&
           (degrees.sources == 0 || pgs_mpi_describe_side(pgs_mpi_recv_side(call, coll),
                                                          degrees.sources, large, recv, error));
}

/* Starts all messages, and links those that are pending by their `partner`. On a grid two
 * neighbours may be one rank, so the tag is the direction, and what goes one way arrives from the
 * other. */
static bool begin(struct pgs_neighborhood *neighborhood, const struct pgs_buffer *send,
                  const struct pgs_buffer *recv, struct pgs_mpi_request **pending)
{
    const struct pgs_degrees degrees = neighborhood->degrees;
    const bool on_grid = degrees.topology == MPI_CART;
    const int *destinations = neighborhood->ranks + degrees.sources;
    bool begun = true;
    for (int i = 0; begun && i < degrees.destinations; i++) {
        const struct pgs_buffer block = pgs_block_as_buffer(send, send->blocks > 1 ? i : 0);
        begun = pgs_mpi_begin_part(&neighborhood->team, PGS_SEND, &block, destinations[i],
                                   on_grid ? i : 0, pending);
    }
    for (int i = 0; begun && i < degrees.sources; i++) {
        const struct pgs_buffer block = pgs_block_as_buffer(recv, i);
        begun = pgs_mpi_begin_part(&neighborhood->team, PGS_RECEIVE, &block, neighborhood->ranks[i],
                                   on_grid ? i ^ 1 : 0, pending);
    }
    return begun;
}

static void finish(struct pgs_mpi_request *pending, struct pgs_error *error)
{
    for (struct pgs_mpi_request *next; pending; pending = next) {
        next = pending->partner;
        pgs_mpi_wait_for(pending);
        if (PGS_UNLIKELY(pending->request.task.error.code))
            *error = pending->request.task.error;
        pgs_request_return(&pending->request);
    }
    pgs_mpi_note_completion();
}

int pgs_mpi_neighborhood(const struct pgs_mpi_call *call)
{
    struct pgs_team *team = pgs_comm_carrier(call->comm);
    if (!team)
        return PGS_MPI_DECLINED;
    if (!team->neighborhood && !(team->neighborhood = learn(team)))
        return pgs_mpi_lack_memory(call->comm, call->entry);
    if (team->neighborhood->degrees.topology == MPI_UNDEFINED)
        return PGS_MPI_DECLINED;

    struct pgs_mpi_room room;
    struct pgs_buffer send = {0};
    struct pgs_buffer recv = {0};
    struct pgs_mpi_request *pending = NULL;
    struct pgs_error error;
    error.code = PGS_OK;
    const bool valid = describe(call, team->neighborhood->degrees, &room, &send, &recv, &error);
    if (valid && !begin(team->neighborhood, &send, &recv, &pending))
        pgs_job_abort("rank %d has no memory for the messages of %s", pgs_job.rank,
                      call->entry->name);
    finish(pending, &error);
    if (call->entry->shape == PGS_NEIGHBOR_ALLTOALLW)
        pgs_mpi_release_typed(&send, &recv, &room);
    if (error.code)
        return pgs_mpi_raise(call->entry->name, call->comm, &error);
    return valid ? MPI_SUCCESS : PGS_MPI_DECLINED;
}
