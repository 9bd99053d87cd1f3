# The links and the model need no CUDA, so pgshim-info can describe a GPU machine from any build.
libengine_la_SOURCES += gpu/gpu.h gpu/links.c gpu/links.h gpu/model.c gpu/model.h gpu/nvml.c \
	gpu/nvml.h gpu/ordering.h gpu/stream.h gpu/streamed.h gpu/pipe.h

if HAVE_CUDA
AM_CPPFLAGS += $(CUDA_CFLAGS)
libengine_la_SOURCES += gpu/allowance.c gpu/allowance.h gpu/bounce.c gpu/bounce.h gpu/clique.h \
	gpu/context.c gpu/context.h gpu/copier.c gpu/copier.h gpu/driver.c gpu/driver.h \
	gpu/exchange.c gpu/exchange.h gpu/gpu.c \
	gpu/nccl_path.c gpu/ordering.c gpu/pool.c gpu/pool.h gpu/residence.c gpu/residence.h \
	gpu/sliced.c gpu/sliced.h gpu/stage.c gpu/stage.h gpu/staged_path.c gpu/stream.c \
	gpu/streamed.c gpu/team.h gpu/turn.c gpu/turn.h gpu/vote.c gpu/vote.h gpu/watch.c \
	gpu/pipe.c gpu/whole.c gpu/wrap.c
if HAVE_NCCL
libengine_la_SOURCES += gpu/clique.c gpu/nccl_calls.c gpu/nccl_library.c gpu/nccl_library.h \
	gpu/worker.c gpu/worker.h
else
libengine_la_SOURCES += gpu/clique_absent.c
endif
else
libengine_la_SOURCES += gpu/absent.c
endif
