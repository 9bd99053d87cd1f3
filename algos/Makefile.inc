libengine_la_SOURCES += algos/shm/shape.c algos/shm/shape.h
libengine_la_SOURCES += algos/tuning.c algos/tuning.h algos/tuning_file.c
