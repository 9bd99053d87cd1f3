include_HEADERS += include/pg.h include/pg_mpi.h
libpgshim_la_SOURCES += shim/pg/bridge.c shim/pg/collectives.c shim/pg/create.c \
	shim/pg/group.c shim/pg/group.h shim/pg/library.c shim/pg/memory.c shim/pg/monitored_barrier.c \
	shim/pg/point_to_point.c shim/pg/status.c shim/pg/status.h shim/pg/types.c shim/pg/types.h \
	shim/pg/user_ops.c shim/pg/work.c shim/pg/work.h
