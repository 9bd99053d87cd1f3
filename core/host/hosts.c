#include "core/host/hosts.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/host/job.h"

typedef char host_name[HOST_NAME_MAX + 1];

static host_name own;
static host_name *of_nodes; /* in the order of their first ranks; NULL on one node */

/* Each node's first rank sends its name. `counts` and `places` have a zero for each rank. */
static bool gather_names(int *counts, int *places, struct pgs_error *error)
{
    int nodes = 0;
    for (int rank = 0; counts && rank < pgs_job.size; rank++) {
        places[rank] = nodes * (int)sizeof own;
        counts[rank] = pgs_job.node_of[rank] == rank ? sizeof own : 0;
        nodes += counts[rank] > 0;
    }
    of_nodes = nodes > 0 ? calloc((size_t)nodes, sizeof own) : NULL;
    if (!of_nodes)
        pgs_fail(error, PGS_ERR_NO_MEMORY, "there is no memory to start with");
    if (!pgs_job_all_succeeded(of_nodes, error) || !counts)
        return false;
    PMPI(Allgatherv)
    (own, counts[pgs_job.rank], MPI_BYTE, of_nodes, counts, places, MPI_BYTE, pgs_job.comm);
    return true;
}

bool pgs_hosts_learn(struct pgs_error *error)
{
    gethostname(own, sizeof own - 1);
    if (pgs_job.on_one_node)
        return true;
    int *counts = calloc(2 * (size_t)pgs_job.size, sizeof *counts);
    const bool gathered = gather_names(counts, counts ? counts + pgs_job.size : NULL, error);
    free(counts);
    return gathered;
}

void pgs_hosts_forget(void)
{
    free(of_nodes);
    of_nodes = NULL;
}

const char *pgs_host_of(int world_rank)
{
    if (!of_nodes || world_rank == pgs_job.rank)
        return own;
    int node = 0;
    for (int rank = 0; rank < pgs_job.node_of[world_rank]; rank++)
        node += pgs_job.node_of[rank] == rank;
    return of_nodes[node];
}

void pgs_whereabouts_add(struct pgs_whereabouts *ranks, int rank, int world_rank)
{
    for (int i = 0; i < ranks->count; i++)
        if (ranks->of[i].rank == rank && ranks->of[i].world_rank == world_rank)
            return;
    if (world_rank < 0 || ranks->count == PGS_COUNT_OF(ranks->of))
        return;
    ranks->of[ranks->count].rank = rank;
    ranks->of[ranks->count++].world_rank = world_rank;
}

const char *pgs_whereabouts_text(struct pgs_whereabouts *ranks)
{
    *ranks->text = '\0';
    for (int next = 0; next < ranks->count;) {
        const char *host = pgs_host_of(ranks->of[next].world_rank);
        struct pgs_rank_list there = {0};
        while (next < ranks->count && strcmp(pgs_host_of(ranks->of[next].world_rank), host) == 0)
            pgs_rank_list_add(&there, ranks->of[next++].rank);
        const size_t used = strlen(ranks->text);
        const size_t room = sizeof ranks->text - used;
        if ((size_t)snprintf(ranks->text + used, room, "%s %s %s on %s", used > 0 ? "," : ";",
                             pgs_rank_list_text(&there), there.count > 1 ? "are" : "is",
                             host) >= room) {
            ranks->text[used] = '\0';
            break;
        }
    }
    return ranks->text;
}
