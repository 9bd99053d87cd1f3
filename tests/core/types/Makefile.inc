check_PROGRAMS += tests/core/types/layout
tests_core_types_layout_SOURCES = tests/core/types/layout.c tests/core/types/random_type.c \
	tests/core/types/random_type.h
tests_core_types_layout_LDADD = libengine.la $(MPI_TEST_LIBS)
TESTS += tests/core/types/layout.sh
EXTRA_DIST += tests/core/types/layout.sh
