check_PROGRAMS += tests/algos/nodes/rules
TESTS += tests/algos/nodes/rules
tests_algos_nodes_rules_LDADD = libengine.la $(UNIT_TEST_LIBS)

check_PROGRAMS += tests/algos/nodes/placements tests/algos/nodes/traffic tests/algos/nodes/footprint
tests_algos_nodes_placements_LDADD = $(CALL_TEST_LIBS)
tests_algos_nodes_traffic_LDADD = $(MPI_TEST_LIBS)
tests_algos_nodes_footprint_LDADD = $(MPI_TEST_LIBS)

check_LTLIBRARIES += tests/algos/nodes/libnodisconnect.la
tests_algos_nodes_libnodisconnect_la_SOURCES = tests/algos/nodes/no_disconnect.c
tests_algos_nodes_libnodisconnect_la_LDFLAGS = -module -avoid-version -rpath /nowhere

check_PROGRAMS += tests/algos/nodes/across
tests_algos_nodes_across_LDADD = libpgshim.la $(MPI_TEST_LIBS)
tests_algos_nodes_across_LDFLAGS = -no-install

TESTS += tests/algos/nodes/simulated.sh tests/algos/nodes/many.sh tests/algos/nodes/hosts.sh \
	tests/algos/nodes/large.sh tests/algos/nodes/staged.sh
EXTRA_DIST += tests/algos/nodes/simulated.sh tests/algos/nodes/many.sh tests/algos/nodes/hosts.sh \
	tests/algos/nodes/lib.sh tests/algos/nodes/large.sh tests/algos/nodes/on-hosts \
	tests/algos/nodes/every.tuning tests/algos/nodes/benchmark tests/algos/nodes/staged.sh
