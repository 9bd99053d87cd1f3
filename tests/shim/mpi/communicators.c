/* Many communicators: at once, one after another, and on several threads. */
#include <dirent.h>
#include <limits.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/shim/mpi/door.h"

struct usage {
    long descriptors, mappings, shared_bytes, heap_bytes;
};

static struct usage usage_now(void)
{
    struct mallinfo2 heap = mallinfo2();
    struct usage usage = {.heap_bytes = (long)(heap.uordblks + heap.hblkhd)};
    DIR *descriptors = opendir("/proc/self/fd");
    FILE *maps = fopen("/proc/self/maps", "r");
    ck_assert(descriptors && maps);
    while (readdir(descriptors))
        usage.descriptors++;
    for (char line[1024]; fgets(line, sizeof line, maps);) {
        unsigned long start, end;
        if (strstr(line, "memfd:pgshim") && sscanf(line, "%lx-%lx", &start, &end) == 2) {
            usage.mappings++;
            usage.shared_bytes += (long)(end - start);
        }
    }
    closedir(descriptors);
    (void)fclose(maps);
    return usage;
}

static MPI_Comm new_used_comm(void)
{
    MPI_Comm comm;
    int count = 1;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, comm);
    ck_assert_int_eq(count, test_size);
    return comm;
}

static void cycle(int times)
{
    for (int i = 0; i < times; i++) {
        MPI_Comm comm = new_used_comm();
        MPI_Comm_free(&comm);
    }
}

START_TEST(memory_and_descriptors_stay_flat)
{
    enum {
        LIVE = 1500
    };
    /* Case 0 runs under the default warm-up. In case 1 each communicator gets set up, which is
     * slow. */
    const int cycles = _i == 0 ? 10000 : 300;
    const char *path = _i == 0 ? "host" : "shm";
    static MPI_Comm live[LIVE];
    cycle(1);
    struct usage first = usage_now();
    for (int i = 0; i < LIVE; i++)
        live[i] = new_used_comm();
    struct usage crowded = usage_now();
    ck_assert_int_eq(crowded.mappings > first.mappings, _i == 1);
    ck_assert_int_le(crowded.descriptors, first.descriptors + 4);
    ck_assert_int_le(crowded.mappings, first.mappings + LIVE);

    for (int i = 0; i < LIVE; i++)
        MPI_Comm_free(&live[i]);
    cycle(20);
    /* A leak shows in every round, but the host may enlarge a pool of its own in one. */
    long growth = LONG_MAX;
    for (int round = 0; round < 3 && growth >= 8 * cycles; round++) {
        struct usage before = usage_now();
        uint64_t calls = test_count("MPI_Allreduce", path, NULL);
        cycle(cycles);
        struct usage after = usage_now();
        ck_assert_uint_eq(test_count("MPI_Allreduce", path, NULL), calls + cycles);
        ck_assert_int_le(after.descriptors, before.descriptors);
        ck_assert_int_le(after.shared_bytes, before.shared_bytes);
        growth = after.heap_bytes - before.heap_bytes;
        PMPI_Allreduce(MPI_IN_PLACE, &growth, 1, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
    }
    ck_assert_int_lt(growth, 8 * cycles);
}
END_TEST

/* Returns whether any of the barriers ran in shared memory. */
static bool set_up_within(int barriers)
{
    uint64_t before = test_count("MPI_Barrier", "shm", NULL);
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (int i = 0; i < barriers; i++)
        MPI_Barrier(comm);
    MPI_Comm_free(&comm);
    return test_count("MPI_Barrier", "shm", NULL) > before;
}

/* Runs with PGSHIM_WARMUP=2. */
START_TEST(set_ups_that_never_pay_lengthen_the_warm_up)
{
    int tries = 0;
    while (set_up_within(3))
        ck_assert_int_lt(++tries, 200);
    ck_assert_int_ge(tries, 3);
    ck_assert(set_up_within(100));
}
END_TEST

static bool is_set_up_when_made(void)
{
    MPI_Comm comm;
    long before = usage_now().mappings;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    bool set_up = usage_now().mappings > before;
    MPI_Comm_free(&comm);
    return set_up;
}

START_TEST(unused_communicators_stop_being_set_up)
{
    int made = 0;
    cycle(1);
    while (is_set_up_when_made())
        ck_assert_int_le(++made, 64);
    ck_assert_int_eq(made, 64);
    ASSERT_PATH("MPI_Allreduce", "shm", NULL, cycle(1));
    ck_assert(is_set_up_when_made());
}
END_TEST

static void add_ints(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++)
        ((int *)inout)[i] += ((const int *)in)[i];
}

/* The op makes it one of the host's requests. */
static MPI_Request start_counting_ranks(MPI_Comm comm, int *count)
{
    MPI_Op op;
    MPI_Request request;
    *count = 1;
    MPI_Op_create(add_ints, true, &op);
    MPI_Iallreduce(MPI_IN_PLACE, count, 1, MPI_INT, op, comm, &request);
    MPI_Op_free(&op);
    return request;
}

static void meet_or_poll(bool polls)
{
    if (!polls) {
        ASSERT_PATH("MPI_Barrier", "shm", NULL, MPI_Barrier(MPI_COMM_WORLD));
        return;
    }
    MPI_Request request;
    MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request);
    MPI_Send(NULL, 0, MPI_INT, (test_rank + 1) % test_size, 0, MPI_COMM_WORLD);
    for (int done = 0; !done;)
        ASSERT_PATH("MPI_Test", "shm", NULL, MPI_Test(&request, &done, MPI_STATUS_IGNORE));
}

/* Open MPI would mix the two requests up if the first were still under way. */
START_TEST(other_calls_end_a_pending_idup)
{
    for (int round = 0; round < 100; round++) {
        MPI_Comm copy;
        MPI_Request copying;
        int count;
        MPI_Comm_idup(MPI_COMM_WORLD, &copy, &copying);
        for (int call = 0; call < 20 * test_size; call++)
            meet_or_poll(_i);
        MPI_Request counting = start_counting_ranks(MPI_COMM_WORLD, &count);
        MPI_Wait(&counting, MPI_STATUS_IGNORE);
        ck_assert_int_eq(count, test_size);
        MPI_Wait(&copying, MPI_STATUS_IGNORE);
        MPI_Comm_free(&copy);
    }
}
END_TEST

static int meet_when_deleted(MPI_Comm comm, int key, void *other, void *met)
{
    (void)key;
    ASSERT_PATH("MPI_Barrier", "host", "communicator being freed",
                MPI_Barrier(other ? *(MPI_Comm *)other : comm));
    *(bool *)met = true;
    return MPI_SUCCESS;
}

/* The program's attribute is newer than pgshim's, older, or the only one. */
enum {
    NEWER,
    OLDER,
    ALONE,
    AGES
};

static MPI_Comm comm_with_attribute(int age, int key, void *value)
{
    MPI_Comm comm;
    if (age == NEWER)
        comm = new_used_comm();
    else
        PMPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_attr(comm, key, value);
    if (age == OLDER)
        MPI_Barrier(comm);
    return comm;
}

/* Its handle goes to one of these, which have another size. */
static void check_the_next_communicators(void)
{
    struct call calls[2];
    for (int i = 0; i < 2; i++) {
        calls[i] = call_of(PGS_ALLGATHER, MPI_COMM_NULL, 9);
        MPI_Comm_split(MPI_COMM_WORLD, test_rank % 2, -test_rank, &calls[i].comm);
        call_check(&calls[i]);
    }
    for (int i = 0; i < 2; i++)
        MPI_Comm_free(&calls[i].comm);
}

static int free_when_deleted(MPI_Comm comm, int key, void *inner, void *state)
{
    (void)comm, (void)key, (void)state;
    return MPI_Comm_free(inner);
}

START_TEST(the_callback_of_an_inner_free_may_use_the_outer_communicator)
{
    bool met = false;
    int outer_key, inner_key;
    MPI_Comm inner, outer, kept;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_when_deleted, &outer_key, NULL);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, meet_when_deleted, &inner_key, &met);
    inner = comm_with_attribute(NEWER, inner_key, &kept);
    kept = outer = comm_with_attribute(_i, outer_key, &inner);
    MPI_Comm_free(&outer);
    ck_assert(met);
    check_the_next_communicators();
    MPI_Comm_free_keyval(&outer_key);
    MPI_Comm_free_keyval(&inner_key);
}
END_TEST

static int meet_unless_original(MPI_Comm comm, int key, void *original, void *state)
{
    (void)key, (void)state;
    return comm == *(MPI_Comm *)original ? MPI_SUCCESS : MPI_Barrier(comm);
}

/* The host copies the communicator for a file, with the program's attributes, and frees the copy.
 */
START_TEST(a_callback_on_a_hidden_copy_leaves_no_team_behind)
{
    const int mode = MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_DELETE_ON_CLOSE;
    int key;
    char path[64];
    snprintf(path, sizeof path, P_tmpdir "/pgshim-test-%d", (int)getpid());
    MPI_Bcast(path, sizeof path, MPI_CHAR, 0, MPI_COMM_WORLD);
    MPI_File file;
    MPI_Comm comm = new_used_comm(), original = comm;
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, meet_unless_original, &key, NULL);
    MPI_Comm_set_attr(comm, key, &original);
    ck_assert_int_eq(MPI_File_open(comm, path, mode, MPI_INFO_NULL, &file), MPI_SUCCESS);
    MPI_File_close(&file);
    check_the_next_communicators();
    MPI_Comm_free(&comm);
    MPI_Comm_free_keyval(&key);
}
END_TEST

#ifdef MPICH
/* On rank 0 a request puts the callback off until MPI_Comm_free has returned. */
START_TEST(a_late_delete_callback_meets_the_prompt_ones)
{
    bool met = false;
    int key, count;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, meet_when_deleted, &key, &met);
    MPI_Comm comm = comm_with_attribute(_i, key, NULL);
    MPI_Request counting = start_counting_ranks(comm, &count);
    if (test_rank > 0)
        MPI_Wait(&counting, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
    MPI_Wait(&counting, MPI_STATUS_IGNORE);
    ck_assert(met);
    check_the_next_communicators();
    MPI_Comm_free_keyval(&key);
}
END_TEST
#endif

START_TEST(a_communicator_takes_at_most_a_mebibyte_per_rank)
{
    long before = usage_now().shared_bytes;
    MPI_Comm comm = new_used_comm();
    struct call call = call_of(PGS_ALLTOALL, comm, 100000);
    call_check(&call);
    long taken = usage_now().shared_bytes - before;
    ck_assert(taken > 0 && taken <= test_size * (1L << 20));
    MPI_Comm_free(&comm);
}
END_TEST

/* The host gives a freed handle to the next communicator, here one of another size. */
START_TEST(a_reused_handle_starts_afresh)
{
    for (int parts = 1; parts <= 2 * test_size; parts++) {
        struct call call = call_of(PGS_ALLGATHER, MPI_COMM_NULL, 9);
        MPI_Comm_split(MPI_COMM_WORLD, test_rank % (1 + parts % 3), -test_rank, &call.comm);
        call_check(&call);
        MPI_Comm_free(&call.comm);
    }
}
END_TEST

/* Rank 0 frees a communicator whose broadcast the others have not even begun to receive. */
START_TEST(freeing_does_not_synchronize)
{
    struct call call = call_of(PGS_BCAST, new_used_comm(), 2);
    int token = 0;
    if (test_rank > 0)
        MPI_Recv(&token, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    call_check(&call);
    MPI_Comm_free(&call.comm);
    for (int rank = 1; test_rank == 0 && rank < test_size; rank++)
        MPI_Send(&token, 1, MPI_INT, rank, 0, MPI_COMM_WORLD);
}
END_TEST

static void *use_own_communicators(void *parent)
{
    for (int round = 0; round < 4; round++) {
        MPI_Comm comm;
        MPI_Comm_dup(*(MPI_Comm *)parent, &comm);
        for (int i = 0; i < 3 * PGS_COLLS; i++) {
            struct call call = call_of(i % PGS_COLLS, comm, i % 3 ? 6 * (i % 9) : 30000);
            call.send_shape = (i + test_rank) % SHAPES;
            call.root = i % test_size;
            if (round % 2)
                call.send_memory = call.recv_memory = &mpi_memory;
            call_check(&call);
        }
        MPI_Comm_free(&comm);
    }
    return NULL;
}

START_TEST(threads_set_up_and_use_communicators_at_once)
{
    enum {
        THREADS = 4
    };
    pthread_t threads[THREADS];
    MPI_Comm parents[THREADS];
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &parents[i]);
    for (int i = 0; i < THREADS; i++) {
        MPI_Comm *parent = &parents[(i + test_rank) % THREADS];
        ck_assert_int_eq(pthread_create(&threads[i], NULL, use_own_communicators, parent), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_free(&parents[i]);
}
END_TEST

static void *free_type_then_release_root(void *type)
{
    usleep(200 * 1000); /* for the broadcast to begin, of which MPI gives no sign */
    MPI_Type_free(type);
    MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    return NULL;
}

START_TEST(a_running_call_holds_its_datatype)
{
    enum {
        COUNT = 1000
    };
    static int values[2 * COUNT];
    MPI_Datatype type;
    pthread_t thread;
    MPI_Type_vector(COUNT, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);
    for (int i = 0; i < 2 * COUNT; i++)
        values[i] = test_rank == 0 ? i : -1;
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Datatype used = type;
    if (test_rank == 0)
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (test_rank == 1)
        ck_assert_int_eq(pthread_create(&thread, NULL, free_type_then_release_root, &type), 0);
    ASSERT_PATH("MPI_Bcast", "shm", NULL, MPI_Bcast(values, 1, used, 0, MPI_COMM_WORLD));
    if (test_rank == 1)
        pthread_join(thread, NULL);
    else
        MPI_Type_free(&type);
    for (int i = 0; i < 2 * COUNT; i++)
        ck_assert_int_eq(values[i], i % 2 && test_rank ? -1 : i);
}
END_TEST

void add_communicator_cases(Suite *suite)
{
    tcase_add_loop_test(test_case(suite, "flat"), memory_and_descriptors_stay_flat, 0, 1);
    tcase_add_loop_test(test_case(suite, "flat-warm"), memory_and_descriptors_stay_flat, 1, 2);
    tcase_add_test(test_case(suite, "back-off"), set_ups_that_never_pay_lengthen_the_warm_up);
    TCase *lifetime = test_case(suite, "lifetime");
    tcase_add_test(lifetime, a_communicator_takes_at_most_a_mebibyte_per_rank);
    tcase_add_test(lifetime, unused_communicators_stop_being_set_up);
    tcase_add_test(lifetime, a_reused_handle_starts_afresh);
    tcase_add_test(lifetime, freeing_does_not_synchronize);
    tcase_add_loop_test(lifetime, other_calls_end_a_pending_idup, 0, 2);
    tcase_add_loop_test(lifetime, the_callback_of_an_inner_free_may_use_the_outer_communicator, 0,
                        AGES);
    tcase_add_test(lifetime, a_callback_on_a_hidden_copy_leaves_no_team_behind);
#ifdef MPICH
    tcase_add_loop_test(lifetime, a_late_delete_callback_meets_the_prompt_ones, 0, AGES);
#endif
    TCase *threads = test_case(suite, "threads");
    tcase_add_test(threads, threads_set_up_and_use_communicators_at_once);
    tcase_add_test(threads, a_running_call_holds_its_datatype);
}
