/* The probes, blocking or not, and those that match the message that they find. */
#include "shim/mpi/await.h"
#include "shim/mpi/messages.h"
#include "shim/teams/comms.h"

struct probe {
    const struct pgs_team *team;
    int source, tag;
    struct pgs_envelope found;
    struct pgs_arrival **claimed;
};

static bool has_found(void *context)
{
    struct probe *probe = context;
    return pgs_messages_probe(probe->team, probe->source, probe->tag, &probe->found,
                              probe->claimed);
}

static bool probe_once(struct probe *probe)
{
    for (int sweeps = PGS_MOST_SWEEPS; !has_found(probe);)
        if (!pgs_messages_poll_within(&sweeps))
            return false;
    return true;
}

static __attribute__((noinline)) int await_arrival(struct probe *probe, struct pgs_team *team,
                                                   pgs_entry entry)
{
    struct pgs_error error;
    error.code = PGS_OK;
    pgs_mpi_await(has_found, probe,
                  (struct pgs_mpi_awaited){team, PGS_RECEIVE, probe->source, probe->tag,
                                           .alone = true, .error = &error});
    return probe->found.peer >= 0 ? MPI_SUCCESS : pgs_mpi_raise(entry->name, team->comm, &error);
}

static __attribute__((noinline)) int probe_generally(struct pgs_team *team, int source, int tag,
                                                     int *flag, MPI_Message *message,
                                                     MPI_Status *status, pgs_entry entry)
{
    struct pgs_mpi_request *matched = NULL;
    if (message && !(matched = pgs_mpi_make_idle_receive(team, source, tag)))
        return pgs_mpi_lack_memory(team->comm, entry);

    struct probe probe = {team, source, tag, {.peer = -1}, matched ? &matched->arrival : NULL};
    bool found = probe_once(&probe);
    int code = found || flag ? MPI_SUCCESS : await_arrival(&probe, team, entry);
    if (flag)
        *flag = found;
    if (probe.found.peer < 0) {
        if (matched)
            pgs_mpi_release(matched);
        pgs_mpi_note_miss();
        return code;
    }
    pgs_message_counts_as_work();
    pgs_status_set(status, probe.found, false);
    if (matched) {
        matched->request.peer = probe.found.peer;
        matched->request.tag = probe.found.tag;
        *message = (MPI_Message)pgs_mpi_handle_of(matched);
    }
    return MPI_SUCCESS;
}

int pgs_mpi_probe(int source, int tag, MPI_Comm comm, int *flag, MPI_Message *message,
                  MPI_Status *status, pgs_entry entry)
{
    struct pgs_team *team = pgs_comm_carrier(comm);
    if (!team || source == MPI_PROC_NULL ||
        !pgs_mpi_names_valid_peer(team, PGS_RECEIVE, source, tag))
        return PGS_MPI_DECLINED;
    struct pgs_envelope envelope;
    if (message)
        *message = MPI_MESSAGE_NULL; /* as the hosts leave it after a miss */
    if (!flag && !message && pgs_probe_at_once(team, source, tag, &envelope)) {
        pgs_status_set(status, envelope, false);
        return MPI_SUCCESS;
    }
    if (flag && !atomic_load_explicit(&pgs_arrivals_count, memory_order_relaxed) &&
        !pgs_messages_poll()) {
        *flag = false;
        pgs_mpi_note_miss();
        return MPI_SUCCESS;
    }
    return probe_generally(team, source, tag, flag, message, status, entry);
}
