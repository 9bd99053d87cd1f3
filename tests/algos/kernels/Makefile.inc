check_PROGRAMS += tests/algos/kernels/kernels
tests_algos_kernels_kernels_LDADD = tests/support/libreference.la libengine.la $(UNIT_TEST_LIBS)
TESTS += tests/algos/kernels/kernels
