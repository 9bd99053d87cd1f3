check_PROGRAMS += tests/shim/faults/mismatch tests/shim/faults/stuck tests/shim/faults/survive
tests_shim_faults_mismatch_LDADD = $(CALL_TEST_LIBS)
tests_shim_faults_stuck_LDADD = $(MPI_TEST_LIBS)
tests_shim_faults_survive_SOURCES = tests/shim/faults/inject.c tests/shim/faults/inject.h \
	tests/shim/faults/survive.c
tests_shim_faults_survive_LDADD = $(CALL_TEST_LIBS)
check_PROGRAMS += tests/shim/faults/completion tests/shim/faults/direct tests/shim/faults/filter
tests_shim_faults_direct_LDADD = $(MPI_TEST_LIBS)
tests_shim_faults_completion_LDADD = $(MPI_TEST_LIBS)

FAULT_TESTS = tests/shim/faults/completion.sh tests/shim/faults/messages.sh \
	tests/shim/faults/dev_shm.sh tests/shim/faults/explain.sh tests/shim/faults/filter.sh \
	tests/shim/faults/survive.sh
TESTS += $(FAULT_TESTS)
EXTRA_DIST += $(FAULT_TESTS)
