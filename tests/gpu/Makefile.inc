GPU_CHECKERS = tests/gpu/model
tests_gpu_model_LDADD = libengine.la $(UNIT_TEST_LIBS) -lm

if HAVE_CUDA
# The stand-ins land in tests/gpu/standin/.libs. The -rpath makes libtool build shared libraries.
STANDIN_CFLAGS = $(AM_CFLAGS) -fvisibility=default
STANDIN_LDFLAGS = -rpath /nowhere -Wl,-Bsymbolic-functions
GPU_STANDINS = tests/gpu/standin/libcuda.la tests/gpu/standin/libnvidia-ml.la \
	tests/gpu/standin/libopen-pal-standin.la tests/gpu/standin/libhwloc-nvml.la

tests_gpu_standin_libcuda_la_SOURCES = tests/gpu/standin/contexts.c tests/gpu/standin/control.c \
	tests/gpu/standin/copies.c tests/gpu/standin/graphs.c tests/gpu/standin/inside.h \
	tests/gpu/standin/memory.c tests/gpu/standin/standin.h tests/gpu/standin/streams.c
tests_gpu_standin_libcuda_la_CFLAGS = $(STANDIN_CFLAGS)
tests_gpu_standin_libcuda_la_LDFLAGS = $(STANDIN_LDFLAGS) -version-info 1

tests_gpu_standin_libnvidia_ml_la_SOURCES = tests/gpu/standin/nvml.c
tests_gpu_standin_libnvidia_ml_la_CFLAGS = $(STANDIN_CFLAGS)
tests_gpu_standin_libnvidia_ml_la_LDFLAGS = $(STANDIN_LDFLAGS) -version-info 1

tests_gpu_standin_libopen_pal_standin_la_SOURCES = tests/gpu/standin/open_pal.c
tests_gpu_standin_libopen_pal_standin_la_CFLAGS = $(STANDIN_CFLAGS)
tests_gpu_standin_libopen_pal_standin_la_LDFLAGS = $(STANDIN_LDFLAGS) -avoid-version

tests_gpu_standin_libhwloc_nvml_la_SOURCES = tests/gpu/standin/hwloc_nvml.c
tests_gpu_standin_libhwloc_nvml_la_CFLAGS = $(STANDIN_CFLAGS)
tests_gpu_standin_libhwloc_nvml_la_LDFLAGS = $(STANDIN_LDFLAGS) -avoid-version

if HAVE_NCCL
GPU_STANDINS += tests/gpu/standin/libnccl.la
tests_gpu_standin_libnccl_la_SOURCES = tests/gpu/standin/nccl_calls.c \
	tests/gpu/standin/nccl_comms.c tests/gpu/standin/nccl_groups.c \
	tests/gpu/standin/nccl_inside.h tests/gpu/standin/nccl_reduce.c
tests_gpu_standin_libnccl_la_CFLAGS = $(STANDIN_CFLAGS)
tests_gpu_standin_libnccl_la_LDFLAGS = $(STANDIN_LDFLAGS) -version-info 2
tests_gpu_standin_libnccl_la_LIBADD = tests/gpu/standin/libcuda.la -lm -lrt
endif

check_LTLIBRARIES += $(GPU_STANDINS) tests/gpu/libdevice.la
tests_gpu_libdevice_la_SOURCES = tests/gpu/device.c tests/gpu/device.h

check_LTLIBRARIES += tests/gpu/libmemories.la
tests_gpu_libmemories_la_SOURCES = tests/gpu/completion.c tests/gpu/completion.h \
	tests/gpu/memories.c tests/gpu/memories.h
GPU_TEST_LIBS = tests/gpu/libmemories.la tests/gpu/libdevice.la $(CALL_TEST_LIBS)

GPU_CHECKERS += tests/gpu/faults tests/gpu/memops tests/gpu/messages tests/gpu/nccl \
	tests/gpu/pipeline tests/gpu/plain tests/gpu/probe tests/gpu/refused tests/gpu/staged \
	tests/gpu/unrouted
tests_gpu_faults_LDADD = $(GPU_TEST_LIBS)
tests_gpu_memops_LDADD = $(GPU_TEST_LIBS)
tests_gpu_messages_LDADD = $(GPU_TEST_LIBS)
tests_gpu_nccl_LDADD = $(GPU_TEST_LIBS)
tests_gpu_pipeline_LDADD = $(GPU_TEST_LIBS)
tests_gpu_plain_LDADD = $(GPU_TEST_LIBS)
tests_gpu_refused_LDADD = $(GPU_TEST_LIBS)
tests_gpu_staged_LDADD = $(GPU_TEST_LIBS)
tests_gpu_unrouted_LDADD = $(GPU_TEST_LIBS)

GPU_CHECKERS += tests/gpu/late_peer
tests_gpu_late_peer_LDADD = tests/gpu/libdevice.la $(PG_TEST_LIBS)
tests_gpu_late_peer_LDFLAGS = -no-install
endif

GPU_SCRIPT_TESTS = tests/gpu/faults.sh tests/gpu/nccl.sh tests/gpu/plain.sh tests/gpu/staged.sh \
	tests/gpu/fortran.sh tests/gpu/nodes.sh tests/gpu/tools.sh
GPU_SCRIPT_TESTS += tests/gpu/one_gpu.sh
EXTRA_DIST += tests/gpu/own-host
check_PROGRAMS += $(GPU_CHECKERS)
TESTS += tests/gpu/model $(GPU_SCRIPT_TESTS)
EXTRA_DIST += $(GPU_SCRIPT_TESTS) tests/gpu/fortran.F90 tests/gpu/lib.sh tests/gpu/machines

check-gpu: all
if HAVE_CUDA
	$(MAKE) $(AM_MAKEFLAGS) $(GPU_CHECKERS) $(check_LTLIBRARIES) $(GPU_EXAMPLE) \
		tests/shim/route/roomy tests/shim/mpi/differential_gpu
	@gpus=$$(tests/gpu/probe); if test "$$gpus" -gt 0; then \
		echo "check-gpu: on $$gpus real GPUs, and on the stand-ins where a test needs more"; \
	else echo "check-gpu: no GPU here, so everything runs on the stand-ins"; fi
	$(MAKE) $(AM_MAKEFLAGS) check-TESTS check_PROGRAMS= check_LTLIBRARIES= \
		TESTS='tests/gpu/model $(GPU_SCRIPT_TESTS)'
else
	@echo 'check-gpu: this build has no CUDA; configure with --with-cuda' >&2; exit 1
endif
