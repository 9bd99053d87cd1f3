/* The steps of a program that was built against stub.h: init, calls and end. */
#include <dlfcn.h>
#include <string.h>

#include "tests/shim/loader/step.h"
#include "tests/shim/loader/stub.h"

#define W WORD

static bool calls_arrive(void)
{
    return MPI_Sendrecv(W(1), W(2), W(3), W(4), W(5), W(6), W(7), W(8), W(9), W(10), W(11),
                        W(12)) == ANSWER &&
           MPI_Comm_rank(W(1), W(2)) == ANSWER && MPI_Test(W(1), W(2), W(3)) == ANSWER &&
           MPI_Allreduce(W(1), W(2), W(3), W(4), W(5), W(6)) == ANSWER &&
           mpi_init_f08_(W(1), W(2)) == ANSWER && mpi_barrier_f08_(W(1), W(2), W(3)) == ANSWER &&
           mpi_allreduce_(W(1), W(2), W(3), W(4), W(5), W(6), W(7), W(8), W(9)) == ANSWER;
}

bool step(const char *word, void *handle)
{
    if (strcmp(word, "init") == 0) {
        __typeof__(&MPI_Init) init = handle ? dlsym(handle, "MPI_Init") : MPI_Init;
        return init(NULL, NULL) == 0;
    }
    if (strcmp(word, "end") == 0)
        return MPI_Finalize() == 0;
    return strcmp(word, "calls") == 0 && calls_arrive();
}
