# The simulation has its own copy of the algorithms, compiled with observe.h in front. Their table
# is in it too, or the linker would take them from the engine.
check_LTLIBRARIES += tests/algos/shm/libobserved.la
tests_algos_shm_libobserved_la_SOURCES = $(shm_algorithm_sources) core/shm/board.c \
	core/shm/filler.c core/shm/pool.c algos/select/select.c
tests_algos_shm_libobserved_la_CPPFLAGS = $(AM_CPPFLAGS) -include tests/algos/shm/observe.h

check_PROGRAMS += tests/algos/shm/simulate
tests_algos_shm_simulate_SOURCES = tests/algos/shm/counts.c tests/algos/shm/counts.h \
	tests/algos/shm/machine.c tests/algos/shm/machine.h tests/algos/shm/observe.h \
	tests/algos/shm/simulate.c tests/algos/shm/simulation.c tests/algos/shm/simulation.h \
	tests/algos/shm/table.c tests/algos/shm/table.h
tests_algos_shm_simulate_LDADD = tests/core/shm/libnode.la tests/algos/shm/libobserved.la \
	libengine.la $(HWLOC_LIBS) $(UNIT_TEST_LIBS)
tests_algos_shm_simulate_LDFLAGS = $(NODE_TEST_WRAPS) -Wl,--wrap=sched_getaffinity \
	-Wl,--wrap=pgs_memory_reserve,--wrap=pgs_memory_populate,--wrap=pgs_memory_discard

TESTS += tests/algos/shm/simulate.sh
EXTRA_DIST += tests/algos/shm/simulate.sh tests/algos/shm/uneven.xml

check_PROGRAMS += tests/algos/shm/large_node
tests_algos_shm_large_node_LDADD = $(CALL_TEST_LIBS)
tests_algos_shm_large_node_LDFLAGS = -export-dynamic
TESTS += tests/algos/shm/large_node.sh
EXTRA_DIST += tests/algos/shm/large_node.sh
