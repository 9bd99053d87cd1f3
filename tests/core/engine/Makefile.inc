check_PROGRAMS += tests/core/engine/queue tests/core/engine/doorbell tests/core/engine/sleep \
	tests/core/engine/backoff tests/core/engine/lock
tests_core_engine_lock_LDADD = libengine.la $(UNIT_TEST_LIBS)
tests_core_engine_backoff_LDADD = libengine.la $(UNIT_TEST_LIBS)
tests_core_engine_queue_LDADD = libengine.la $(UNIT_TEST_LIBS)
tests_core_engine_doorbell_LDADD = libengine.la $(UNIT_TEST_LIBS)
tests_core_engine_sleep_LDADD = $(PG_TEST_LIBS)
tests_core_engine_sleep_LDFLAGS = -no-install
TESTS += tests/core/engine/queue tests/core/engine/doorbell tests/core/engine/backoff \
	tests/core/engine/lock tests/core/engine/sleep.sh
EXTRA_DIST += tests/core/engine/sleep.sh
