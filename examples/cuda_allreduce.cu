// Hands device pointers straight to MPI. On an MPI that is not CUDA-aware it needs pgshim:
//
//     mpiexec -n 2 pgshim-run ./cuda_allreduce
#include <cstdio>
#include <vector>

#include <cuda_runtime.h>
#include <mpi.h>

static void check(cudaError_t error)
{
    if (error != cudaSuccess) {
        std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static __global__ void fill(float *values, int count, int rank)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        values[i] = rank + i % 7;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank, size, devices;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    check(cudaGetDeviceCount(&devices));
    check(cudaSetDevice(rank % devices));

    const int count = 1 << 22;
    float *values;
    check(cudaMalloc(&values, count * sizeof(float)));
    fill<<<count / 256, 256>>>(values, count, rank);
    check(cudaGetLastError());
    check(cudaDeviceSynchronize()); // MPI knows no streams: the data must be ready

    MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);

    std::vector<float> sums(count);
    check(cudaMemcpy(sums.data(), values, count * sizeof(float), cudaMemcpyDeviceToHost));
    int wrong = 0;
    for (int i = 0; i < count; i++)
        wrong += sums[i] != size * (size - 1) / 2 + size * (i % 7);
    std::printf("rank %d: %d of %d sums are wrong\n", rank, wrong, count);

    check(cudaFree(values));
    MPI_Finalize();
    return wrong != 0;
}
