#include "shim/mpi/watch.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "algos/messages/explain.h"
#include "algos/shm/shm.h"
#include "core/engine/transport.h"
#include "core/engine/wait.h"
#include "core/host/job.h"
#include "core/host/quirks.h"
#include "core/report/comms.h"
#include "core/report/trace.h"
#include "core/settings/settings.h"
#include "shim/mpi/handles.h"
#include "shim/mpi/transfers.h"
#include "shim/teams/comms.h"

#define NOTE_BITS 12
#define LISTED_REQUESTS 4

/* What a request is for, kept only under a timeout. A later request may take its place. */
struct note {
    MPI_Request request;
    const char *name; /* of the call that made it */
    bool sends, receives;
    int dest, sendtag, source, recvtag;
    int world_dest, world_source; /* or -1 */
};

static pthread_mutex_t notes_lock = PTHREAD_MUTEX_INITIALIZER;
static struct note notes[1 << NOTE_BITS];

static struct note note_of_call(const struct pgs_mpi_call *call, const struct pgs_team *team)
{
    enum pgs_mpi_family family = call->entry->family;
    return (struct note){
        .name = call->entry->name,
        .sends = pgs_mpi_names_dest(family) && call->dest != MPI_PROC_NULL,
        .receives = pgs_mpi_names_source(family) && call->source != MPI_PROC_NULL,
        .dest = call->dest,
        .sendtag = call->sendtag,
        .source = call->source,
        .recvtag = call->recvtag,
        .world_dest = pgs_team_world_rank(team, call->dest),
        .world_source = pgs_team_world_rank(team, call->source),
    };
}

static void note_request(const struct pgs_mpi_call *call, const struct pgs_team *team)
{
    struct note note = note_of_call(call, team);
    note.request = *call->request;
    pthread_mutex_lock(&notes_lock);
    notes[pgs_handle_hash((uintptr_t)note.request, NOTE_BITS)] = note;
    pthread_mutex_unlock(&notes_lock);
}

/* Without a name if nothing is known. */
static struct note note_of_request(MPI_Request request)
{
    pthread_mutex_lock(&notes_lock);
    struct note note = notes[pgs_handle_hash((uintptr_t)request, NOTE_BITS)];
    pthread_mutex_unlock(&notes_lock);
    return note.request == request ? note : (struct note){0};
}

/* One of pgshim's own messages knows its peer, whatever has become of its note. */
static void add_if_pending(struct note *note, const struct pgs_mpi_request *own)
{
    if (!pgs_mpi_is_pending(own))
        return;
    const struct pgs_request *request = &own->request;
    const int world_rank = pgs_team_world_rank(request->task.team, request->peer);
    if (request->kind == PGS_SEND) {
        note->sends = true;
        note->dest = request->peer;
        note->sendtag = request->tag;
        note->world_dest = world_rank;
    } else if (request->kind == PGS_RECEIVE) {
        note->receives = true;
        note->source = request->peer;
        note->recvtag = request->tag;
        note->world_source = world_rank;
    }
}

/* Without a name unless it is pending. */
static struct note note_of_own(const struct pgs_mpi_request *own, const char *name)
{
    struct note note = {0};
    if (!own || !(pgs_mpi_is_pending(own) || pgs_mpi_is_pending(own->partner)))
        return note;
    note.name = name ? name : own->request.kind == PGS_COLLECTIVE ? "a collective" : "a message";
    add_if_pending(&note, own);
    add_if_pending(&note, own->partner);
    return note;
}

static const MPI_Request *requests_of(const struct pgs_mpi_call *call, int *count)
{
    const MPI_Request *requests = call->entry->shape == PGS_ONE ? call->request : call->requests;
    *count = !requests ? 0 : call->entry->shape == PGS_ONE ? 1 : call->incount;
    return requests;
}

static void print_peers(FILE *text, struct note note, struct pgs_whereabouts *named)
{
    if (note.sends) {
        fprintf(text, " to rank %d with tag %d", note.dest, note.sendtag);
        pgs_whereabouts_add(named, note.dest, note.world_dest);
    }
    if (!note.receives)
        return;
    pgs_whereabouts_add(named, note.source, note.world_source);
    fputs(note.sends ? " and from " : " from ", text);
    if (note.source == MPI_ANY_SOURCE)
        fputs("any rank", text);
    else
        fprintf(text, "rank %d", note.source);
    if (note.recvtag == MPI_ANY_TAG)
        fputs(" with any tag", text);
    else
        fprintf(text, " with tag %d", note.recvtag);
}

static bool is_known_to_be_done(struct note note)
{
    int done = 0;
    MPI_Status status = {.MPI_SOURCE = MPI_ANY_SOURCE};
    if (note.sends || note.receives)
        PMPI(Request_get_status)(note.request, &done, &status);
    if (pgs_host_has(PGS_QUIRK_AWAITED_LOOKS_DONE))
        return done && !note.sends && status.MPI_SOURCE != MPI_ANY_SOURCE;
    return done;
}

/* Lists the requests that a wait may be stuck on. Asking the host which of them are may call an
 * error handler, so that is done only when the job is about to end. */
static int print_requests(FILE *text, const struct pgs_mpi_call *call,
                          struct pgs_whereabouts *named)
{
    int count = 0;
    int listed = 0;
    const MPI_Request *requests = requests_of(call, &count);
    bool may_ask = call->entry->shape == PGS_ALL && pgs_hook_allows_tests() &&
                   pgs_settings.on_timeout == PGS_ON_TIMEOUT_ABORT;
    for (int i = 0; i < count && listed < LISTED_REQUESTS; i++) {
        struct note note = note_of_request(requests[i]);
        const bool is_own = pgs_mpi_is_own((uintptr_t)requests[i]);
        if (is_own)
            note = note_of_own(pgs_mpi_request_of((uintptr_t)requests[i]), note.name);
        else if (may_ask && is_known_to_be_done(note))
            continue;
        if (!note.name)
            continue;
        fprintf(text, "%s%s",
                listed++ == 0                             ? ""
                : is_own && call->entry->shape == PGS_ALL ? " and "
                                                          : " or ",
                note.name);
        print_peers(text, note, named);
    }
    return listed;
}

static void print_awaited(FILE *text, const struct pgs_mpi_watch *watch,
                          struct pgs_whereabouts *named)
{
    const struct pgs_mpi_call *call = watch->call;
    struct note own = call ? note_of_call(call, watch->team) : (struct note){0};
    struct pgs_rank_list behind = {0};
    if (watch->awaited && watch->awaited->request.kind != PGS_COLLECTIVE)
        own = note_of_own(watch->awaited, NULL); /* an exchange may have ended one half */
    if (call && call->entry->family == PGS_MPI_WAIT && print_requests(text, call, named) > 0)
        return;
    if (watch->shm)
        pgs_shm_list_behind(watch->shm, &behind);
    fputs(own.sends || own.receives ? "a message" : pgs_rank_list_text(&behind), text);
    print_peers(text, own, named);
    pgs_team_locate(watch->team, &behind, named);
}

/* Calls no MPI unless it ends the job from outside the host. */
static void give_verdict(const char *name, const char *comm_name, const char *what,
                         struct pgs_whereabouts *named, struct pgs_shm *shm)
{
    /* All who wait time out together. One ends the job; the others speak only if that fails. */
    if (pgs_settings.on_timeout == PGS_ON_TIMEOUT_ABORT && shm && !pgs_shm_claim_voice(shm))
        sleep(10);
    char recent[512];
    const char *on = comm_name[0] ? " on " : "";
    const char *here = pgs_host_of(pgs_job.rank);
    if (pgs_settings.on_timeout == PGS_ON_TIMEOUT_ABORT)
        pgs_job_abort(
            "%s%s%s %s; world rank %d ends the job, as PGSHIM_TIMEOUT asks; it is on %s%s", name,
            on, comm_name, what, pgs_job.rank, here, pgs_whereabouts_text(named));
    pgs_trace_list_recent(recent, sizeof recent);
    pgs_say("%s%s%s %s; world rank %d waits on, and its last calls were: %s; it is on %s%s", name,
            on, comm_name, what, pgs_job.rank, recent[0] ? recent : "none", here,
            pgs_whereabouts_text(named));
}

void pgs_mpi_watch_timed_out(struct pgs_mpi_watch *watch)
{
    if (watch->warned)
        return;
    watch->warned = true;
    struct pgs_whereabouts named = {0};
    char what[1024] = "timed out";
    FILE *text = fmemopen(what, sizeof what - 1, "w");
    if (text) {
        fprintf(text, "timed out after %g s waiting for ", pgs_settings.timeout);
        print_awaited(text, watch, &named);
        if (pgs_transport && (watch->carrier || watch->shm)) {
            pgs_lock();
            pgs_messages_explain(text, watch->carrier ? watch->carrier : watch->team);
            pgs_unlock();
        }
        fclose(text);
    }
    give_verdict(watch->name, watch->comm_name, what, &named, watch->shm);
}

static void list_needs(void *context, struct pgs_needs *needs)
{
    const struct pgs_mpi_watch *watch = context;
    struct pgs_rank_list behind = {0};
    pgs_shm_list_behind(watch->shm, &behind);
    for (int i = 0; i < pgs_rank_list_kept(&behind); i++)
        pgs_needs_add(needs, pgs_team_world_rank(watch->team, behind.first[i]));
}

static void check_deadline(struct pgs_blocked *blocked, int64_t now)
{
    struct pgs_mpi_watch *watch = (struct pgs_mpi_watch *)blocked;
    const int64_t waited = pgs_stopwatch_read(&watch->stopwatch, now);
    if (watch->shm)
        pgs_needs_show(list_needs, watch, waited, now);
    if (waited >= pgs_job.timeout)
        pgs_mpi_watch_timed_out(watch);
}

void pgs_mpi_request_timed_out(struct pgs_request *request, const char *name)
{
    char comm_name[MPI_MAX_OBJECT_NAME];
    char awaited[PGS_ERROR_TEXT], circumstances[PGS_ERROR_TEXT], what[3 * PGS_ERROR_TEXT];
    struct pgs_whereabouts named = {0};
    pgs_request_describe_wait(request, true, awaited, sizeof awaited, &named);
    pgs_request_explain_wait(request, pgs_job.timeout, circumstances, sizeof circumstances);
    snprintf(what, sizeof what, "timed out after %g s waiting for %s%s", pgs_settings.timeout,
             awaited, circumstances);
    const struct pgs_team *team = request->task.team;
    if (!request->doomed)
        give_verdict(name, pgs_comm_name(team->comm, comm_name), what, &named, team->shm);
}

/* The host is asked only about a communicator that is known to be valid, since it would otherwise
 * call an error handler once more than without pgshim. */
static void begin(struct pgs_mpi_watch *watch, const char *name, const struct pgs_mpi_call *call)
{
    bool timed = pgs_job.timeout != PGS_FOREVER;
    const struct pgs_comm_record *record =
        timed && call ? pgs_comm_cached_record(call->comm) : NULL;
    const struct pgs_team *team = record ? &record->team : NULL;
    watch->blocked = (struct pgs_blocked){.watch = timed ? check_deadline : NULL};
    watch->name = name;
    watch->call = call;
    watch->team = team;
    watch->stopwatch = (struct pgs_stopwatch){0};
    watch->warned = false;
    watch->comm_name[0] = '\0';
    watch->shm = NULL;
    watch->carrier = NULL;
    watch->awaited = NULL;
    if (team)
        pgs_comm_name(team->comm, watch->comm_name);
    if (team && call->entry->family == PGS_MPI_COLLECTIVE && team->facts.nodes == 1)
        watch->shm = team->shm;
    pgs_blocked_enter(&watch->blocked);
}

void pgs_mpi_watch_begin(struct pgs_mpi_watch *watch, const struct pgs_mpi_call *call)
{
    begin(watch, call->entry->name, call);
}

void pgs_mpi_watch_end(struct pgs_mpi_watch *watch, int code)
{
    pgs_blocked_leave(&watch->blocked);
    pgs_needs_met();
    const struct pgs_mpi_call *call = watch->call;
    bool made_request = call->request && call->entry->shape != PGS_ONE;
    if (pgs_job.timeout != PGS_FOREVER && code == MPI_SUCCESS && made_request)
        note_request(call, watch->team);
}

void pgs_mpi_blocking_begin(struct pgs_mpi_watch *watch, const char *name)
{
    watch->keeps_vigil = pgs_mpi_vigil_for_wait();
    watch->entered = pgs_reporting ? pgs_report_enter(name) : 0;
    watch->name = name;
    if ((watch->is_on = pgs_mpi_monitored))
        begin(watch, name, NULL);
}

void pgs_mpi_blocking_end(struct pgs_mpi_watch *watch, const MPI_Comm *created)
{
    if (watch->keeps_vigil)
        pgs_doorbell_end_vigil();
    if (watch->is_on)
        pgs_blocked_leave(&watch->blocked);
    if (created)
        pgs_comm_created(*created);
    if (!watch->entered)
        return;
    if (created)
        pgs_report_forget_comms();
    pgs_report_event(
        &(struct pgs_event){.call = watch->name,
                            .path = PGS_PATH_HOST,
                            .detail = pgs_settings.disable ? "PGSHIM_DISABLE" : "always the host's",
                            .began = watch->entered,
                            .comm = MPI_COMM_NULL});
}
