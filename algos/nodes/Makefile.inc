libengine_la_SOURCES += algos/nodes/allgather.c algos/nodes/allgather_lanes.c \
	algos/nodes/alltoall.c algos/nodes/alltoallv.c algos/nodes/barrier.c algos/nodes/bcast.c \
	algos/nodes/combine.c algos/nodes/combine.h algos/nodes/gather.c algos/nodes/lanes.c \
	algos/nodes/leaders.c algos/nodes/map.c algos/nodes/map.h algos/nodes/merge.c \
	algos/nodes/merge.h algos/nodes/create.c algos/nodes/nodes.h algos/nodes/partial.c \
	algos/nodes/partial.h algos/nodes/pieces.h algos/nodes/plan.c algos/nodes/plan.h \
	algos/nodes/post.c algos/nodes/post.h algos/nodes/reduce_scatter.c algos/nodes/scatter.c
