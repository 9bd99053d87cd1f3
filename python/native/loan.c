/* Keeps an operation's buffers and group alive until it ends, whatever the caller drops. */
#include "python/native/native.h"

#include <sys/eventfd.h>

/* Loans whose work has called back. Any thread pushes (release), without the GIL; a thread that
 * has the GIL takes the whole list (acquire) and lets go of the objects. */
static struct loan *_Atomic returned;

struct loan *loan_new(struct group *group)
{
    loans_collect();
    struct loan *loan = PyMem_Calloc(1, sizeof *loan);
    if (!loan) {
        PyErr_NoMemory();
        return NULL;
    }
    loan->holders = 1;
    loan->bell = -1;
    loan->group = (struct group *)Py_NewRef((PyObject *)group);
    return loan;
}

static void let_go(struct loan *loan)
{
    view_close(&loan->in);
    view_close(&loan->out);
    PyMem_Free(loan);
}

void loan_end(struct loan *loan)
{
    if (--loan->holders > 0)
        return;
    struct group *group = loan->group;
    if (loan->started && group_has_failed(group)) {
        loan->next = group->stranded;
        group->stranded = loan;
    } else {
        let_go(loan);
    }
    Py_DECREF((PyObject *)group);
}

void loans_write_off(struct group *group)
{
    while (group->stranded) {
        struct loan *loan = group->stranded;
        group->stranded = loan->next;
        let_go(loan);
    }
}

static void give_back(pg_work *work, pg_status status, void *context)
{
    (void)work, (void)status;
    struct loan *loan = context;
    loan->ended = true;
    const int bell = loan->bell; /* on the list, the loan may be freed at any time */
    loan->next = atomic_load_explicit(&returned, memory_order_relaxed);
    while (!atomic_compare_exchange_weak_explicit(&returned, &loan->next, loan,
                                                  memory_order_release, memory_order_relaxed))
        continue;
    if (bell >= 0)
        eventfd_write(bell, 1);
}

static void follow(struct loan *loan, pg_work *work)
{
    if (loan->followed)
        return;
    loan->followed = true;
    loan->holders++;
    /* Should this fail, the loan never ends: a leak, but no dangling buffer. */
    (void)pg_work_set_callback(work, give_back, loan);
}

void loan_ring_at_end(struct loan *loan, pg_work *work, int descriptor)
{
    loan->bell = descriptor;
    follow(loan, work);
}

void loan_detach(struct loan *loan, pg_work *work)
{
    follow(loan, work);
    pg_work_free(work);
    loan_end(loan);
    loans_collect();
}

void loans_collect(void)
{
    if (!atomic_load_explicit(&returned, memory_order_relaxed))
        return;
    struct loan *loan = atomic_exchange_explicit(&returned, NULL, memory_order_acquire);
    while (loan) {
        struct loan *next = loan->next;
        loan_end(loan);
        loan = next;
    }
}
