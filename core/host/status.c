#include "core/host/status.h"

bool pgs_host_reads_statuses(void)
{
    const size_t bytes = ((size_t)5 << 32) + 0x87654321;
    bool reads = true;
    for (int cancelled = 0; cancelled <= 1; cancelled++) {
        MPI_Status status = {0};
        MPI_Count count = 0;
        int found_cancelled = 0;
        pgs_status_set(&status, (struct pgs_envelope){.bytes = bytes}, cancelled);
        PMPI(Get_elements_x)(&status, MPI_BYTE, &count);
        PMPI(Test_cancelled)(&status, &found_cancelled);
        reads &= (size_t)count == bytes && !found_cancelled == !cancelled;
    }
    return reads;
}
