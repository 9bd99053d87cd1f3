check_LTLIBRARIES += tests/mpi/libcalls.la
tests_mpi_libcalls_la_SOURCES = tests/mpi/call.c tests/mpi/call.h tests/mpi/invoke.c \
	tests/mpi/memory.c tests/mpi/memory.h tests/mpi/side.c tests/mpi/side.h tests/mpi/types.c \
	tests/mpi/types.h
# These programs are plain MPI programs: of the engine they use only the names of types and ops.
CALL_TEST_LIBS = tests/mpi/libcalls.la tests/support/libreference.la libengine.la $(MPI_TEST_LIBS)

check_PROGRAMS += tests/mpi/collectives
tests_mpi_collectives_LDADD = $(CALL_TEST_LIBS)

check_PROGRAMS += tests/mpi/differential tests/mpi/door tests/mpi/invalid
tests_mpi_differential_LDADD = $(CALL_TEST_LIBS)
tests_mpi_door_SOURCES = tests/mpi/arrivals.c tests/mpi/communicators.c tests/mpi/door.c \
	tests/mpi/door.h tests/mpi/host.c tests/mpi/large.c tests/mpi/polite.c tests/mpi/reported.c
tests_mpi_door_LDADD = $(CALL_TEST_LIBS)
tests_mpi_invalid_LDADD = $(CALL_TEST_LIBS)

if HAVE_CUDA
check_PROGRAMS += tests/mpi/differential_gpu
tests_mpi_differential_gpu_SOURCES = tests/mpi/differential.c
tests_mpi_differential_gpu_CPPFLAGS = $(AM_CPPFLAGS) -DTEST_WITH_DEVICES
tests_mpi_differential_gpu_LDADD = $(GPU_TEST_LIBS)
endif

check_LTLIBRARIES += tests/mpi/libprofiler.la
tests_mpi_libprofiler_la_SOURCES = tests/mpi/profiler.c
tests_mpi_libprofiler_la_LDFLAGS = $(PRELOAD_TEST_LDFLAGS)

DOOR_TESTS = tests/mpi/differential_gpu.sh \
	tests/mpi/algorithms.sh tests/mpi/collectives.sh tests/mpi/differential.sh \
	tests/mpi/door.sh tests/mpi/guest.sh tests/mpi/invalid.sh tests/mpi/large.sh \
	tests/mpi/polite.sh
TESTS += $(DOOR_TESTS)
EXTRA_DIST += $(DOOR_TESTS)
