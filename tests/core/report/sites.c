/* Calls whose sites sites.sh knows by their comments. It compiles this as C and as C++. */
#include <mpi.h>

#ifdef __cplusplus
namespace solver
{
#endif

static __attribute__((noinline)) int residual(int times)
{
    int value = 0;
    for (int i = 0; i < times; i++)
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); /* residual */
    return value;
}

#ifdef __cplusplus
}
using solver::residual;
#endif

int main(int argc, char **argv)
{
    int value = 0;
    MPI_Init(&argc, &argv);
    residual(49 + argc);
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD); /* once */
    return MPI_Finalize();
}
