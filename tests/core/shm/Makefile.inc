check_PROGRAMS += tests/core/shm/threads
tests_core_shm_threads_LDADD = libengine.la $(UNIT_TEST_LIBS)
tests_core_shm_threads_LDFLAGS = -Wl,--wrap=pgs_team_share,--wrap=pgs_team_all_agree \
	-Wl,--wrap=pgs_memory_map,--wrap=__tsan_atomic32_store,--wrap=__tsan_atomic64_store

TESTS += tests/core/shm/board.sh tests/core/shm/threads.sh
EXTRA_DIST += tests/core/shm/board.pml tests/core/shm/board.sh tests/core/shm/threads.sh

check_PROGRAMS += tests/core/shm/heap
tests_core_shm_heap_LDADD = libengine.la $(UNIT_TEST_LIBS)
TESTS += tests/core/shm/heap

check_PROGRAMS += tests/core/shm/bypass tests/core/shm/shape
TESTS += tests/core/shm/bypass tests/core/shm/shape
tests_core_shm_bypass_LDADD = libengine.la $(UNIT_TEST_LIBS)
tests_core_shm_shape_LDADD = libengine.la $(HWLOC_LIBS) $(UNIT_TEST_LIBS)
