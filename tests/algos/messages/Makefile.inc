check_LTLIBRARIES += tests/algos/messages/libmessages.la
tests_algos_messages_libmessages_la_SOURCES = tests/algos/messages/complete.c \
	tests/algos/messages/complete.h tests/algos/messages/forms.c tests/algos/messages/forms.h \
	tests/algos/messages/lane.c tests/algos/messages/lane.h tests/algos/messages/outside.c \
	tests/algos/messages/outside.h tests/algos/messages/path.c tests/algos/messages/path.h \
	tests/algos/messages/payload.c tests/algos/messages/payload.h tests/algos/messages/plan.c \
	tests/algos/messages/plan.h tests/algos/messages/round.c tests/algos/messages/round.h
# Without the engine: pgshim leaves the messages of a program that imports PMPI_Send to the host.
MESSAGE_TEST_LIBS = tests/algos/messages/libmessages.la $(MPI_TEST_LIBS)

check_PROGRAMS += tests/algos/messages/finalize tests/algos/messages/semantics
tests_algos_messages_finalize_LDADD = $(MESSAGE_TEST_LIBS)
tests_algos_messages_semantics_SOURCES = tests/algos/messages/buffering.c \
	tests/algos/messages/cancel.c tests/algos/messages/communicators.c \
	tests/algos/messages/completion.c tests/algos/messages/datatypes.c \
	tests/algos/messages/edges.c tests/algos/messages/exchange.c tests/algos/messages/fan.c \
	tests/algos/messages/fixture.c tests/algos/messages/floods.c \
	tests/algos/messages/handles.c tests/algos/messages/invalid.c \
	tests/algos/messages/lifetime.c tests/algos/messages/matching.c tests/algos/messages/modes.c \
	tests/algos/messages/probes.c tests/algos/messages/progress.c tests/algos/messages/semantics.c \
	tests/algos/messages/semantics.h tests/algos/messages/tagged.c tests/algos/messages/threads.c \
	tests/algos/messages/truncation.c
tests_algos_messages_semantics_LDADD = $(MESSAGE_TEST_LIBS)

check_PROGRAMS += tests/algos/messages/rings
tests_algos_messages_rings_LDADD = libengine.la $(UNIT_TEST_LIBS)
TESTS += tests/algos/messages/rings

check_PROGRAMS += tests/algos/messages/spares
tests_algos_messages_spares_LDADD = libengine.la $(UNIT_TEST_LIBS)
TESTS += tests/algos/messages/spares

check_PROGRAMS += tests/algos/messages/long_ways
tests_algos_messages_long_ways_LDADD = $(MESSAGE_TEST_LIBS)
tests_algos_messages_long_ways_LDFLAGS = -export-dynamic

check_LTLIBRARIES += tests/algos/messages/libafter_free.la
tests_algos_messages_libafter_free_la_SOURCES = tests/algos/messages/after_free.c \
	tests/algos/messages/after_free.h
tests_algos_messages_libafter_free_la_LDFLAGS = -avoid-version -rpath /nowhere
tests_algos_messages_libafter_free_la_LIBADD = $(MPI_LIBS)
check_PROGRAMS += tests/algos/messages/reused_handle
tests_algos_messages_reused_handle_LDADD = tests/algos/messages/libafter_free.la $(MPI_TEST_LIBS)
tests_algos_messages_reused_handle_LDFLAGS = -no-install

check_LTLIBRARIES += tests/algos/messages/libasked.la
tests_algos_messages_libasked_la_SOURCES = tests/algos/messages/asked.c tests/algos/messages/asked.h
tests_algos_messages_libasked_la_LDFLAGS = -avoid-version -rpath /nowhere
tests_algos_messages_libasked_la_LIBADD = $(MPI_LIBS)
check_PROGRAMS += tests/algos/messages/long_arrays
tests_algos_messages_long_arrays_LDADD = tests/algos/messages/libasked.la $(MPI_TEST_LIBS)
tests_algos_messages_long_arrays_LDFLAGS = -no-install

MESSAGE_TESTS = tests/algos/messages/fan.sh tests/algos/messages/finalize.sh \
	tests/algos/messages/long_ways.sh tests/algos/messages/semantics.sh \
	tests/algos/messages/threads.sh
TESTS += $(MESSAGE_TESTS)
EXTRA_DIST += $(MESSAGE_TESTS) tests/algos/messages/lib.sh

# The random programs and the Fortran program send messages too.
tests_shim_mpi_differential_LDADD += $(MESSAGE_TEST_LIBS)
if HAVE_CUDA
tests_shim_mpi_differential_gpu_LDADD += $(MESSAGE_TEST_LIBS)
endif
EXTRA_DIST += tests/shim/mpi/fortran.c
