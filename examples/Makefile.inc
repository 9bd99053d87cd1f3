noinst_PROGRAMS += examples/solver
examples_solver_LDADD = $(MPI_LIBS) -lm
EXTRA_DIST += quickstart
