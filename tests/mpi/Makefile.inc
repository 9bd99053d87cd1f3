check_LTLIBRARIES += tests/mpi/libcalls.la
tests_mpi_libcalls_la_SOURCES = tests/mpi/call.c tests/mpi/call.h tests/mpi/invoke.c \
	tests/mpi/memory.c tests/mpi/memory.h tests/mpi/side.c tests/mpi/side.h tests/mpi/types.c \
	tests/mpi/types.h
# These programs are plain MPI programs: of the engine they use only the names of types and ops.
CALL_TEST_LIBS = tests/mpi/libcalls.la tests/support/libreference.la libengine.la $(MPI_TEST_LIBS)

check_PROGRAMS += tests/mpi/collectives
tests_mpi_collectives_LDADD = $(CALL_TEST_LIBS)
