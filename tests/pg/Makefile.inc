check_LTLIBRARIES += tests/pg/libsupport.la
tests_pg_libsupport_la_SOURCES = tests/pg/support.c tests/pg/support.h
PG_TEST_LIBS = tests/pg/libsupport.la libpgshim.la $(MPI_TEST_LIBS) -lm

check_PROGRAMS += tests/pg/suite tests/pg/lifecycle tests/pg/large
tests_pg_suite_SOURCES = tests/pg/arguments.c \
	tests/pg/failures.c tests/pg/groups.c tests/pg/movements.c tests/pg/reductions.c \
	tests/pg/suite.c tests/pg/suites.h tests/pg/threads.c tests/pg/transfers.c tests/pg/works.c
tests_pg_suite_LDADD = tests/support/libreference.la $(PG_TEST_LIBS) libengine.la
tests_pg_suite_LDFLAGS = -no-install
tests_pg_lifecycle_LDADD = $(PG_TEST_LIBS)
tests_pg_lifecycle_LDFLAGS = -no-install
tests_pg_large_LDADD = $(PG_TEST_LIBS)
tests_pg_large_LDFLAGS = -no-install

GPU_SCRIPT_TESTS += tests/pg/device.sh
if HAVE_CUDA
GPU_CHECKERS += tests/pg/device
tests_pg_device_LDADD = tests/gpu/libdevice.la $(PG_TEST_LIBS)
tests_pg_device_LDFLAGS = -no-install
endif

PG_SHELL_TESTS = tests/pg/suite.sh tests/pg/lifecycle.sh tests/pg/large.sh tests/pg/examples.sh \
	tests/pg/interface.sh
TESTS += $(PG_SHELL_TESTS)
EXTRA_DIST += $(PG_SHELL_TESTS) tests/pg/races.sh
