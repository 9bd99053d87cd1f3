#!/usr/bin/env bash
# Runs pytest, with the given arguments or on the whole suite, against this build's package.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
# shellcheck source=tests/python/environment.sh
. "$TEST_SRCDIR/tests/python/environment.sh"

has_modules torch numpy pytest mpi4py ||
    skip "$TEST_PYTHON lacks torch, numpy, pytest or mpi4py: run tests/python/install.sh"
[ -z "$sanitizer" ] || skip "Python cannot load a library that was built with a sanitizer"

MAKEFLAGS='' make -s -C "$TEST_BUILDDIR" python-package PYTHON="$TEST_PYTHON"
export PYTHONPATH=$TEST_BUILDDIR/python/site PYTHONDONTWRITEBYTECODE=1
export GLOO_SOCKET_IFNAME=lo OMP_NUM_THREADS=1 TMPDIR=$scratch
# mpi4py's wheel would pick the system's default MPI, which need not be this build's.
MPI4PY_LIBMPI=$(sed -n 's/^#define PGS_HOST_LIBRARY "\(.*\)"/\1/p' "$TEST_BUILDDIR/config.h")
export MPI4PY_LIBMPI
if [[ $MPI4PY_LIBMPI == */libmpich.so.12 ]]; then # Debian's name, which that wheel does not know
    ln -s "$MPI4PY_LIBMPI" "$scratch/libmpi.so.12"
    export LD_LIBRARY_PATH=$scratch${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
fi

cd "$TEST_SRCDIR/tests/python"
"$TEST_PYTHON" -m pytest "${@:-.}"
