if FORTRAN_ENTRIES
libpgshim_la_SOURCES += shim/mpi/fortran/entries.c shim/mpi/fortran/arguments.h \
	shim/mpi/fortran/convert.c shim/mpi/fortran/convert.h \
	shim/mpi/fortran/sentinels.c shim/mpi/fortran/sentinels.h \
	shim/mpi/fortran/tools.c shim/mpi/fortran/tools.h
endif
