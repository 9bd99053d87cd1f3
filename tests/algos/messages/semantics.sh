#!/bin/bash
# semantics.sh [host]: messages behave as the MPI standard says.
# shellcheck source=tests/algos/messages/lib.sh
. "$TEST_SRCDIR/tests/algos/messages/lib.sh"

reported 2 "$semantics"
took_shm {Send,Ssend,Bsend,Rsend,Recv}{,_init} I{,s,b,r}send Irecv Sendrecv{,_replace} \
    Probe Iprobe Mprobe Improbe Mrecv Imrecv Start{,all} {Wait,Test}{,all,any,some} Cancel \
    Request_free Request_get_status
! nm -Du "$semantics" | grep -q MPI_Isendrecv || took_shm Isendrecv{,_replace}

unreported 2 "$semantics"
unreported 2 CK_RUN_CASE=earliest "$semantics" # the first wildcards find many messages waiting
unreported 2 PGSHIM_SINGLE_COPY=0 PGSHIM_CHUNK=1KiB "$semantics"
unreported 2 PGSHIM_BYPASS_CACHE=on "$semantics"
reported 4 PGSHIM_SINGLE_COPY=0 PGSHIM_CHUNK=4KiB "$semantics"
[[ ${1:-} == host ]] || unreported 2 CK_RUN_CASE=floods "$semantics" --floods
[[ ${1:-} == host ]] || succeeds run_preloaded 2 "$TEST_BUILDDIR/tests/algos/messages/long_arrays"
