#!/usr/bin/env bash
# fetch.sh SUITE: gets an outside suite from its package, once, and prints the directory that it is in.
set -euo pipefail
# shellcheck source=tools/peers.sh
. "$(dirname "$0")/../../tools/peers.sh"

# download_source PACKAGE: from the archive that serves the binary package. The system's own
# package lists stay as they are.
download_source() {
    local archive suite version apt
    version=$(dpkg-query -Wf '${source:Version}' "$1")
    read -r archive suite _ < <(apt-cache madison "$1" | awk -F'|' '/Packages/ { print $3; exit }') ||
        die "apt knows no archive with $1; run apt-get update"
    mkdir -p lists/partial
    echo "deb-src $archive ${suite%/*} ${suite##*/}" >sources.list
    apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$PWD/lists" -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=
        -o "APT::Sandbox::User=$(id -un)")
    "${apt[@]}" update
    "${apt[@]}" source --download-only "$1=$version"
}

fetch_mpich() {
    peer_install mpich4
    need_debian gfortran
    directory=$PGS_CACHE/mpich-test-suite
    [ ! -f "$directory/configured" ] || return 0
    mkdir -p "$directory"
    cd "$directory"
    download_source mpich
    tar -xf mpich_*.orig.tar.* --strip-components=3 --wildcards --no-wildcards-match-slash \
        '*/test/mpi'
    ./configure MPICC=mpicc.mpich MPIF77=mpif77.mpich MPIFC=mpifort.mpich MPIEXEC=mpiexec.mpich \
        CFLAGS=-O1 FFLAGS=-O0 FCFLAGS=-O0 --enable-fortran --disable-cxx --enable-threads=multiple \
        --without-cuda --without-hip --without-ze --disable-collalgo-tests \
        --disable-dependency-tracking >configure.out 2>&1 ||
        die "could not configure MPICH's tests; see $directory/configure.out"
    # Outside MPICH's own tree, configure leaves the library of the mpi_f08 tests empty.
    make -s -C util libmtest_f08.la libmtest_f08_la_OBJECTS=mtest_f08.lo
    touch configured
}

fetch_mpi4py() {
    local python=$PGS_CACHE/mpich5/bin/python version
    peer_install mpich5
    version=$("$python" -c 'import mpi4py; print(mpi4py.__version__)')
    directory=$PGS_CACHE/mpi4py-$version/test
    [ ! -d "$directory" ] || return 0
    peer_select mpich5
    "$python" -m pip download --quiet --no-deps --no-binary mpi4py --dest "$PGS_CACHE" \
        "mpi4py==$version"
    tar -xf "$PGS_CACHE/mpi4py-$version.tar.gz" -C "$PGS_CACHE"
}

fetch_scalapack() {
    peer_install mpich4
    need_debian scalapack-mpi-test
    directory=$(dpkg -L scalapack-mpi-test | grep '/mpich-tests$')
}

case ${1:-} in
mpich | mpi4py | scalapack) "fetch_$1" >&2 ;;
*) die "name a suite: mpich, mpi4py or scalapack" ;;
esac
echo "$directory"
