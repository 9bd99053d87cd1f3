check_PROGRAMS += tests/nodes/shape
TESTS += tests/nodes/shape
tests_nodes_shape_LDADD = libengine.la $(HWLOC_LIBS) $(UNIT_TEST_LIBS)

check_PROGRAMS += tests/nodes/rules
TESTS += tests/nodes/rules
tests_nodes_rules_LDADD = libengine.la $(UNIT_TEST_LIBS)

check_PROGRAMS += tests/nodes/placements tests/nodes/traffic tests/nodes/footprint
tests_nodes_placements_LDADD = $(CALL_TEST_LIBS)
tests_nodes_traffic_LDADD = $(MPI_TEST_LIBS)
tests_nodes_footprint_LDADD = $(MPI_TEST_LIBS)

check_LTLIBRARIES += tests/nodes/libnodisconnect.la
tests_nodes_libnodisconnect_la_SOURCES = tests/nodes/no_disconnect.c
tests_nodes_libnodisconnect_la_LDFLAGS = -module -avoid-version -rpath /nowhere

check_PROGRAMS += tests/nodes/across
tests_nodes_across_LDADD = libpgshim.la $(MPI_TEST_LIBS)
tests_nodes_across_LDFLAGS = -no-install

TESTS += tests/nodes/simulated.sh tests/nodes/many.sh tests/nodes/hosts.sh tests/nodes/large.sh \
	tests/nodes/staged.sh
EXTRA_DIST += tests/nodes/simulated.sh tests/nodes/many.sh tests/nodes/hosts.sh tests/nodes/lib.sh \
	tests/nodes/large.sh tests/nodes/on-hosts tests/nodes/every.tuning tests/nodes/benchmark \
	tests/nodes/staged.sh
