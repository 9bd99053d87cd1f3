#!/bin/bash
# The report's figures: lateness, traffic, sizes, and the calls that stay with the host.
# shellcheck source=tests/core/report/lib.sh
. "$TEST_SRCDIR/tests/core/report/lib.sh"

# A late rank is blamed for all its lateness, in waits of 20 us as in waits of 50 ms.
for polite in off on; do
    for delay in 20 500 50000; do
        succeeds scene 2 PGSHIM_POLITE=$polite -- late allreduce $delay $((200000 / delay))
        expect late MPI_Allreduce shm 0.2
    done
done
while read -r way call ranks; do
    succeeds scene "$ranks" -- late "$way" 500 400
    expect late "$call" shm 0.2
done <<'END'
recv MPI_Recv 2
send MPI_Ssend 2
bcast MPI_Bcast 3
iallreduce MPI_Wait 2
END

# Neither a rank that passes the lateness on up a tree gets the blame, nor one on another node.
succeeds scene 12 PGSHIM_ALGORITHM=tree -- late allreduce 1000000 1
expect late MPI_Allreduce shm 11
succeeds scene 4 MPIR_CVAR_NUM_CLIQUES=2 -- late allreduce 500000 1
expect late MPI_Allreduce any 1.5

# The host does not tell for whom it waits, but the ranks' times do.
succeeds scene 2 PGSHIM_DISABLE=1 -- late allreduce 300000 1
expect late MPI_Allreduce host 0.3

for setting in PGSHIM_MESSAGES={auto,off}; do
    succeeds scene 3 "$setting" -- traffic
    expect traffic
    succeeds scene 3 "$setting" PGSHIM_TRACE=trace.json -- traffic
    expect traffic
    expect peers_in_trace
done
succeeds scene 3 PGSHIM_DISABLE=1 -- traffic
expect traffic

for name in blocks files names threads; do
    succeeds scene 2 -- $name
    expect $name
done
succeeds scene 1 PGSHIM_REPORT_SITES=0 -- names
expect no_sites
