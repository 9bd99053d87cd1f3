#include "tests/algos/messages/path.h"

/* clang-format off */
static const char *const calls[] = {
    "MPI_Send", "MPI_Ssend", "MPI_Bsend", "MPI_Rsend", "MPI_Recv",
    "MPI_Isend", "MPI_Issend", "MPI_Ibsend", "MPI_Irsend", "MPI_Irecv",
    "MPI_Sendrecv", "MPI_Sendrecv_replace", "MPI_Isendrecv", "MPI_Isendrecv_replace",
    "MPI_Probe", "MPI_Iprobe", "MPI_Mprobe", "MPI_Improbe", "MPI_Mrecv", "MPI_Imrecv",
    "MPI_Start", "MPI_Startall",
};
/* clang-format on */

struct tally tally_now(void)
{
    const char *path = test_message_path();
    struct tally tally = {0};
    for (size_t i = 0; path && i < PGS_COUNT_OF(calls); i++) {
        uint64_t on_path = test_count(calls[i], path, NULL);
        tally.on_path += on_path;
        tally.elsewhere += test_count(calls[i], NULL, NULL) - on_path;
    }
    return tally;
}

void assert_some_on_path(struct tally before)
{
    ck_assert_msg(!test_message_path() || tally_now().on_path > before.on_path,
                  "no message took the path %s", test_message_path());
}

void assert_none_elsewhere(struct tally before)
{
    uint64_t strays = tally_now().elsewhere - before.elsewhere;
    ck_assert_msg(strays == 0, "%llu calls for messages did not take the path %s",
                  (unsigned long long)strays, test_message_path());
}
