# docs/testing.md explains the harness. A test is a program that needs no launcher, or a bash script.
TEST_EXTENSIONS = .sh
SH_LOG_COMPILER = bash
AM_TESTS_ENVIRONMENT = \
	export TEST_SRCDIR='$(abs_srcdir)' TEST_BUILDDIR='$(abs_builddir)' \
	TEST_MPICC='$(MPICC)' TEST_MPIFC='$(MPIFC)' TEST_MPIEXEC='$(MPIEXEC)';

# The LDADD of a Check suite that runs alone, and of one that runs under mpiexec.
UNIT_TEST_LIBS = tests/support/libsuite.la $(CHECK_LIBS)
MPI_TEST_LIBS = tests/support/libmpisuite.la $(UNIT_TEST_LIBS) $(MPI_LIBS)

# The LDFLAGS of a library that a test preloads; without -rpath libtool would make an archive.
PRELOAD_TEST_LDFLAGS = -module -avoid-version -rpath /nowhere

if HAVE_CHECK
include tests/support/Makefile.inc
include tests/bench/Makefile.inc
include tests/hosts/Makefile.inc
include tests/gpu/Makefile.inc
include tests/engine/Makefile.inc
include tests/kernels/Makefile.inc
include tests/layout/Makefile.inc
include tests/mpi/Makefile.inc
include tests/faults/Makefile.inc
include tests/model/Makefile.inc
include tests/nodes/Makefile.inc
include tests/pg/Makefile.inc
else
check-local:
	@echo 'The tests need Check 0.13 or later (Debian: check); install it and configure again.' >&2
	@exit 1
endif

.PHONY: check-fuzz check-gpu check-hosts
include tests/python/Makefile.inc
include tests/conformance/Makefile.inc
