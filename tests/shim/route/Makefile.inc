check_PROGRAMS += tests/shim/route/route tests/shim/route/roomy tests/shim/route/bytes
tests_shim_route_route_LDADD = libengine.la $(UNIT_TEST_LIBS)
tests_shim_route_roomy_LDADD = $(MPI_TEST_LIBS)
tests_shim_route_bytes_LDADD = $(PG_TEST_LIBS)
tests_shim_route_bytes_LDFLAGS = -no-install
ROUTE_TESTS = tests/shim/route/roomy.sh tests/shim/route/bytes.sh
TESTS += tests/shim/route/route $(ROUTE_TESTS)
EXTRA_DIST += $(ROUTE_TESTS)
