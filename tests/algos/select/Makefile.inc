check_PROGRAMS += tests/algos/select/select tests/algos/select/tuning
TESTS += tests/algos/select/select tests/algos/select/tuning
tests_algos_select_select_LDADD = libengine.la $(UNIT_TEST_LIBS)
tests_algos_select_tuning_LDADD = tools/libtuning_writer.la libengine.la $(UNIT_TEST_LIBS)
EXTRA_DIST += tests/algos/select/tuning-format-1.conf tests/algos/select/tuning-format-1.rules

check_PROGRAMS += tests/algos/select/uncrowded
tests_algos_select_uncrowded_LDADD = $(CALL_TEST_LIBS)
TESTS += tests/algos/select/uncrowded.sh
EXTRA_DIST += tests/algos/select/uncrowded.sh
