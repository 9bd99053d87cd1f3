check_LTLIBRARIES += tests/shim/pg/libsupport.la
tests_shim_pg_libsupport_la_SOURCES = tests/shim/pg/support.c tests/shim/pg/support.h
PG_TEST_LIBS = tests/shim/pg/libsupport.la libpgshim.la $(MPI_TEST_LIBS) -lm

check_PROGRAMS += tests/shim/pg/suite tests/shim/pg/lifecycle tests/shim/pg/large
tests_shim_pg_suite_SOURCES = tests/shim/pg/arguments.c tests/shim/pg/failures.c \
	tests/shim/pg/groups.c tests/shim/pg/movements.c tests/shim/pg/reductions.c \
	tests/shim/pg/suite.c tests/shim/pg/suites.h tests/shim/pg/threads.c tests/shim/pg/transfers.c \
	tests/shim/pg/works.c
tests_shim_pg_suite_LDADD = tests/support/libreference.la $(PG_TEST_LIBS) libengine.la
tests_shim_pg_suite_LDFLAGS = -no-install
tests_shim_pg_lifecycle_LDADD = $(PG_TEST_LIBS)
tests_shim_pg_lifecycle_LDFLAGS = -no-install
tests_shim_pg_large_LDADD = $(PG_TEST_LIBS)
tests_shim_pg_large_LDFLAGS = -no-install

GPU_SCRIPT_TESTS += tests/shim/pg/device.sh tests/shim/pg/stream_order.sh
if HAVE_CUDA
GPU_CHECKERS += tests/shim/pg/device tests/shim/pg/stream_order
tests_shim_pg_device_LDADD = tests/gpu/libdevice.la $(PG_TEST_LIBS)
tests_shim_pg_device_LDFLAGS = -no-install
tests_shim_pg_stream_order_LDADD = tests/gpu/libdevice.la $(PG_TEST_LIBS)
tests_shim_pg_stream_order_LDFLAGS = -no-install
endif

PG_SHELL_TESTS = tests/shim/pg/suite.sh tests/shim/pg/lifecycle.sh tests/shim/pg/large.sh \
	tests/shim/pg/examples.sh tests/shim/pg/interface.sh
TESTS += $(PG_SHELL_TESTS)
EXTRA_DIST += $(PG_SHELL_TESTS) tests/shim/pg/races.sh
