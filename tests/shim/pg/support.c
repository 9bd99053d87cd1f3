#include "tests/shim/pg/support.h"

#include <stdlib.h>
#include <unistd.h>

bool threaded;
pg_group *group;
int rank, size;

static pg_group *subgroup;

void expect_status(const char *file, int line, const char *call, pg_status status,
                   pg_status expected, const char *words)
{
    if (status != expected)
        test_fail(file, line, "%s gave %s, not %s; last error: %s", call, pg_status_name(status),
                  pg_status_name(expected), pg_last_error());
    if (status != PG_OK && !strstr(pg_last_error(), words))
        test_fail(file, line, "the text of %s lacks \"%s\": %s", call, words, pg_last_error());
}

static void run_on(pg_group *chosen, void (*test)(void))
{
    group = chosen;
    if (!group)
        return;
    rank = pg_rank(group);
    size = pg_size(group);
    test();
}

/* The last `count` ranks of the world, backwards; NULL on the others. */
static pg_group *make_backwards(int count, const char *name)
{
    int *ranks = test_alloc((size_t)count * sizeof *ranks);
    for (int i = 0; i < count; i++)
        ranks[i] = test_size - 1 - i;
    pg_group_options options = PG_GROUP_OPTIONS_INIT;
    options.name = name;
    pg_group *made = NULL;
    if (test_rank >= test_size - count)
        OK(pg_group_create(pg_world(), ranks, count, &options, &made));
    free(ranks);
    return made;
}

void on_both_groups(void (*test)(void))
{
    run_on(pg_world(), test);
    meet();
    run_on(subgroup, test);
    meet();
}

void on_fresh_group(void (*test)(void))
{
    run_on(make_backwards(test_size, "fresh"), test);
    if (group) {
        OK(pg_group_set_timeout(group, PG_FOREVER));
        OK(pg_group_destroy(group));
    }
    meet();
}

const char *expected_path(bool asynchronous)
{
    if (asynchronous && !threaded)
        return "host";
    /* Which path a group takes on several nodes depends on where its members are. */
    return test_expected_path(false);
}

void finish(pg_work *work)
{
    if (work)
        OK(pg_work_wait(work));
    pg_work_free(work);
}

void meet(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

void sleep_for(double seconds)
{
    usleep((useconds_t)(seconds * 1e6));
}

static bool is_one_node(void)
{
    MPI_Comm node;
    int ranks = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &ranks);
    MPI_Comm_free(&node);
    return ranks == test_size;
}

int run_pg_suite(Suite *(*make)(void))
{
    bool own_mpi = test_option("own-mpi") != NULL;
    const char *setting = getenv("PGSHIM_PROGRESS_THREAD");
    threaded = !own_mpi && !(setting && strcmp(setting, "off") == 0);
    if (own_mpi)
        MPI_Init(NULL, NULL);
    OK(pg_init());
    test_mpi_join();
    ck_assert(pg_group_has_progress_thread(pg_world()) == threaded);
    ck_assert(pg_group_shares_memory(pg_world()) == (is_one_node() && !getenv("PGSHIM_DISABLE")));
    subgroup = make_backwards(test_size >= 3 ? test_size - 1 : test_size, "sub");
    int status = test_run(make());
    OK(pg_finalize());
    if (own_mpi)
        MPI_Finalize();
    return status;
}
