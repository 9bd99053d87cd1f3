libengine_la_SOURCES += core/base.h core/error.c core/error.h core/op.c core/op.h core/reduction.h
libengine_la_SOURCES += core/topology.c core/topology.h
libengine_la_SOURCES += core/settings.c core/settings.def core/settings.h core/values.c core/values.h
libengine_la_SOURCES += core/layout.c core/layout.h core/layout_decode.c core/layout_recipe.c \
	core/layout_recipe.h core/layout_tree.c core/layout_tree.h core/layout_walk.c
