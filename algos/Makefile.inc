libengine_la_SOURCES += algos/select/rules.c algos/select/rules.h algos/select/select.c \
	algos/select/select.h algos/select/tuning.c algos/select/tuning.h algos/select/tuning_file.c
shm_algorithm_sources = algos/shm/across.c algos/shm/across.h algos/shm/alone.c \
	algos/shm/announce.c algos/shm/blocks.h algos/shm/carry.c algos/shm/carry.h algos/shm/chain.c \
	algos/shm/direct.c algos/shm/eager.c algos/shm/fold.c algos/shm/ragged.c \
	algos/shm/outbox.c algos/shm/outbox.h algos/shm/refusal.c algos/shm/relay.c algos/shm/shm.h \
	algos/shm/split.c algos/shm/stream.c algos/shm/tree.c
libengine_la_SOURCES += $(shm_algorithm_sources) algos/kernels/partial.h
libengine_la_SOURCES += algos/host/bytes.c algos/host/bytes.h algos/host/collective.c \
	algos/host/host.h algos/host/message.c algos/host/ops.c algos/host/ops.h algos/host/original.c \
	algos/host/post.c algos/host/post.h algos/host/receive.c algos/host/receive.h \
	algos/host/held.c algos/host/held.h
libengine_la_SOURCES += algos/messages/arrival.c algos/messages/arrival.h \
	algos/messages/channel.c algos/messages/channel.h algos/messages/explain.c \
	algos/messages/explain.h algos/messages/inspect.c algos/messages/inspect.h \
	algos/messages/message.c algos/messages/message.h algos/messages/messages.c \
	algos/messages/messages.h algos/messages/prepare.c algos/messages/prepare.h \
	algos/messages/progress.c algos/messages/progress.h algos/messages/rounds.c \
	algos/messages/rounds.h \
	algos/messages/receive.c algos/messages/receive.h algos/messages/ring.h algos/messages/send.c \
	algos/messages/send.h algos/messages/shortcuts.h algos/messages/spares.c \
	algos/messages/spares.h \
	algos/messages/table.c algos/messages/table.h algos/messages/transport.c \
	algos/messages/transport.h
libengine_la_SOURCES += algos/schedules/barrier.c algos/schedules/bcast.c algos/schedules/blocks.c \
	algos/schedules/funnel.c algos/schedules/neighbors.c algos/schedules/reduce.c \
	algos/schedules/schedules.h
