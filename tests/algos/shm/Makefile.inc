check_PROGRAMS += tests/algos/shm/bypass
TESTS += tests/algos/shm/bypass
tests_algos_shm_bypass_LDADD = libengine.la $(UNIT_TEST_LIBS)
