/* Posts, tests and withdraws the host's nonblocking messages. */
#include "algos/nodes/post.h"

#include <stdlib.h>

#include "core/host/job.h"
#include "core/host/quirks.h"

static MPI_Request *draft(struct pgs_post *post, int peer, size_t least, size_t most, bool incoming)
{
    struct pgs_letter *letter = &post->letters[post->count];
    *letter =
        (struct pgs_letter){MPI_REQUEST_NULL, peer, (int)least, (int)most, .incoming = incoming};
    return &letter->request;
}

/* Keeps the drafted letter if the host took it. */
static bool keep(struct pgs_post *post, int code, struct pgs_error *error)
{
    if (code != MPI_SUCCESS)
        return pgs_host_ok(code, "posting a message between nodes", error);
    post->count++;
    return true;
}

bool pgs_post_send(struct pgs_post *post, int peer, const void *data, size_t bytes,
                   struct pgs_error *error)
{
    const struct pgs_member *to = &post->team->members[peer];
    int code = PMPI(Isend)(data, (int)bytes, MPI_BYTE, to->world_rank, to->tag, pgs_job.comm,
                           draft(post, peer, bytes, bytes, false));
    return keep(post, code, error);
}

/* A persistent request gives its errors to its own communicator on every host. */
bool pgs_post_receive(struct pgs_post *post, int peer, void *data, size_t least, size_t most,
                      struct pgs_error *error)
{
    const struct pgs_member *members = post->team->members;
    MPI_Request *request = draft(post, peer, least, most, true);
    bool persistent = pgs_host_has(PGS_QUIRK_TEST_RAISES_ON_WORLD);
    int code = (persistent ? PMPI(Recv_init)
                           : PMPI(Irecv))(data, (int)most, MPI_BYTE, members[peer].world_rank,
                                          members[post->team->rank].tag, pgs_job.comm, request);
    if (persistent && code == MPI_SUCCESS)
        code = PMPI(Start)(request);
    return keep(post, code, error);
}

static void forget(struct pgs_letter *letter)
{
    if (letter->request != MPI_REQUEST_NULL)
        PMPI(Request_free)(&letter->request);
}

/* It keeps the outcome. MPI_Request_get_status cannot look without ending the request: from MPICH
 * 4.3 on, it uses up the status of a persistent one. */
static bool has_ended(struct pgs_letter *letter)
{
    if (letter->request == MPI_REQUEST_NULL)
        return true;
    MPI_Status status;
    int ended = 0;
    letter->code = PMPI(Test)(&letter->request, &ended, &status);
    if (letter->code == MPI_SUCCESS && !ended)
        return false;
    letter->bytes = letter->most;
    if (letter->code == MPI_SUCCESS && letter->incoming)
        PMPI(Get_count)(&status, MPI_BYTE, &letter->bytes);
    forget(letter);
    return true;
}

static bool ended_well(const struct pgs_letter *letter, struct pgs_error *error)
{
    const int code = letter->code, bytes = letter->bytes;
    int class = MPI_SUCCESS;
    if (code != MPI_SUCCESS)
        PMPI(Error_class)(code, &class);
    /* MPICH 5 may give the whole length of a truncated message, and no error. */
    if (class == MPI_ERR_TRUNCATE || bytes > letter->most || bytes < letter->least)
        return pgs_fail(error, bytes < letter->least ? PGS_ERR_MISMATCH : PGS_ERR_TRUNCATED,
                        "rank %d, on another node, sent %s than the %d bytes that this rank "
                        "expected; check that all ranks make the same call with the same size",
                        letter->peer, bytes < letter->least ? "less" : "more", letter->most);
    return code == MPI_SUCCESS || pgs_host_ok(code, "a message between nodes", error);
}

/* Testing one request moves all of them, so a poll costs the same however many there are. */
enum pgs_step pgs_post_test(struct pgs_post *post, struct pgs_error *error)
{
    enum pgs_step step = PGS_STEP_IDLE;
    while (post->finished < post->count) {
        struct pgs_letter *letter = &post->letters[post->finished];
        if (!has_ended(letter))
            return post->gives_up_at && pgs_now() > post->gives_up_at ? PGS_STEP_FAILED : step;
        post->finished++;
        if (!post->gives_up_at && !ended_well(letter, error))
            post->gives_up_at = pgs_now() + PGS_SECOND;
        step = PGS_STEP_MOVED;
    }
    post->finished = post->count = 0;
    return post->gives_up_at ? PGS_STEP_FAILED : PGS_STEP_DONE;
}

static int by_peer(const void *left, const void *right)
{
    return ((const struct pgs_letter *)left)->peer - ((const struct pgs_letter *)right)->peer;
}

void pgs_post_list_missing(struct pgs_post *post, struct pgs_rank_list *missing)
{
    /* The letters are posted, so their order here no longer matters. */
    qsort(&post->letters[post->finished], (size_t)(post->count - post->finished),
          sizeof(struct pgs_letter), by_peer);
    int last = -1;
    for (int i = post->finished; i < post->count; i++) {
        struct pgs_letter *letter = &post->letters[i];
        if (letter->peer == last || has_ended(letter))
            continue;
        pgs_rank_list_add(missing, letter->peer);
        last = letter->peer;
    }
}

bool pgs_post_drop(struct pgs_post *post)
{
    bool all_ended = true;
    for (int i = post->finished; i < post->count; i++) {
        struct pgs_letter *letter = &post->letters[i];
        if (letter->incoming && letter->request != MPI_REQUEST_NULL)
            PMPI(Cancel)(&letter->request);
        all_ended &= has_ended(letter);
        forget(letter);
    }
    post->finished = post->count = 0;
    return all_ended;
}
