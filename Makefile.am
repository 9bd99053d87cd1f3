# One Makefile for the whole tree: each directory adds its part in a Makefile.inc.
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -include config.h -I$(srcdir) -I$(srcdir)/include $(MPI_CFLAGS) \
	$(HWLOC_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -fvisibility=hidden -fno-plt $(STORE_CFLAGS) $(WARNING_CFLAGS)

# The library runs on the program's threads, whose stacks may be small.
core/%.lo algos/%.lo gpu/%.lo shim/%.lo: AM_CFLAGS += -Wframe-larger-than=6144

# The engine is everything but the doors; the tools and unit tests link it too.
noinst_LTLIBRARIES = libengine.la
libengine_la_SOURCES =
libengine_la_LIBADD = $(HWLOC_LIBS)

# What depends on the MPI's ABI is installed here, and linked from the usual places (tools/link-abi).
abiexecdir = $(libdir)/pgshim/$(PGS_ABI)
abiexec_PROGRAMS =
abiexec_DATA = pgshim.pc

abiexec_LTLIBRARIES = libpgshim.la
libpgshim_la_SOURCES =
libpgshim_la_LIBADD = libengine.la
libpgshim_la_LDFLAGS = -version-info 0:0:0 -Wl,--version-script=$(srcdir)/shim/libpgshim.map \
	-Wl,-z,nodelete
EXTRA_libpgshim_la_DEPENDENCIES = shim/libpgshim.map

bin_PROGRAMS =
bin_SCRIPTS =
noinst_PROGRAMS =
check_PROGRAMS =
check_LTLIBRARIES =
include_HEADERS =
dist_man_MANS =
man_MANS =
BUILT_SOURCES =
CLEANFILES =
TESTS =
EXTRA_DIST = $(wildcard $(srcdir)/docs/*) LICENSE README.md shim/libpgshim.map
.PHONY:

include core/Makefile.inc
include core/report/Makefile.inc
include algos/Makefile.inc
include algos/kernels/Makefile.inc
include algos/nodes/Makefile.inc
include gpu/Makefile.inc
include shim/Makefile.inc
include shim/mpi/fortran/Makefile.inc
include shim/pg/Makefile.inc
include tools/Makefile.inc
include tools/bench/Makefile.inc
include tools/report/Makefile.inc
include tools/kit/Makefile.inc
include examples/Makefile.inc
include man/Makefile.inc
include packaging/Makefile.inc
include python/Makefile.inc
include tests/Makefile.inc
