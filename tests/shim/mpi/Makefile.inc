check_LTLIBRARIES += tests/shim/mpi/libcalls.la
tests_shim_mpi_libcalls_la_SOURCES = tests/shim/mpi/call.c tests/shim/mpi/call.h \
	tests/shim/mpi/invoke.c tests/shim/mpi/memory.c tests/shim/mpi/memory.h tests/shim/mpi/side.c \
	tests/shim/mpi/side.h tests/shim/mpi/types.c tests/shim/mpi/types.h
# These programs are plain MPI programs: of the engine they use only the names of types and ops.
CALL_TEST_LIBS = tests/shim/mpi/libcalls.la tests/support/libreference.la libengine.la \
	$(MPI_TEST_LIBS)

check_PROGRAMS += tests/shim/mpi/collectives
tests_shim_mpi_collectives_LDADD = $(CALL_TEST_LIBS)

check_PROGRAMS += tests/shim/mpi/differential tests/shim/mpi/door tests/shim/mpi/invalid
tests_shim_mpi_differential_LDADD = $(CALL_TEST_LIBS)
tests_shim_mpi_door_SOURCES = tests/shim/mpi/arrivals.c tests/shim/mpi/communicators.c \
	tests/shim/mpi/door.c tests/shim/mpi/door.h tests/shim/mpi/host.c tests/shim/mpi/large.c \
	tests/shim/mpi/neighborhood.c tests/shim/mpi/nonblocking.c tests/shim/mpi/tolerated.c \
	tests/shim/mpi/alltoallw.c tests/shim/mpi/polite.c tests/shim/mpi/reported.c
tests_shim_mpi_door_LDADD = $(CALL_TEST_LIBS)
tests_shim_mpi_invalid_LDADD = $(CALL_TEST_LIBS)

if HAVE_CUDA
check_PROGRAMS += tests/shim/mpi/differential_gpu
tests_shim_mpi_differential_gpu_SOURCES = tests/shim/mpi/differential.c
tests_shim_mpi_differential_gpu_CPPFLAGS = $(AM_CPPFLAGS) -DWITH_DEVICES
tests_shim_mpi_differential_gpu_LDADD = $(GPU_TEST_LIBS)
endif

check_LTLIBRARIES += tests/shim/mpi/libprofiler.la
tests_shim_mpi_libprofiler_la_SOURCES = tests/shim/mpi/profiler.c
tests_shim_mpi_libprofiler_la_LDFLAGS = $(PRELOAD_TEST_LDFLAGS)

DOOR_TESTS = tests/shim/mpi/differential_gpu.sh tests/shim/mpi/algorithms.sh \
	tests/shim/mpi/collectives.sh tests/shim/mpi/differential.sh tests/shim/mpi/door.sh \
	tests/shim/mpi/guest.sh tests/shim/mpi/invalid.sh tests/shim/mpi/large.sh \
	tests/shim/mpi/polite.sh
TESTS += $(DOOR_TESTS)
EXTRA_DIST += $(DOOR_TESTS)

check_PROGRAMS += tests/shim/mpi/operands
tests_shim_mpi_operands_LDADD = $(CALL_TEST_LIBS)
if HAVE_CUDA
check_PROGRAMS += tests/shim/mpi/operands_gpu
tests_shim_mpi_operands_gpu_SOURCES = tests/shim/mpi/operands.c
tests_shim_mpi_operands_gpu_CPPFLAGS = $(AM_CPPFLAGS) -DWITH_DEVICES
tests_shim_mpi_operands_gpu_LDADD = $(GPU_TEST_LIBS)
endif
TESTS += tests/shim/mpi/operands.sh tests/shim/mpi/operands_gpu.sh
EXTRA_DIST += tests/shim/mpi/operands.sh tests/shim/mpi/operands_gpu.sh

check_PROGRAMS += tests/shim/mpi/worlds
tests_shim_mpi_worlds_LDADD = $(MPI_TEST_LIBS)
TESTS += tests/shim/mpi/fortran.sh tests/shim/mpi/worlds.sh
EXTRA_DIST += tests/shim/mpi/fortran.F90 tests/shim/mpi/fortran.sh tests/shim/mpi/worlds.sh

check_PROGRAMS += tests/shim/mpi/alloc tests/shim/mpi/process
tests_shim_mpi_alloc_LDADD = $(CALL_TEST_LIBS)
tests_shim_mpi_process_LDADD = $(CALL_TEST_LIBS) -lm
PROCESS_TESTS = tests/shim/mpi/alloc.sh tests/shim/mpi/checkers.sh tests/shim/mpi/process.sh
TESTS += $(PROCESS_TESTS)
EXTRA_DIST += $(PROCESS_TESTS) tests/shim/mpi/checked.c
