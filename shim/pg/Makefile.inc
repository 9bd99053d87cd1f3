include_HEADERS += include/pg.h include/pg_mpi.h
libpgshim_la_SOURCES += shim/pg/bridge.c shim/pg/collective.c shim/pg/collective.h \
	shim/pg/create.c shim/pg/describe.c shim/pg/destroy.c shim/pg/group.c shim/pg/group.h \
	shim/pg/host_call.c shim/pg/host_call.h shim/pg/host_ops.c shim/pg/host_ops.h \
	shim/pg/host_post.c shim/pg/host_post.h shim/pg/library.c shim/pg/memory.c \
	shim/pg/monitored_barrier.c shim/pg/point_to_point.c shim/pg/point_to_point.h \
	shim/pg/receive.c shim/pg/receive.h shim/pg/report.c shim/pg/retired.c shim/pg/retired.h \
	shim/pg/roll.c shim/pg/roll.h shim/pg/stretch.c shim/pg/stretch.h shim/pg/staging.c \
	shim/pg/staging.h shim/pg/status.c shim/pg/status.h shim/pg/thread.c shim/pg/thread.h \
	shim/pg/transfer.c shim/pg/transfer.h shim/pg/types.c shim/pg/types.h shim/pg/wait.c \
	shim/pg/work.c shim/pg/work.h
