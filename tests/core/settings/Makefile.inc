check_PROGRAMS += tests/core/settings/settings
tests_core_settings_settings_LDADD = libengine.la $(UNIT_TEST_LIBS)
TESTS += tests/core/settings/settings tests/core/settings/configuration.sh
EXTRA_DIST += tests/core/settings/configuration.sh
