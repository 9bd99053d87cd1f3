check_PROGRAMS += tests/core/report/report_app
tests_core_report_report_app_LDADD = $(MPI_LIBS)
TESTS += tests/core/report/report.sh
EXTRA_DIST += tests/core/report/report.sh tests/core/report/report_files.py
