TESTS += tests/tools/run.sh
EXTRA_DIST += tests/tools/run.sh
