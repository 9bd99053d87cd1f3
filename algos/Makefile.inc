libengine_la_SOURCES += algos/rules.c algos/rules.h \
	algos/select.c algos/select.h algos/tuning.c algos/tuning.h \
	algos/tuning_file.c algos/shm/across.c algos/shm/across.h algos/shm/alone.c \
	algos/shm/blocks.h algos/shm/board.c algos/shm/board.h algos/shm/diagnose.c \
	algos/shm/direct.c algos/shm/eager.c algos/shm/filler.c algos/shm/filler.h algos/shm/fold.c \
	algos/shm/heap.c algos/shm/heap.h algos/shm/outbox.c algos/shm/outbox.h algos/shm/relay.c \
	algos/shm/segment.c algos/shm/shape.c algos/shm/shape.h algos/shm/shm.h algos/shm/split.c \
	algos/shm/stream.c algos/shm/tree.c
