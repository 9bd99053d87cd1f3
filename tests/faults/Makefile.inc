check_PROGRAMS += tests/faults/mismatch tests/faults/stuck tests/faults/survive
tests_faults_mismatch_LDADD = $(CALL_TEST_LIBS)
tests_faults_stuck_LDADD = $(MPI_TEST_LIBS)
tests_faults_survive_SOURCES = tests/faults/inject.c tests/faults/inject.h tests/faults/survive.c
tests_faults_survive_LDADD = $(CALL_TEST_LIBS)

FAULT_TESTS = tests/faults/dev_shm.sh tests/faults/explain.sh tests/faults/survive.sh
TESTS += $(FAULT_TESTS)
EXTRA_DIST += $(FAULT_TESTS)
