/* Prints how many messages cross between hosts in a small alltoall and alltoallv. The kernel counts
 * them, as TCP segments that carry data, so the figure owes nothing to pgshim's own counters. */
#include <dirent.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "tests/support/mpi_suite.h"

#define CALLS 100
#define MOST_RANKS 64

static long segments_sent(void)
{
    long segments = 0;
    DIR *files = opendir("/proc/self/fd");
    ck_assert(files);
    for (struct dirent *file; (file = readdir(files));) {
        struct tcp_info info;
        socklen_t length = sizeof info;
        if (getsockopt((int)strtol(file->d_name, NULL, 10), IPPROTO_TCP, TCP_INFO, &info,
                       &length) == 0)
            segments += (long)info.tcpi_data_segs_out - (long)info.tcpi_total_retrans;
    }
    closedir(files);
    return segments;
}

static void exchange(bool ragged)
{
    int out[MOST_RANKS], in[MOST_RANKS] = {0}, counts[MOST_RANKS], displs[MOST_RANKS];
    ck_assert_int_le(test_size, MOST_RANKS);
    for (int rank = 0; rank < test_size; rank++) {
        out[rank] = test_rank * MOST_RANKS + rank;
        counts[rank] = 1;
        displs[rank] = rank;
    }
    if (ragged)
        MPI_Alltoallv(out, counts, displs, MPI_INT, in, counts, displs, MPI_INT, MPI_COMM_WORLD);
    else
        MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, MPI_COMM_WORLD);
    for (int rank = 0; rank < test_size; rank++)
        ck_assert_int_eq(in[rank], rank * MOST_RANKS + test_rank);
}

START_TEST(count_messages)
{
    /* Past the set-up of the communicator and of the connections. */
    for (int call = 0; call < CALLS; call++)
        exchange(_i);
    long segments = -segments_sent();
    for (int call = 0; call < CALLS; call++)
        exchange(_i);
    segments += segments_sent();
    MPI_Allreduce(MPI_IN_PLACE, &segments, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    if (test_rank == 0)
        printf("%s: %ld messages in %d calls\n", _i ? "alltoallv" : "alltoall", segments, CALLS);
}
END_TEST

static Suite *make_suite(void)
{
    Suite *suite = suite_create("traffic");
    tcase_add_loop_test(test_case(suite, "traffic"), count_messages, 0, 2);
    return suite;
}

int main(void)
{
    return test_mpi_main(make_suite, MPI_THREAD_SINGLE);
}
