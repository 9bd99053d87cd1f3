#include "core/engine/parts.h"

struct pgs_request *_Atomic pgs_due_wholes;

struct pgs_task *pgs_part_new(struct pgs_request *whole, enum pgs_request_kind kind,
                              const struct pgs_buffer *buffer, int peer)
{
    struct pgs_request *part = pgs_request_take_locked(&whole->parts);
    if (PGS_UNLIKELY(!part)) {
        pgs_fail(&whole->task.error, PGS_ERR_NO_MEMORY, "there is no memory for its messages");
        return NULL;
    }
    pgs_request_init(part, whole->task.team, kind, NULL);
    pgs_request_describe_message(part, kind, buffer, peer, whole->tag);
    part->whole = whole;
    part->task.is_part = true;
    part->task.envelope = (struct pgs_envelope){peer, whole->tag, 0};
    return &part->task;
}

void pgs_part_finish(struct pgs_request *part)
{
    struct pgs_request *whole = part->whole;
    whole->task.envelope.bytes += part->task.envelope.bytes;
    if (PGS_UNLIKELY(part->task.error.code) && !whole->task.error.code)
        whole->task.error = part->task.error;
    pgs_request_put_back(part);
    if (whole->parts > 0)
        return;
    whole->next = atomic_load_explicit(&pgs_due_wholes, memory_order_relaxed);
    atomic_store_explicit(&pgs_due_wholes, whole, memory_order_relaxed);
}

struct pgs_request *pgs_next_due_whole(void)
{
    struct pgs_request *whole = atomic_load_explicit(&pgs_due_wholes, memory_order_relaxed);
    if (whole)
        atomic_store_explicit(&pgs_due_wholes, whole->next, memory_order_relaxed);
    return whole;
}
