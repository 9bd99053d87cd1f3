libengine_la_SOURCES += core/base.h core/error.c core/error.h core/op.c core/op.h core/reduction.h
libengine_la_SOURCES += core/topology.c core/topology.h
