noinst_PROGRAMS += examples/solver
examples_solver_LDADD = $(MPI_LIBS) -lm
EXTRA_DIST += quickstart

check_PROGRAMS += examples/master_worker examples/shuffle
examples_master_worker_LDADD = libpgshim.la
examples_master_worker_LDFLAGS = -no-install
examples_shuffle_LDADD = libpgshim.la
examples_shuffle_LDFLAGS = -no-install
