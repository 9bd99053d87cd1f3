#include "shim/pg/transfer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Sends that could not be taken back keep their copy; see give_up_send. */
struct leftover {
    void *copy;
    struct leftover *next;
};
static struct leftover *_Atomic leftovers;

static struct pgs_op as_op(const struct pgs_transfer *self)
{
    struct pgs_buffer buffer = {
        .base = self->message.buffer, .blocks = 1, .count = self->work.bytes, .type = {1, 1, NULL}};
    return self->message.receive ? (struct pgs_op){.recv = buffer}
                                 : (struct pgs_op){.send = buffer};
}

static void *host_buffer(const struct pgs_transfer *self)
{
    if (!self->work.staging.stage)
        return self->copy ? self->copy : self->message.buffer;
    const struct pgs_op *staged = pgs_stage_op(self->work.staging.stage);
    return self->message.receive ? staged->recv.base : staged->send.base;
}

/* For pgs_receive_post in a group of one. */
static pthread_mutex_t alone_lock = PTHREAD_MUTEX_INITIALIZER;

static int post_receive(struct pgs_transfer *self, const struct pgs_stretch *stretch)
{
    pg_group *group = self->work.group;
    const struct pgs_message *message = &self->message;
    struct pgs_receive_arguments arguments = {
        .buffer = host_buffer(self),
        .stretch = *stretch,
        .source = message->peer == PG_ANY_SOURCE ? MPI_ANY_SOURCE : message->peer,
        .tag = message->tag == PG_ANY_TAG ? MPI_ANY_TAG : message->tag,
    };
    return pgs_receive_post(&group->receive_cache, &group->team, &arguments, &self->request,
                            &self->request_kind);
}

static int post(struct pgs_transfer *self)
{
    const struct pgs_team *team = &self->work.group->team;
    struct pgs_stretch stretch;
    int code = pgs_stretch_make(&stretch, 0, self->work.bytes);
    if (code == MPI_SUCCESS) {
        if (team->facts.size == 1)
            pthread_mutex_lock(&alone_lock);
        code = self->message.receive
                   ? post_receive(self, &stretch)
                   : PMPI(Isend)(host_buffer(self), stretch.count, stretch.type, self->message.peer,
                                 self->message.tag, team->comm, &self->request);
        if (team->facts.size == 1)
            pthread_mutex_unlock(&alone_lock);
    }
    pgs_stretch_free(stretch.type);
    return code;
}

static void cancel(pg_work *work)
{
    struct pgs_transfer *self = (struct pgs_transfer *)work;
    if (self->phase != PGS_TRANSFER_POSTED || self->cancelling)
        return;
    self->cancelling = true;
    PMPI(Cancel)(&self->request);
}

static enum pgs_step fail_in_host(struct pgs_transfer *self, int code, const MPI_Status *status)
{
    pg_work *work = &self->work;
    struct pgs_error error;
    pgs_host_ok(code, self->message.receive ? "the host's receive" : "the host's send", &error);
    if (!status || pgs_pg_status_of(&error) != PG_ERR_TRUNCATED)
        return pgs_work_pass_on(work, &error);
    work->envelope.source = status->MPI_SOURCE;
    work->envelope.tag = status->MPI_TAG;
    return pgs_work_fail(work, PG_ERR_TRUNCATED,
                         "the message from rank %d with tag %d is longer than the buffer's %zu "
                         "elements (%s)",
                         status->MPI_SOURCE, status->MPI_TAG, self->message.count, error.text);
}

static enum pgs_step end_cancelled(pg_work *work)
{
    if (pgs_group_condition(work->group) & PGS_GROUP_FAILED)
        return pgs_work_fail_with_group(work);
    return pgs_work_fail(work, PG_ERR_CANCELLED, "%s",
                         work->cancel ? "cancelled" : "cancelled, as the group was destroyed");
}

static enum pgs_step read_envelope(struct pgs_transfer *self, const MPI_Status *status)
{
    int cancelled = 0;
    if (self->cancelling)
        PMPI(Test_cancelled)(status, &cancelled);
    if (cancelled)
        return end_cancelled(&self->work);
    int few_bytes = MPI_UNDEFINED;
    PMPI(Get_count)(status, MPI_BYTE, &few_bytes); /* much the cheaper of the two */
    MPI_Count bytes = few_bytes;
    if (few_bytes == MPI_UNDEFINED)
        PMPI(Get_elements_x)(status, MPI_BYTE, &bytes);
    size_t element = self->message.element;
    self->received = (size_t)bytes;
    self->work.envelope = (pg_envelope){status->MPI_SOURCE, status->MPI_TAG,
                                        .count = (size_t)bytes >> __builtin_ctzl(element)};
    if ((size_t)bytes & (element - 1))
        return pgs_work_fail(&self->work, PG_ERR_MISMATCH,
                             "rank %d sent %lld bytes with tag %d, which is no whole number of "
                             "elements of %zu bytes",
                             status->MPI_SOURCE, (long long)bytes, status->MPI_TAG, element);
    return PGS_STEP_DONE;
}

/* The host cannot take a send back; it may go on reading the buffer. */
static enum pgs_step give_up_send(struct pgs_transfer *self, unsigned condition)
{
    pg_work *work = &self->work;
    PMPI(Request_free)(&self->request);
    if (!self->copy && !work->staging.stage)
        atomic_fetch_or(&work->group->condition, PGS_GROUP_LENT);
    pgs_staging_end(&work->staging, false);
    struct leftover *leftover = self->copy ? malloc(sizeof *leftover) : NULL;
    if (leftover) {
        leftover->copy = self->copy;
        leftover->next = atomic_exchange(&leftovers, leftover);
    }
    self->copy = NULL;
    if (condition & PGS_GROUP_FAILED)
        return pgs_work_fail_with_group(work);
    return pgs_work_fail(work, PG_ERR_PEER, "rank %d destroyed the group without receiving tag %d",
                         self->message.peer, self->message.tag);
}

static enum pgs_step test(struct pgs_transfer *self, unsigned condition)
{
    int done = 0;
    MPI_Status status;
    status.MPI_SOURCE = self->message.peer;
    status.MPI_TAG = self->message.tag;
    int code = PMPI(Test)(&self->request, &done, &status);
    if (code == MPI_SUCCESS && !done) {
        if (self->message.receive && (condition || self->work.cancel))
            cancel(&self->work);
        else if (!self->message.receive && condition & (PGS_GROUP_FAILED | PGS_GROUP_DESERTED))
            return give_up_send(self, condition);
        return PGS_STEP_IDLE;
    }
    pgs_receive_end(&self->work.group->receive_cache, &self->request, self->request_kind);
    if (code != MPI_SUCCESS)
        return fail_in_host(self, code, &status);
    return self->message.receive ? read_envelope(self, &status) : PGS_STEP_DONE;
}

static enum pgs_step start(struct pgs_transfer *self, unsigned condition)
{
    pg_work *work = &self->work;
    if (condition & PGS_GROUP_FAILED || (self->message.receive && (condition || work->cancel)))
        return end_cancelled(work);
    if (work->staging.active) {
        struct pgs_op op = as_op(self);
        struct pgs_error error;
        enum pgs_step step = pgs_staging_prepare(&work->staging, &op, &error);
        if (step != PGS_STEP_DONE)
            return step == PGS_STEP_FAILED ? pgs_work_pass_on(work, &error) : step;
    }
    int code = post(self);
    if (code != MPI_SUCCESS)
        return fail_in_host(self, code, NULL);
    self->phase = PGS_TRANSFER_POSTED;
    work->holds_queue = false;
    return test(self, condition);
}

static enum pgs_step advance(struct pgs_transfer *self)
{
    pg_work *work = &self->work;
    unsigned condition = pgs_group_condition(work->group);
    enum pgs_step step = PGS_STEP_DONE;
    if (self->phase == PGS_TRANSFER_PREPARING)
        step = start(self, condition);
    else if (self->phase == PGS_TRANSFER_POSTED)
        step = test(self, condition);
    if (step != PGS_STEP_DONE || !work->staging.stage || !self->message.receive)
        return step;

    struct pgs_error error;
    self->phase = PGS_TRANSFER_DELIVERING;
    step = pgs_staging_deliver(&work->staging, self->received, &error);
    return step == PGS_STEP_FAILED ? pgs_work_pass_on(work, &error) : step;
}

static enum pgs_step step_transfer(pg_work *work)
{
    struct pgs_transfer *self = (struct pgs_transfer *)work;
    enum pgs_step step = advance(self);
    if (!pgs_step_is_final(step))
        return step;
    if (pgs_reporting && step == PGS_STEP_DONE)
        pgs_report_event(
            &(struct pgs_event){.call = work->call,
                                .path = PGS_PATH_HOST,
                                .detail = "point-to-point",
                                .staged = work->staging.stage,
                                .bytes = self->message.receive ? self->received : work->bytes,
                                .began = work->began,
                                .comm = work->group->team.comm});
    if (work->staging.active)
        pgs_staging_end(&work->staging, true);
    free(self->copy);
    return step;
}

static void describe_wait(pg_work *work, bool claimed, char *text, size_t capacity)
{
    const struct pgs_transfer *self = (const struct pgs_transfer *)work;
    char peer[32] = "any rank";
    char tag[32] = "any tag";
    if (self->message.peer != PG_ANY_SOURCE)
        snprintf(peer, sizeof peer, "rank %d", self->message.peer);
    if (self->message.tag != PG_ANY_TAG)
        snprintf(tag, sizeof tag, "tag %d", self->message.tag);
    if (claimed && self->phase != PGS_TRANSFER_POSTED && work->staging.active)
        snprintf(text, capacity, "the device");
    else
        snprintf(text, capacity, "%s to %s %s", peer, self->message.receive ? "send" : "receive",
                 tag);
}

static const struct pgs_work_kind sending = {PGS_QUEUE_SENDS, step_transfer, describe_wait, NULL};
static const struct pgs_work_kind receiving = {PGS_QUEUE_RECEIVES, step_transfer, describe_wait,
                                               cancel};

/* Without a thread nothing would post the message later, so the device is waited for now. */
static bool begin_staging(struct pgs_transfer *self, struct pgs_error *error)
{
    struct pgs_staging *staging = &self->work.staging;
    const pg_group *group = self->work.group;
    struct pgs_op op = as_op(self);
    bool copied = self->message.from_copy;
    return pgs_staging_begin(staging, group, &op, copied ? PGS_STAGE_ALWAYS : PGS_STAGE_IF_NEEDED,
                             error) &&
           ((group->threaded && !copied) || pgs_staging_prepare_now(staging, &op, error));
}

static bool copy_input(struct pgs_transfer *self, struct pgs_error *error)
{
    if (self->work.staging.stage || self->work.bytes == 0)
        return true;
    self->copy = malloc(self->work.bytes);
    if (!self->copy)
        return pgs_fail(error, PGS_ERR_NO_MEMORY, "out of memory for a copy of the buffer");
    memcpy(self->copy, self->message.buffer, self->work.bytes);
    return true;
}

pg_status pgs_transfer_init(struct pgs_transfer *self, const char *call, pg_group *group,
                            const struct pgs_message *message)
{
    pgs_work_init(&self->work, message->receive ? &receiving : &sending, call, group,
                  message->count * message->element);
    self->message = *message;
    self->phase = PGS_TRANSFER_PREPARING;
    self->request_kind = PGS_REQUEST_PLAIN;
    self->cancelling = false;
    self->copy = NULL;
    struct pgs_error error;
    if ((!pgs_gpu_possible() || begin_staging(self, &error)) &&
        (!message->from_copy || copy_input(self, &error)))
        return PG_OK;
    pgs_staging_end(&self->work.staging, true);
    return pgs_pg_pass_on((struct pgs_caller){call, group}, &error);
}
