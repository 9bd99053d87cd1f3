check_PROGRAMS += tests/core/host/quirks
tests_core_host_quirks_LDADD = libengine.la $(UNIT_TEST_LIBS)
TESTS += tests/core/host/quirks
