# shellcheck shell=bash
# The MPIs that pgshim is tested on and compared with. Source it.
#
#   mpich4, ompi4                 Debian's MPICH and Open MPI
#   mpich5, ompi5, impi, mvapich  conda-forge's MPICH, Open MPI, Intel MPI and MVAPICH, each in
#                                 $PGS_CACHE/NAME

# shellcheck source=tools/packages.sh
. "$(dirname "${BASH_SOURCE[0]}")/packages.sh"

# shellcheck disable=SC2034 # for the scripts that source this one
PEERS=(mpich4 mpich5 ompi4 ompi5 impi mvapich)

# peer_install NAME
peer_install() {
    case $1 in
    mpich4) need_debian mpich libmpich-dev ;;
    ompi4) need_debian openmpi-bin libopenmpi-dev ;;
    mpich5) need_conda mpich5 'mpich=5' mpi4py numpy ;;
    ompi5) need_conda ompi5 'openmpi=5' ;;
    impi) need_debian libmpich-dev && need_conda impi impi_rt ;;
    mvapich) need_conda mvapich 'mvapich=4.1' ;;
    *) die "no MPI is called '$1'; there are: ${PEERS[*]}" ;;
    esac
}

# peer_select NAME: exports MPICC, MPIEXEC and the settings that keep the MPI's traffic on this
# machine. Call it in a subshell. Intel's package has no compiler wrapper, so its MPICC is MPICH's,
# whose ABI it shares; peer_cc links the right library.
peer_select() {
    PEER=$1
    local prefix=$PGS_CACHE/$PEER
    export MPICC=$prefix/bin/mpicc MPIEXEC=$prefix/bin/mpiexec UCX_TLS=self,sm
    case $PEER in
    mpich4) MPICC=mpicc.mpich MPIEXEC=mpiexec.mpich ;;
    mpich5) export MPICH_CC=gcc MPICH_FC=gfortran ;;
    mvapich) export MPICH_CC=gcc MPICH_FC=gfortran MPIR_CVAR_CH4_NETMOD=ucx ;;
    ompi4)
        MPICC=mpicc.openmpi MPIEXEC=mpiexec.openmpi
        export OMPI_MCA_btl=self,vader OMPI_MCA_rmaps_base_oversubscribe=1
        ;;
    ompi5)
        export OMPI_CC=gcc OMPI_FC=gfortran OMPI_MCA_btl=self,sm OMPI_MCA_osc=^ucx
        export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
        ;;
    impi)
        MPICC=mpicc.mpich
        export I_MPI_ROOT=$prefix I_MPI_FABRICS=shm PATH=$prefix/bin:$PATH
        ;;
    esac
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
}

# peer_bind RANKS: sets PEER_BINDING, the launcher's options for a job on two cores. Two ranks get a
# core each, and more share them. Call it after peer_select.
# shellcheck disable=SC2034 # for the scripts that source this one
peer_bind() {
    PEER_BINDING=()
    case $PEER:$1 in
    impi:*) export I_MPI_PIN_DOMAIN=core ;;
    mpich?:2 | mvapich:2) PEER_BINDING=(-bind-to core) ;;
    ompi?:2) PEER_BINDING=(--bind-to core) ;;
    ompi?:*) PEER_BINDING=(--bind-to none) && export OMPI_MCA_mpi_yield_when_idle=1 ;;
    esac
}

# peer_cc ARGUMENT...: compiles and links a C program for the selected MPI.
peer_cc() {
    local libraries=$PGS_CACHE/$PEER/lib
    case $PEER in
    mpich4 | ompi4) "$MPICC" "$@" ;;
    impi)
        gcc -I"$(pkg-config --variable=includedir mpich)" "$@" \
            -L"$libraries" -Wl,-rpath,"$libraries" -lmpi
        ;;
    *) "$MPICC" "$@" -Wl,-rpath,"$libraries" ;;
    esac
}

# One CPU of each of two cores that this process may use, as a list for taskset.
two_cores() {
    command -v hwloc-calc >/dev/null || need_debian hwloc-nox
    hwloc-calc --restrict "$(hwloc-bind --get)" --physical-output --intersect pu \
        core:0.pu:0 core:1.pu:0 | grep , || die "this needs two cores"
}
