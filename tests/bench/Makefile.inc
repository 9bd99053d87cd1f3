check_LTLIBRARIES += tests/bench/libwrong.la
tests_bench_libwrong_la_SOURCES = tests/bench/wrong.c
tests_bench_libwrong_la_LIBADD = $(MPI_LIBS)
tests_bench_libwrong_la_LDFLAGS = -rpath /nowhere -avoid-version

check_PROGRAMS += tests/bench/rules
tests_bench_rules_SOURCES = tests/bench/rules.c tools/bench/collectives.c tools/bench/ranks.c \
	tools/bench/results.c tools/bench/timing.c tools/bench/tune_rules.c
tests_bench_rules_LDADD = libengine.la $(UNIT_TEST_LIBS) $(MPI_LIBS) -lm

BENCH_SHELL_TESTS = tests/bench/measure.sh tests/bench/show.sh tests/bench/solver.sh \
	tests/bench/tune.sh
TESTS += tests/bench/rules $(BENCH_SHELL_TESTS)
EXTRA_DIST += $(BENCH_SHELL_TESTS)
