/* The order in which a team's requests run, with an algorithm that only notes its steps. */
#include "core/engine/queue.h"

#include <stdlib.h>

#include "core/engine/wait.h"
#include "tests/support/suite.h"

static struct pgs_team team;
static int started, running;
static size_t steps;
static int may_finish; /* the number of the last request that may */

struct PGS_MAY_ALIAS numbered {
    int number;
};

static enum pgs_step step(struct pgs_task *task)
{
    steps++;
    if (PGS_STATE(task, struct numbered)->number > may_finish)
        return PGS_STEP_IDLE;
    running--;
    return PGS_STEP_DONE;
}

static enum pgs_step start(struct pgs_task *task)
{
    ck_assert_int_eq(PGS_STATE(task, struct numbered)->number, ++started);
    ck_assert_int_eq(++running, 1);
    return step(task);
}

static const struct pgs_algorithm noting = {"noting", PGS_PATH_HOST, .start = start, .step = step};

static void reset(void)
{
    pgs_team_init(&team, 0, 0, 2);
    steps = started = may_finish = 0;
}

static void describe(struct pgs_request *request)
{
    pgs_request_init(request, &team, PGS_COLLECTIVE, NULL);
    request->op = (struct pgs_op){.coll = PGS_BARRIER};
}

static struct pgs_request *numbered(struct pgs_request *request, int number)
{
    pgs_task_assign(&request->task, &noting);
    PGS_STATE(&request->task, struct numbered)->number = number;
    return request;
}

static struct pgs_request *submit(int number)
{
    struct pgs_request described = {0};
    describe(&described);
    struct pgs_request *request = pgs_request_new(sizeof *request, &described);
    ck_assert(request);
    pgs_request_submit(numbered(request, number));
    return request;
}

/* A sweep that visited the requests in line would make a long queue quadratic. */
START_TEST(requests_in_line_are_not_even_listed)
{
    enum {
        COUNT = 5000
    };
    static struct pgs_request *requests[COUNT];
    reset();
    for (int i = 0; i < COUNT; i++)
        requests[i] = submit(i + 1);
    for (int done = 0; done < COUNT - 2; done++) {
        ck_assert(requests[done]->next == requests[done + 1] && !requests[done + 1]->next);
        ck_assert_int_eq(requests[done + 2]->state, PGS_REQUEST_QUEUED);
        may_finish++;
        ck_assert(pgs_requests_advance(0) && pgs_request_is_done(requests[done]));
    }
    may_finish = COUNT;
    ck_assert_uint_eq(pgs_requests_wait_all(requests, COUNT, PGS_FOREVER), COUNT);
    ck_assert_uint_le(steps, 2 * COUNT);
    for (int i = 0; i < COUNT; i++)
        pgs_request_release(requests[i]);
    ck_assert(!pgs_requests_pending() && team.references == 1);
}
END_TEST

START_TEST(a_blocking_request_takes_its_turn)
{
    struct pgs_request blocking;
    reset();
    struct pgs_request *earlier = submit(1);
    describe(&blocking);
    ck_assert(!pgs_request_run(numbered(&blocking, 2), 0));
    struct pgs_request *later = submit(3);
    ck_assert_int_eq(started, 1);

    may_finish = 3;
    ck_assert(pgs_request_resume(&blocking, PGS_FOREVER) && pgs_request_is_done(earlier));
    ck_assert_uint_eq(pgs_requests_wait_all(&later, 1, PGS_FOREVER), 1);
    ck_assert_int_eq(started, 3);
    pgs_request_release(earlier);
    pgs_request_release(later);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("queue");
    TCase *order = test_case(suite, "order");
    tcase_add_test(order, requests_in_line_are_not_even_listed);
    tcase_add_test(order, a_blocking_request_takes_its_turn);
    return test_run(suite);
}
