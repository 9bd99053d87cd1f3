# PGS_MPI: finds the host MPI. The library is compiled against its header but never linked to it.
AC_DEFUN([PGS_MPI], [
AC_ARG_VAR([MPICC], [the MPI C compiler wrapper (default: mpicc.mpich, then mpicc)])
AC_ARG_VAR([MPIEXEC], [the launcher for the tests (default: the one beside MPICC)])
AS_IF([test -z "$MPICC"], [AC_CHECK_PROGS([MPICC], [mpicc.mpich mpicc])])
pgs_show=`$MPICC -show 2>/dev/null` ||
    AC_MSG_ERROR([no working MPI compiler: install MPICH (Debian: mpich libmpich-dev) or set MPICC])
for pgs_word in $pgs_show; do
    AS_CASE([$pgs_word],
            [-I*], [MPI_CFLAGS="$MPI_CFLAGS -isystem ${pgs_word@%:@-I}"],
            [-D*], [MPI_CFLAGS="$MPI_CFLAGS $pgs_word"],
            [-L* | -l* | -Wl,*], [MPI_LIBS="$MPI_LIBS $pgs_word"])
done
: "${MPIEXEC:=`echo "$MPICC" | sed 's/mpicc\([[^/]]*\)$/mpiexec\1/'`}"
AC_SUBST([MPI_CFLAGS])
AC_SUBST([MPI_LIBS])
AC_DEFINE([PGS_HOST_LIBRARY], ["libmpich.so.12"], [The MPI to open when the program has none.])
])
