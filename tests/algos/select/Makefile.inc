check_PROGRAMS += tests/algos/select/select tests/algos/select/tuning
TESTS += tests/algos/select/select tests/algos/select/tuning
tests_algos_select_select_LDADD = libengine.la $(UNIT_TEST_LIBS)
tests_algos_select_tuning_LDADD = libengine.la $(UNIT_TEST_LIBS)
EXTRA_DIST += tests/algos/select/tuning-format-1.conf tests/algos/select/tuning-format-1.rules
