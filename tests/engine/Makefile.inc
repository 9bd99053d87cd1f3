check_PROGRAMS += tests/engine/bypass tests/engine/crowd tests/engine/select
TESTS += tests/engine/bypass tests/engine/crowd tests/engine/select
tests_engine_bypass_LDADD = libengine.la $(UNIT_TEST_LIBS)
tests_engine_crowd_LDADD = libengine.la $(UNIT_TEST_LIBS)
tests_engine_select_LDADD = libengine.la $(UNIT_TEST_LIBS)
