libengine_la_SOURCES += core/base.h core/error.c core/error.h core/float_mode.h
libengine_la_SOURCES += core/settings/settings.c core/settings/settings.def \
	core/settings/settings.h core/settings/file.c core/settings/file.h core/settings/sources.c \
	core/settings/values.c core/settings/values.h
libengine_la_SOURCES += core/machine/copy.c core/machine/copy.h core/machine/crowd.c \
	core/machine/crowd.h core/machine/descriptor.c core/machine/descriptor.h core/machine/memory.c \
	core/machine/memory.h core/machine/process.c core/machine/process.h \
	core/machine/topology.c core/machine/topology.h
libengine_la_SOURCES += core/host/host.c core/host/host.h core/host/job.c core/host/job.h \
	core/host/objects.c core/host/objects.h core/host/pending.c core/host/pending.h \
	core/host/providers.c core/host/providers.h \
	core/host/quirks.c core/host/quirks.h core/host/neighbors.c core/host/neighbors.h \
	core/host/status.c core/host/status.h core/host/hosts.c core/host/hosts.h
libengine_la_SOURCES += core/engine/counting.c core/machine/thread.c \
	core/machine/thread.h
libengine_la_SOURCES += core/types/buffer.c core/types/buffer.h core/types/checkers.c \
	core/types/checkers.h core/types/layout.h core/types/layout_cache.c core/types/layout_decode.c \
	core/types/layout_pack.c core/types/layout_recipe.c core/types/layout_recipe.h \
	core/types/layout_tree.c core/types/layout_tree.h core/types/layout_walk.c core/types/op.c \
	core/types/op.h core/types/overlap.c core/types/predefined.c core/types/predefined.h \
	core/types/reduction.h
libengine_la_SOURCES += core/engine/backoff.c core/engine/backoff.h core/engine/bootstrap.c \
	core/engine/bootstrap.h core/engine/control.c core/engine/control.h core/engine/doorbell.c \
	core/engine/doorbell.h core/engine/handshake.c core/engine/handshake.h core/engine/hook.c \
	core/engine/hook.h core/engine/lock.c core/engine/lock.h core/engine/request_pool.c \
	core/engine/request_pool.h core/engine/parts.c core/engine/parts.h \
	core/engine/needs.c core/engine/needs.h core/engine/transport.c core/engine/transport.h \
	core/engine/progress_thread.c core/engine/progress_thread.h \
	core/engine/queue.c core/engine/queue.h core/engine/request.c core/engine/request.h \
	core/engine/task.c core/engine/task.h core/engine/team.c core/engine/team.h core/engine/wait.c \
	core/engine/wait.h core/engine/stopwatch.h
libengine_la_SOURCES += core/shm/board.c core/shm/board.h core/shm/diagnose.c \
	core/shm/kernel_copy.c core/shm/kernel_copy.h \
	core/shm/filler.c core/shm/filler.h core/shm/heap.c core/shm/heap.h core/shm/segment.c \
	core/shm/segment.h core/shm/shape.c core/shm/shape.h core/shm/views.c core/shm/views.h \
	core/shm/pool.c core/shm/pool.h core/shm/share.c core/shm/share.h core/shm/tree.c core/shm/tree.h
