check_LTLIBRARIES += tests/tools/bench/libwrong.la
tests_tools_bench_libwrong_la_SOURCES = tests/tools/bench/wrong.c
tests_tools_bench_libwrong_la_LIBADD = $(MPI_LIBS)
tests_tools_bench_libwrong_la_LDFLAGS = -rpath /nowhere -avoid-version

check_PROGRAMS += tests/tools/bench/rules
tests_tools_bench_rules_SOURCES = tests/tools/bench/rules.c tools/bench/api.c \
	tools/bench/buffers.c tools/bench/collectives.c tools/bench/ranks.c tools/bench/results.c \
	tools/bench/timing.c tools/bench/tune_rules.c
tests_tools_bench_rules_LDADD = libengine.la $(UNIT_TEST_LIBS) $(MPI_LIBS) -lm

BENCH_SHELL_TESTS = tests/tools/bench/measure.sh tests/tools/bench/show.sh \
	tests/tools/bench/solver.sh tests/tools/bench/tune.sh
TESTS += tests/tools/bench/rules $(BENCH_SHELL_TESTS)
EXTRA_DIST += $(BENCH_SHELL_TESTS)
