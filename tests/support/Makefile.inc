check_LTLIBRARIES += tests/support/libsuite.la tests/support/libmpisuite.la
tests_support_libsuite_la_SOURCES = tests/support/options.c tests/support/options.h \
	tests/support/random.h tests/support/suite.c tests/support/suite.h
tests_support_libmpisuite_la_SOURCES = tests/support/mpi_suite.c tests/support/mpi_suite.h

check_PROGRAMS += tests/support/harness
tests_support_harness_LDADD = $(MPI_TEST_LIBS)
TESTS += tests/support/harness.sh
EXTRA_DIST += tests/support/harness.sh tests/support/leaks.txt tests/support/lib.sh \
	tests/support/sanitize.sh

# Link libengine.la after it.
check_LTLIBRARIES += tests/support/libreference.la
tests_support_libreference_la_SOURCES = tests/support/reference.c tests/support/reference.h
tests_support_libreference_la_CFLAGS = $(KERNEL_CFLAGS)
tests_support_libreference_la_LIBADD = -lm
