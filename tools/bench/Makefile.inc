# The part of pgshim-bench that needs only an MPI. tools/bench/compare builds it for each peer.
BENCH_PLAIN_FILES = tools/bench/chart.c tools/bench/collectives.c tools/bench/collectives.h \
	tools/bench/contenders.c tools/bench/contenders.h tools/bench/grid.c tools/bench/limits.c \
	tools/bench/main.c tools/bench/modes.c tools/bench/modes.h tools/bench/options.c \
	tools/bench/options.h tools/bench/overheads.c tools/bench/print.c tools/bench/print.h \
	tools/bench/ranks.c tools/bench/ranks.h tools/bench/results.c tools/bench/results.h \
	tools/bench/samples.c tools/bench/samples.h tools/bench/timing.c tools/bench/timing.h \
	tools/bench/alltoallv.c tools/bench/api.c tools/bench/api.h tools/bench/buffers.c \
	tools/bench/buffers.h tools/bench/messages.c tools/bench/patterns.c tools/bench/patterns.h \
	tools/bench/payload.c tools/bench/payload.h tools/bench/matching.c tools/bench/matching.h \
	tools/bench/second_grid.c tools/bench/datatypes.c

abiexec_PROGRAMS += pgshim-bench
pgshim_bench_SOURCES = $(BENCH_PLAIN_FILES) tools/bench/engine.c tools/bench/engine.h \
	tools/bench/tune.c tools/bench/tune_rules.c tools/bench/tune_rules.h tools/bench/native.c
if HAVE_CUDA
pgshim_bench_SOURCES += tools/bench/device.c
endif
# The engine of --tune needs its own way into the host's loop; the flags keep the objects apart.
pgshim_bench_SOURCES += shim/ucx.c
pgshim_bench_CFLAGS = $(AM_CFLAGS)
# pgshim comes before the MPI, so that MPI_* leads to it and PMPI_* to the host.
pgshim_bench_LDADD = libpgshim.la tools/libtuning_writer.la libengine.la $(MPI_LIBS) -lm
dist_man_MANS += tools/bench/pgshim-bench.1

EXTRA_DIST += tools/bench/compare tools/packages.sh tools/peers.sh

# make compare [COMPARE='--quick peers']
.PHONY: compare
compare: libpgshim.la pgshim-bench
	$(srcdir)/tools/bench/compare $(COMPARE)

.PHONY: print-bench-sources
print-bench-sources:
	@echo $(filter %.c,$(BENCH_PLAIN_FILES)) core/error.c core/report/quote.c core/settings/values.c
