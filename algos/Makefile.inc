libengine_la_SOURCES += algos/shm/shape.c algos/shm/shape.h
