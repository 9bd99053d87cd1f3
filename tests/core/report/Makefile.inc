check_PROGRAMS += tests/core/report/report_app tests/core/report/scenes tests/core/report/rows
tests_core_report_report_app_LDADD = $(MPI_LIBS)
tests_core_report_scenes_LDADD = $(MPI_LIBS)
tests_core_report_rows_LDADD = libengine.la $(UNIT_TEST_LIBS)
REPORT_TESTS = tests/core/report/report.sh tests/core/report/figures.sh \
	tests/core/report/endings.sh tests/core/report/sites.sh tests/core/report/command.sh
TESTS += $(REPORT_TESTS) tests/core/report/rows
EXTRA_DIST += $(REPORT_TESTS) tests/core/report/lib.sh tests/core/report/report_files.py \
	tests/core/report/figures.py tests/core/report/format-1.json tests/core/report/sites.c \
	tests/core/report/heat.F90 tests/core/report/browser.sh tests/core/report/browser.py \
	tests/core/report/agreement.sh tests/core/report/agreement.py tests/core/report/timer.c \
	tests/core/report/cost.c

# They need a browser, and LAMMPS and a quiet machine.
check-report-page:
	+$(srcdir)/tests/run core/report/browser
check-report-agreement:
	+$(srcdir)/tests/run core/report/agreement
