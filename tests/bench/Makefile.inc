check_LTLIBRARIES += tests/bench/libwrong.la
tests_bench_libwrong_la_SOURCES = tests/bench/wrong.c
tests_bench_libwrong_la_LDFLAGS = -rpath /nowhere -avoid-version

TESTS += tests/bench/measure.sh tests/bench/show.sh tests/bench/solver.sh
EXTRA_DIST += tests/bench/measure.sh tests/bench/show.sh tests/bench/solver.sh
