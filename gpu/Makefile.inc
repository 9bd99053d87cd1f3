libengine_la_SOURCES += gpu/absent.c gpu/gpu.h
