check_PROGRAMS += tests/layout/layout
tests_layout_layout_SOURCES = tests/layout/layout.c tests/layout/random_type.c \
	tests/layout/random_type.h
tests_layout_layout_LDADD = libengine.la $(MPI_TEST_LIBS)
TESTS += tests/layout/layout.sh
EXTRA_DIST += tests/layout/layout.sh
