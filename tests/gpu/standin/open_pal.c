/* Makes any MPI look like conda-forge's Open MPI 4.1. Its query returns the constant
 * OPAL_CUDA_SUPPORT (ompi/mpiext/cuda/c/mpiext_cuda.c), but the package switches the support off
 * (recipe/post-link-cuda.sh in its feedstock), and the MPI then crashes on device memory. */
#include <stdbool.h>

extern bool opal_cuda_support;
int MPIX_Query_cuda_support(void);

bool opal_cuda_support = false;

int MPIX_Query_cuda_support(void)
{
    return 1;
}
