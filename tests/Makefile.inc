# docs/testing.md explains the harness. A test is a program that needs no launcher, or a bash script.
TEST_EXTENSIONS = .sh
SH_LOG_COMPILER = bash
AM_TESTS_ENVIRONMENT = export TEST_SRCDIR='$(abs_srcdir)' TEST_BUILDDIR='$(abs_builddir)';
EXTRA_DIST += tests/run

# All that a script may run or load. tests/run builds those that the script names.
RUNNABLE = $(abiexec_LTLIBRARIES) $(lib_LTLIBRARIES) $(PROGRAMS) $(bin_SCRIPTS) $(check_PROGRAMS) \
	$(check_LTLIBRARIES) $(check_SCRIPTS)

# `make print-TESTS` shows that variable.
print-%:
	@echo '$*: $($*)'

# The LDADD of a Check suite that runs alone, and of one that runs under mpiexec.
UNIT_TEST_LIBS = tests/support/libsuite.la $(CHECK_LIBS)
MPI_TEST_LIBS = tests/support/libmpisuite.la $(UNIT_TEST_LIBS) $(MPI_LIBS)

# The LDFLAGS of a library that a test preloads; without -rpath libtool would make an archive.
PRELOAD_TEST_LDFLAGS = -module -avoid-version -rpath /nowhere

if HAVE_CHECK
include tests/support/Makefile.inc
include tests/tools/Makefile.inc
include tests/tools/bench/Makefile.inc
include tests/gpu/Makefile.inc
include tests/core/machine/Makefile.inc
include tests/core/settings/Makefile.inc
include tests/core/types/Makefile.inc
include tests/core/report/Makefile.inc
include tests/algos/kernels/Makefile.inc
include tests/algos/select/Makefile.inc
include tests/shim/Makefile.inc
include tests/shim/mpi/Makefile.inc
include tests/shim/loader/Makefile.inc
include tests/shim/faults/Makefile.inc
include tests/core/shm/Makefile.inc
include tests/algos/shm/Makefile.inc
include tests/algos/messages/Makefile.inc
include tests/algos/nodes/Makefile.inc
include tests/shim/pg/Makefile.inc
include tests/shim/route/Makefile.inc
include tests/core/engine/Makefile.inc
include tests/core/host/Makefile.inc
include tests/fuzz/Makefile.inc
include tests/hosts/Makefile.inc
else
check-local:
	@echo 'The tests need Check 0.13 or later (Debian: check); install it and configure again.' >&2
	@exit 1
endif

.PHONY: check-aarch64 check-conda check-deb check-fuzz check-gpu check-hosts \
	check-report-agreement check-report-page
include tests/python/Makefile.inc
include tests/conformance/Makefile.inc

# The runs that take too long for `make check`.
.PHONY: check-asan check-tsan check-model check-differential
SANITIZE = $(AM_TESTS_ENVIRONMENT) MAKE='$(MAKE)' bash $(srcdir)/tests/support/sanitize.sh
ASAN_TESTS = algos/kernels/kernels core/types/layout 'shim/mpi/collectives 1 2 5' \
	shim/mpi/differential shim/mpi/door shim/mpi/invalid shim/faults/survive core/shm/threads \
	'shim/pg/suite 2' algos/messages/semantics algos/messages/finalize

check-asan:
	+$(SANITIZE) asan address,undefined tests.conf
	+set -e; for test in $(ASAN_TESTS); do TEST_BUILDDIR=sanitize-asan $(srcdir)/tests/run $$test; done

check-tsan:
	+$(SANITIZE) tsan thread tests/core/shm/threads tests/shim/pg/suite \
		tests/algos/messages/semantics tests/shim/mpi/door
	+TEST_BUILDDIR=sanitize-tsan $(srcdir)/tests/run core/shm/threads
	+TEST_BUILDDIR=sanitize-tsan $(srcdir)/tests/run shim/pg/races

check-model:
	+$(srcdir)/tests/run core/shm/board 2x5x2 3x3x2 2x4x3 3x2x3

# A million calls.
check-differential:
	+TEST_TIMEOUT=3600 $(srcdir)/tests/run shim/mpi/differential 800

distclean-local:
	rm -rf sanitize-asan sanitize-tsan
