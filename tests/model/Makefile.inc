check_PROGRAMS += tests/model/threads
tests_model_threads_LDADD = libengine.la $(UNIT_TEST_LIBS)
tests_model_threads_LDFLAGS = -Wl,--wrap=pgs_team_share,--wrap=pgs_team_all_agree \
	-Wl,--wrap=pgs_memory_map,--wrap=__tsan_atomic32_store,--wrap=__tsan_atomic64_store

TESTS += tests/model/board.sh tests/model/threads.sh
EXTRA_DIST += tests/model/board.pml tests/model/board.sh tests/model/threads.sh
