check_PROGRAMS += tests/hosts/settings tests/hosts/tuning tests/hosts/report_app tests/hosts/worlds
tests_hosts_settings_LDADD = libengine.la $(UNIT_TEST_LIBS)
tests_hosts_tuning_LDADD = libengine.la $(UNIT_TEST_LIBS)
tests_hosts_report_app_LDADD = $(MPI_LIBS)
tests_hosts_worlds_LDADD = $(MPI_TEST_LIBS)

HOST_TESTS = tests/hosts/configuration.sh tests/hosts/exports.sh tests/hosts/fortran.sh \
	tests/hosts/report.sh tests/hosts/run.sh tests/hosts/worlds.sh
TESTS += tests/hosts/settings tests/hosts/tuning $(HOST_TESTS)
EXTRA_DIST += $(HOST_TESTS) tests/hosts/fortran.F90 tests/hosts/report_files.py \
	tests/hosts/brief.sh tests/hosts/exports.txt tests/hosts/matrix tests/hosts/side_by_side.sh \
	tests/hosts/tuning-format-1.conf tests/hosts/tuning-format-1.rules \
	tests/hosts/fuzz/fuzz.h tests/hosts/fuzz/run tests/hosts/fuzz/settings.c \
	tests/hosts/fuzz/tuning.c tests/hosts/fuzz/words

# make check-hosts [HOSTS='mpich5 impi']
check-hosts:
	$(srcdir)/tests/hosts/matrix $(HOSTS)

FUZZ_SECONDS = 10
check-fuzz: libengine.la
	$(srcdir)/tests/hosts/fuzz/run $(FUZZ_SECONDS) -I. $(AM_CPPFLAGS) .libs/libengine.a $(HWLOC_LIBS)
