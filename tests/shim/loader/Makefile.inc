# How the loader leads calls to pgshim, around it, and past it. Users' libraries bind lazily.
LOADER_CFLAGS = $(AM_CFLAGS) -fplt
LOADER_LDFLAGS = -avoid-version -rpath /nowhere -Wl,-z,relro,-z,lazy
PARALLEL_STEPS = tests/shim/loader/parallel.c tests/shim/loader/step.h
STUB_AND_STEPS = tests/shim/loader/stub.c tests/shim/loader/stub.h tests/shim/loader/serial.c
if ABI_OPEN_MPI
OTHER_ABI_MARK = MPIR_Dup_fn
else
OTHER_ABI_MARK = ompi_mpi_comm_world
endif

check_PROGRAMS += tests/shim/loader/driver tests/shim/loader/profiled tests/shim/loader/linked
tests_shim_loader_profiled_SOURCES = tests/shim/loader/driver.c tests/shim/loader/tool.c \
	$(PARALLEL_STEPS)
tests_shim_loader_profiled_LDFLAGS = -export-dynamic
tests_shim_loader_profiled_LDADD = $(MPI_LIBS)
tests_shim_loader_linked_LDADD = libpgshim.la

check_LTLIBRARIES += tests/shim/loader/libparallel.la
tests_shim_loader_libparallel_la_SOURCES = $(PARALLEL_STEPS)
tests_shim_loader_libparallel_la_CFLAGS = $(LOADER_CFLAGS)
tests_shim_loader_libparallel_la_LDFLAGS = $(LOADER_LDFLAGS)
tests_shim_loader_libparallel_la_LIBADD = $(MPI_LIBS)

check_LTLIBRARIES += tests/shim/loader/libhardened.la
tests_shim_loader_libhardened_la_SOURCES = $(PARALLEL_STEPS)
tests_shim_loader_libhardened_la_CFLAGS = $(LOADER_CFLAGS)
tests_shim_loader_libhardened_la_LDFLAGS = $(LOADER_LDFLAGS) -Wl,-z,now
tests_shim_loader_libhardened_la_LIBADD = $(MPI_LIBS)

check_LTLIBRARIES += tests/shim/loader/libearly.la
tests_shim_loader_libearly_la_SOURCES = tests/shim/loader/early.c
tests_shim_loader_libearly_la_CFLAGS = $(LOADER_CFLAGS)
tests_shim_loader_libearly_la_LDFLAGS = $(LOADER_LDFLAGS)
tests_shim_loader_libearly_la_LIBADD = $(MPI_LIBS)

check_LTLIBRARIES += tests/shim/loader/libtool.la
tests_shim_loader_libtool_la_SOURCES = tests/shim/loader/tool.c
tests_shim_loader_libtool_la_CFLAGS = $(LOADER_CFLAGS)
tests_shim_loader_libtool_la_LDFLAGS = $(LOADER_LDFLAGS)
tests_shim_loader_libtool_la_LIBADD = $(MPI_LIBS)

check_LTLIBRARIES += tests/shim/loader/libtool_next.la
tests_shim_loader_libtool_next_la_SOURCES = tests/shim/loader/tool.c
tests_shim_loader_libtool_next_la_CFLAGS = $(LOADER_CFLAGS) -DLOOK_UP='"MPI_"'
tests_shim_loader_libtool_next_la_LDFLAGS = $(LOADER_LDFLAGS)

check_LTLIBRARIES += tests/shim/loader/libtool_pmpi.la
tests_shim_loader_libtool_pmpi_la_SOURCES = tests/shim/loader/tool.c
tests_shim_loader_libtool_pmpi_la_CFLAGS = $(LOADER_CFLAGS) -DLOOK_UP='"PMPI_"'
tests_shim_loader_libtool_pmpi_la_LDFLAGS = $(LOADER_LDFLAGS)

check_LTLIBRARIES += tests/shim/loader/libtool_io.la
tests_shim_loader_libtool_io_la_SOURCES = tests/shim/loader/tool.c
tests_shim_loader_libtool_io_la_CFLAGS = $(LOADER_CFLAGS) -DLOOK_UP='"PMPI_"' -DLIFE_CYCLE_ONLY
tests_shim_loader_libtool_io_la_LDFLAGS = $(LOADER_LDFLAGS)

check_LTLIBRARIES += tests/shim/loader/libread_only.la
tests_shim_loader_libread_only_la_SOURCES = tests/shim/loader/read_only.c
tests_shim_loader_libread_only_la_CFLAGS = $(LOADER_CFLAGS)
tests_shim_loader_libread_only_la_LDFLAGS = $(LOADER_LDFLAGS)

check_LTLIBRARIES += tests/shim/loader/libstub.la
tests_shim_loader_libstub_la_SOURCES = tests/shim/loader/stub.c
tests_shim_loader_libstub_la_CFLAGS = $(LOADER_CFLAGS)
tests_shim_loader_libstub_la_LDFLAGS = $(LOADER_LDFLAGS) -Wl,--hash-style=sysv

check_LTLIBRARIES += tests/shim/loader/libpartial_stub.la
tests_shim_loader_libpartial_stub_la_SOURCES = tests/shim/loader/stub.c
tests_shim_loader_libpartial_stub_la_CFLAGS = $(LOADER_CFLAGS) -DPARTIAL
tests_shim_loader_libpartial_stub_la_LDFLAGS = $(LOADER_LDFLAGS)

check_LTLIBRARIES += tests/shim/loader/libserial.la
tests_shim_loader_libserial_la_SOURCES = tests/shim/loader/serial.c
tests_shim_loader_libserial_la_CFLAGS = $(LOADER_CFLAGS)
tests_shim_loader_libserial_la_LDFLAGS = $(LOADER_LDFLAGS)
tests_shim_loader_libserial_la_LIBADD = tests/shim/loader/libstub.la

check_LTLIBRARIES += tests/shim/loader/libstub_pmpi.la
tests_shim_loader_libstub_pmpi_la_SOURCES = $(STUB_AND_STEPS)
tests_shim_loader_libstub_pmpi_la_CFLAGS = $(LOADER_CFLAGS) -DPROFILING
tests_shim_loader_libstub_pmpi_la_LDFLAGS = $(LOADER_LDFLAGS)

check_LTLIBRARIES += tests/shim/loader/libunknown_mpi.la
tests_shim_loader_libunknown_mpi_la_SOURCES = $(STUB_AND_STEPS)
tests_shim_loader_libunknown_mpi_la_CFLAGS = $(LOADER_CFLAGS) -DPROFILING -DREAL
tests_shim_loader_libunknown_mpi_la_LDFLAGS = $(LOADER_LDFLAGS)

check_LTLIBRARIES += tests/shim/loader/libother_mpi.la
tests_shim_loader_libother_mpi_la_SOURCES = $(STUB_AND_STEPS)
tests_shim_loader_libother_mpi_la_CFLAGS = $(LOADER_CFLAGS) -DPROFILING -DREAL \
	-DOTHER_ABI=$(OTHER_ABI_MARK)
tests_shim_loader_libother_mpi_la_LDFLAGS = $(LOADER_LDFLAGS)

LOADER_CHECKS = tests/shim/loader/around.sh tests/shim/loader/aside.sh \
	tests/shim/loader/fortran.sh tests/shim/loader/picked.sh
TESTS += $(LOADER_CHECKS)
EXTRA_DIST += $(LOADER_CHECKS) tests/shim/loader/fortran.F90 tests/shim/loader/fortran_tool.c
