check_PROGRAMS += tests/nodes/shape
TESTS += tests/nodes/shape
tests_nodes_shape_LDADD = libengine.la $(HWLOC_LIBS) $(UNIT_TEST_LIBS)
