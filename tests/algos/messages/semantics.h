/* The cases of the program `semantics`, and what they share. It needs an even number of ranks.
 *
 *   --threads   asks for MPI_THREAD_MULTIPLE, and adds the cases that need it
 *   --floods    adds the cases that move much data to a receiver that takes none
 *   --on-host   the host carries the messages: leaves out what it lacks or gets wrong
 *
 * After each test, the report must show that all of its messages took the expected path. */
#ifndef PGS_TESTS_ALGOS_MESSAGES_SEMANTICS_H
#define PGS_TESTS_ALGOS_MESSAGES_SEMANTICS_H

#include "tests/algos/messages/complete.h"
#include "tests/algos/messages/forms.h"
#include "tests/algos/messages/outside.h"
#include "tests/algos/messages/path.h"

void add_buffering_cases(Suite *suite);
void add_cancel_cases(Suite *suite);
void add_communicator_cases(Suite *suite);
void add_completion_cases(Suite *suite);
void add_datatype_cases(Suite *suite);
void add_edge_cases(Suite *suite);
void add_exchange_cases(Suite *suite);
void add_fan_cases(Suite *suite);
void add_flood_cases(Suite *suite);
void add_handle_cases(Suite *suite);
void add_invalid_cases(Suite *suite);
void add_lifetime_cases(Suite *suite);
void add_matching_cases(Suite *suite);
void add_mode_cases(Suite *suite);
void add_probe_cases(Suite *suite);
void add_progress_cases(Suite *suite);
void add_thread_cases(Suite *suite);
void add_truncation_cases(Suite *suite);

/* A case whose tests each get a new `pair`, and have their path checked. */
TCase *message_case(Suite *suite, const char *name);

/* Two ranks, in the reverse of their order in MPI_COMM_WORLD. `sender` holds on its rank 0. */
extern MPI_Comm pair;
extern int me, peer, world_peer;
extern bool sender;

/* Lets some of this test's messages take another path. */
void allow_other_paths(void);

/* A copy of `pair` whose messages stay with the host. */
MPI_Comm host_pair(void);

enum hosts {
    MPICH_HOST = 1,
    OPEN_MPI_HOST = 2,
    EVERY_HOST = 3
};

/* Whether one of those hosts carries the messages. If so, prints why something is left out. */
bool host_fails(enum hosts hosts, const char *why);

/* Sizes on both sides of each boundary between protocols; and one size for each protocol. */
#define EDGE_SIZES 14
#define SIZES 4
extern const int edge_sizes[EDGE_SIZES], sizes[SIZES];
#define LARGE 700001

/* A plain blocking message to or from the peer, whose tag is also its seed. */
void send_tagged(int bytes, int tag, MPI_Comm comm);
void recv_tagged(int bytes, int tag, MPI_Comm comm);

/* The same, nonblocking. Finishing a receive checks it. */
struct transfer {
    struct payload payload;
    MPI_Request request;
    int tag;
    bool is_send;
};

struct transfer isend_tagged(enum mode mode, int bytes, int tag, MPI_Comm comm);
struct transfer irecv_tagged(int bytes, int tag, MPI_Comm comm);
void transfer_finish(struct transfer *transfer);

/* Tests the request a few times. */
void assert_pending(MPI_Request *request);

/* Collective over the two: once all that the peer sent has arrived, no message is left. */
void assert_nothing_left(MPI_Comm comm);

/* Gives a communicator a handler that counts errors and returns. The test's end undoes it. */
void record_errors(MPI_Comm comm);

struct recorded {
    int calls, class;
    MPI_Comm comm;
};

/* What the handler has seen since the last time. */
struct recorded take_recorded(void);

int class_of(int code);

#endif
