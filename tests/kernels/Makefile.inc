check_PROGRAMS += tests/kernels/kernels
TESTS += tests/kernels/kernels
tests_kernels_kernels_SOURCES = tests/kernels/kernels.c tests/kernels/reference.c \
	tests/kernels/reference.h
tests_kernels_kernels_CFLAGS = $(KERNEL_CFLAGS)
tests_kernels_kernels_LDADD = libengine.la $(UNIT_TEST_LIBS) -lm
