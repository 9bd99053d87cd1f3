libengine_la_SOURCES += core/base.h core/error.c core/error.h core/op.c core/op.h core/reduction.h
libengine_la_SOURCES += core/topology.c core/topology.h
libengine_la_SOURCES += core/settings.c core/settings.def core/settings.h core/values.c core/values.h
libengine_la_SOURCES += core/layout.c core/layout.h core/layout_decode.c core/layout_recipe.c \
	core/layout_recipe.h core/layout_tree.c core/layout_tree.h core/layout_walk.c
libengine_la_SOURCES += core/buffer.c core/buffer.h core/copy.c core/copy.h core/crowd.c core/crowd.h \
	core/hook.c core/hook.h core/host.c core/host.h core/job.c core/job.h core/memory.c \
	core/memory.h core/roll_call.c core/roll_call.h \
	core/task.c core/task.h core/team.c core/team.h core/wait.c core/wait.h
