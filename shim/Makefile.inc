libpgshim_la_SOURCES += shim/router.c shim/router.h shim/runtime.c shim/runtime.h shim/ucx.c
