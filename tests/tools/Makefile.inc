TOOL_TESTS = tests/tools/run.sh tests/tools/includes.sh tests/tools/configure.sh
TESTS += $(TOOL_TESTS)
EXTRA_DIST += $(TOOL_TESTS)
