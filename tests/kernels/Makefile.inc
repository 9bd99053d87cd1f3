check_PROGRAMS += tests/kernels/kernels
tests_kernels_kernels_LDADD = tests/support/libreference.la libengine.la $(UNIT_TEST_LIBS)
TESTS += tests/kernels/kernels
