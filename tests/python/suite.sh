#!/usr/bin/env bash
# Runs pytest, with the given arguments or on the whole suite, against this build's package.
# conftest.py uses tests/gpu/probe and tests/gpu/standin/.libs where the build has them.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
# shellcheck source=tests/python/environment.sh
. "$TEST_SRCDIR/tests/python/environment.sh"

has_modules torch numpy pytest mpi4py ||
    skip "$TEST_PYTHON lacks torch, numpy, pytest or mpi4py: run tests/python/install.sh"
[ -z "$sanitizer" ] || skip "Python cannot load a library that was built with a sanitizer"

# A kit comes with the package, and has no Makefile.
if [[ -e $TEST_BUILDDIR/Makefile ]]; then
    MAKEFLAGS='' make -s -C "$TEST_BUILDDIR" python-package PYTHON="$TEST_PYTHON"
fi
export PYTHONPATH=$TEST_BUILDDIR/python/site PYTHONDONTWRITEBYTECODE=1
export GLOO_SOCKET_IFNAME=lo OMP_NUM_THREADS=1 TMPDIR=$scratch
# mpi4py's wheel would pick the system's default MPI, which need not be this build's.
export MPI4PY_LIBMPI=$mpi_library
if [[ $MPI4PY_LIBMPI == */libmpich.so.12 ]]; then # Debian's name, which that wheel does not know
    ln -s "$MPI4PY_LIBMPI" "$scratch/libmpi.so.12"
    export LD_LIBRARY_PATH=$scratch${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
fi

cd "$TEST_SRCDIR/tests/python"
"$TEST_PYTHON" -m pytest "${@:-.}"
