#!/bin/bash
# Where Open MPI 5 differs from Open MPI 4.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"

succeeds "${mpifc%fort}cc" -Wall -Wextra -Werror -o "$scratch/ompi5" "$TEST_SRCDIR/tests/hosts/ompi5.c"
run_suite 2 "$scratch/ompi5"
output_has '^pgshim: MPI_Isendrecv +shm '
succeeds mpi_job --with-ft ulfm -n 2 env "LD_PRELOAD=$preload" "$scratch/ompi5" revoke
output_has 'all ranks leave .*\(ULFM\)'
