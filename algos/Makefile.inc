libengine_la_SOURCES += algos/shm/shape.c algos/shm/shape.h
libengine_la_SOURCES += algos/tuning.c algos/tuning.h algos/tuning_file.c
libengine_la_SOURCES += algos/select.c algos/select.h algos/shm/across.c algos/shm/across.h \
	algos/shm/alone.c algos/shm/board.c \
	algos/shm/board.h algos/shm/diagnose.c algos/shm/direct.c algos/shm/eager.c algos/shm/fold.c \
	algos/shm/heap.c algos/shm/heap.h algos/shm/outbox.c algos/shm/outbox.h algos/shm/relay.c \
	algos/shm/segment.c algos/shm/shm.h algos/shm/split.c algos/shm/stream.c algos/shm/tree.c
