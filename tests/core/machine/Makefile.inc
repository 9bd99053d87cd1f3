check_PROGRAMS += tests/core/machine/crowd
TESTS += tests/core/machine/crowd
tests_core_machine_crowd_LDADD = libengine.la $(UNIT_TEST_LIBS)
