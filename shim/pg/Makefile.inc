include_HEADERS += include/pg.h include/pg_mpi.h
libpgshim_la_SOURCES += shim/pg/report.c
