libengine_la_SOURCES += shim/route/route.c shim/route/route.h shim/route/site_rules.c \
	shim/route/site_rules.h shim/route/submit.c shim/route/submit.h
libengine_la_SOURCES += shim/teams/comms.c shim/teams/comms.h shim/teams/groups.c \
	shim/teams/groups.h shim/teams/retired.c shim/teams/retired.h shim/teams/set_up.c \
	shim/teams/set_up.h
libpgshim_la_SOURCES += shim/asan.c shim/runtime.c shim/runtime.h shim/ucx.c
libpgshim_la_SOURCES += shim/loader/bypass.c shim/loader/bypass.h shim/loader/idle.c \
	shim/loader/idle.h shim/loader/interpose.c shim/loader/interpose.h \
	shim/loader/message_calls.c shim/loader/message_calls.h
libpgshim_la_SOURCES += shim/mpi/alias.c shim/mpi/alias.h shim/mpi/alloc.c shim/mpi/buffered.c \
	shim/mpi/buffered.h shim/mpi/call.h shim/mpi/calls.def shim/mpi/collective.c \
	shim/mpi/collective.h shim/mpi/count.c shim/mpi/count.h shim/mpi/describe.c \
	shim/mpi/describe.h shim/mpi/entries.c shim/mpi/init.c shim/mpi/init.h shim/mpi/params.h \
	shim/mpi/pass.c shim/mpi/polling.c shim/mpi/polling.h shim/mpi/polls.c shim/mpi/polls.h \
	shim/mpi/transfers.c shim/mpi/transfers.h \
	shim/mpi/raise.c shim/mpi/rebind.c shim/mpi/typed_blocks.c shim/mpi/typed_blocks.h \
	shim/mpi/watch.c shim/mpi/watch.h
libpgshim_la_SOURCES += shim/mpi/await.c shim/mpi/await.h shim/mpi/carry.h shim/mpi/completion.c \
	shim/mpi/handles.c shim/mpi/handles.h shim/mpi/messages.c shim/mpi/messages.h \
	shim/mpi/probe.c shim/mpi/quick_completion.c shim/mpi/scheduled.c shim/mpi/scheduled.h \
	shim/mpi/statuses.c shim/mpi/statuses.h
if HAVE_CUDA
libpgshim_la_SOURCES += shim/mpi/staged.c shim/mpi/staged.h shim/mpi/staged_plan.c \
	shim/mpi/staged_query.c shim/mpi/staged_refuse.c shim/mpi/staged_requests.c
endif

# The same for every ABI, so the builds in one prefix share it.
lib_LTLIBRARIES = libpgshim-auto.la
libpgshim_auto_la_SOURCES = shim/loader/picker.c shim/loader/picker.h shim/asan.c core/error.c \
	core/host/objects.c core/host/providers.c
libpgshim_auto_la_LDFLAGS = -module -avoid-version \
	-Wl,--version-script=$(srcdir)/shim/loader/picker.map
EXTRA_libpgshim_auto_la_DEPENDENCIES = shim/loader/picker.map
EXTRA_DIST += shim/loader/picker.map
