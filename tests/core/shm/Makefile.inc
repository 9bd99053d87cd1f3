check_LTLIBRARIES += tests/core/shm/libnode.la
tests_core_shm_libnode_la_SOURCES = tests/core/shm/node.c tests/core/shm/node.h \
	tests/core/shm/plan.c tests/core/shm/plan.h
NODE_TEST_LIBS = tests/core/shm/libnode.la libengine.la $(UNIT_TEST_LIBS)
NODE_TEST_WRAPS = -Wl,--wrap=pgs_team_share,--wrap=pgs_team_all_agree \
	-Wl,--wrap=pgs_memory_map,--wrap=munmap

check_PROGRAMS += tests/core/shm/threads
tests_core_shm_threads_LDADD = $(NODE_TEST_LIBS)
tests_core_shm_threads_LDFLAGS = $(NODE_TEST_WRAPS) -Wl,--wrap=pgs_place_here \
	-Wl,--wrap=__tsan_atomic32_store,--wrap=__tsan_atomic64_store

TESTS += tests/core/shm/board.sh tests/core/shm/threads.sh
EXTRA_DIST += tests/core/shm/board.pml tests/core/shm/board.sh tests/core/shm/threads.sh

check_PROGRAMS += tests/core/shm/heap
tests_core_shm_heap_LDADD = libengine.la $(UNIT_TEST_LIBS)
TESTS += tests/core/shm/heap

check_PROGRAMS += tests/core/shm/bypass tests/core/shm/shape
TESTS += tests/core/shm/bypass tests/core/shm/shape
tests_core_shm_bypass_LDADD = libengine.la $(UNIT_TEST_LIBS)
tests_core_shm_shape_LDADD = libengine.la $(HWLOC_LIBS) $(UNIT_TEST_LIBS)
