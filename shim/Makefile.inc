libpgshim_la_SOURCES += shim/host_bugs.c shim/host_bugs.h shim/route/router.c shim/route/router.h \
	shim/runtime.c shim/runtime.h shim/route/site_rules.c shim/route/site_rules.h shim/ucx.c
libpgshim_la_SOURCES += shim/mpi/alias.c shim/mpi/alias.h shim/mpi/alloc.c shim/mpi/call.h \
	shim/mpi/calls.def shim/mpi/collective.c shim/mpi/collective.h shim/mpi/comms.c \
	shim/mpi/comms.h shim/mpi/describe.c shim/mpi/describe.h shim/mpi/entries.c shim/mpi/init.c \
	shim/mpi/init.h shim/mpi/params.h shim/mpi/pass.c shim/mpi/polls.h shim/mpi/predefined.c \
	shim/mpi/predefined.h shim/mpi/raise.c shim/mpi/routed.c shim/mpi/watch.c shim/mpi/watch.h
libpgshim_la_SOURCES += shim/mpi/bypass.c shim/mpi/bypass.h shim/mpi/idle.c shim/mpi/idle.h \
	shim/mpi/interpose.c shim/mpi/interpose.h shim/mpi/rebind.c
libpgshim_la_SOURCES += shim/asan.c
if HAVE_CUDA
libpgshim_la_SOURCES += shim/mpi/staged.c shim/mpi/staged.h shim/mpi/staged_plan.c \
	shim/mpi/staged_query.c shim/mpi/staged_refuse.c shim/mpi/staged_requests.c
endif
