noinst_PROGRAMS += examples/solver
examples_solver_LDADD = $(MPI_LIBS) -lm
EXTRA_DIST += quickstart

check_PROGRAMS += examples/master_worker examples/shuffle
examples_master_worker_LDADD = libpgshim.la
examples_master_worker_LDFLAGS = -no-install
examples_shuffle_LDADD = libpgshim.la
examples_shuffle_LDFLAGS = -no-install
EXTRA_DIST += examples/cuda_allreduce.cu
if HAVE_NVCC
GPU_EXAMPLE = examples/cuda_allreduce
check_SCRIPTS = $(GPU_EXAMPLE)
CLEANFILES += examples/cuda_allreduce
examples/cuda_allreduce: examples/cuda_allreduce.cu
	$(AM_V_GEN)$(MKDIR_P) examples && $(NVCC) -DMPICH_SKIP_MPICXX -DOMPI_SKIP_MPICXX $(MPI_CFLAGS) \
		-c -o $@.o $(srcdir)/examples/cuda_allreduce.cu && \
		$(NVCC) -o $@ $@.o $(filter -L% -l%,$(MPI_LIBS)) && rm $@.o
endif
