check_PROGRAMS += tests/core/machine/crowd
TESTS += tests/core/machine/crowd
tests_core_machine_crowd_LDADD = libengine.la $(UNIT_TEST_LIBS)

check_PROGRAMS += tests/core/machine/process
TESTS += tests/core/machine/process
tests_core_machine_process_LDADD = libengine.la $(UNIT_TEST_LIBS)
