# PGS_MPI: finds the host MPI. The library is compiled against its header but never linked to it.
#   MPI_CFLAGS, MPI_LIBS  from the compiler wrapper; only tests, tools and examples use MPI_LIBS
#   MPIEXEC, MPIFC        the launcher and the Fortran wrapper (or nothing), for the tests
#   PGS_ABI               mpich, openmpi or abi; builds that differ in it install side by side
AC_DEFUN([PGS_MPI], [
AC_ARG_VAR([MPICC], [the MPI C compiler wrapper (default: mpicc.mpich, then mpicc)])
AC_ARG_VAR([MPIFC], [the MPI Fortran wrapper for the tests (default: the one beside MPICC)])
AC_ARG_VAR([MPIEXEC], [the launcher for the tests (default: the one beside MPICC)])
AS_IF([test -z "$MPICC"], [AC_CHECK_PROGS([MPICC], [mpicc.mpich mpicc])])
_PGS_MPI_FLAGS

pgs_saved_CPPFLAGS=$CPPFLAGS pgs_saved_LIBS=$LIBS
CPPFLAGS="$MPI_CFLAGS $CPPFLAGS" LIBS="$MPI_LIBS $LIBS"
_PGS_MPI_ABI
_PGS_MPI_LIBRARY
_PGS_MPI_FORTRAN_ENTRIES
CPPFLAGS=$pgs_saved_CPPFLAGS LIBS=$pgs_saved_LIBS

_PGS_MPI_BESIDE([MPIEXEC], [mpiexec mpirun])
: "${MPIEXEC:=mpiexec}"
# The standard ABI's Fortran bindings are not part of any MPI yet.
AS_IF([test "$PGS_ABI" != abi], [_PGS_MPI_BESIDE([MPIFC], [mpifort mpif90 mpiifx mpiifort])])
_PGS_MPI_FORTRAN
])

AC_DEFUN([_PGS_MPI_FLAGS], [
AS_IF([test -n "$MPICC" && pgs_show=`$MPICC -show 2>/dev/null`], [],
      [AC_MSG_ERROR([no working MPI compiler wrapper${MPICC:+ at $MPICC}: install MPICH (Debian: mpich libmpich-dev) or set MPICC])])
pgs_linker=
for pgs_word in `echo "$pgs_show" | tr -d '"'`; do
    AS_CASE([$pgs_linker$pgs_word],
            [-Xlinker], [pgs_linker=-Wl,; continue],
            [-I*], [MPI_CFLAGS="$MPI_CFLAGS -isystem ${pgs_word@%:@-I}"],
            [-D*], [MPI_CFLAGS="$MPI_CFLAGS $pgs_word"],
            [-L/usr/lib* | -l* | -Wl,*], [MPI_LIBS="$MPI_LIBS $pgs_linker$pgs_word"],
            [-L*], [MPI_LIBS="$MPI_LIBS $pgs_word -Wl,-rpath,${pgs_word@%:@-L}"])
    pgs_linker=
done
AC_SUBST([MPI_CFLAGS])
AC_SUBST([MPI_LIBS])
])

# _PGS_MPI_HEADER_SAYS(CONDITION, IF-SO, IF-NOT)
AC_DEFUN([_PGS_MPI_HEADER_SAYS], [AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
#include <mpi.h>
#if !($1)
#error "no"
#endif
]])], [$2], [$3])])

AC_DEFUN([_PGS_MPI_ABI], [
AC_MSG_CHECKING([the ABI of $MPICC])
_PGS_MPI_HEADER_SAYS([MPI_VERSION >= 3], [],
                     [AC_MSG_ERROR([$MPICC has no mpi.h of MPI 3 or later; see config.log])])
_PGS_MPI_HEADER_SAYS([defined MPI_ABI_VERSION && MPI_ABI_VERSION >= 1], [PGS_ABI=abi],
  [_PGS_MPI_HEADER_SAYS([defined OPEN_MPI], [PGS_ABI=openmpi],
    [_PGS_MPI_HEADER_SAYS([defined MPICH_NAME], [PGS_ABI=mpich],
      [AC_MSG_ERROR([pgshim knows the ABIs of MPICH, of Open MPI and of the MPI-5 standard])])])])
AC_MSG_RESULT([$PGS_ABI])
AC_SUBST([PGS_ABI])
AC_DEFINE_UNQUOTED([PGS_ABI], ["$PGS_ABI"], [The ABI of this build: mpich, openmpi or abi.])
AM_CONDITIONAL([ABI_MPICH], [test "$PGS_ABI" = mpich])
AM_CONDITIONAL([ABI_OPEN_MPI], [test "$PGS_ABI" = openmpi])
])

# The file that a program linked by MPICC loads, or just its name where ldd cannot tell.
AC_DEFUN([_PGS_MPI_LIBRARY], [
AC_MSG_CHECKING([for the library of $MPICC])
pgs_pattern='libmpi\(ch\|_[[a-z]]*\)\{0,1\}\.so[[.0-9]]*'
AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <mpi.h>]], [[return MPI_Init(0, 0);]])],
    [pgs_library=`ldd ./conftest$EXEEXT 2>/dev/null |
         sed -n "s%^[[[:space:]]]*$pgs_pattern => \(/.*\) (0x.*%\2%p" | sed 1q`],
    [AC_MSG_ERROR([cannot link a program with $MPI_LIBS; see config.log])])
AS_CASE([$PGS_ABI],
        [mpich], [: "${pgs_library:=libmpi.so.12}"],
        [openmpi], [: "${pgs_library:=libmpi.so.40}"],
        [: "${pgs_library:=libmpi_abi.so.1}"])
AC_MSG_RESULT([$pgs_library])
AC_DEFINE_UNQUOTED([PGS_HOST_LIBRARY], ["$pgs_library"],
                   [The MPI to open when the program has none.])
])

# _PGS_MPI_BESIDE(VARIABLE, NAMES): unless VARIABLE is set, the first of the commands NAMES that has
# MPICC's directory and suffix, as mpiexec.mpich goes with mpicc.mpich.
AC_DEFUN([_PGS_MPI_BESIDE], [
for pgs_name in $2; do
    pgs_command=`echo "$MPICC" | sed -n "s%mpi[[a-z]]*\(_abi\)\{0,1\}\([[^/ ]]*\)\( .*\)\{0,1\}\$%$pgs_name\2%p"`
    AS_IF([test -z "$$1" && command -v "$pgs_command" >/dev/null 2>&1], [$1=$pgs_command])
done
])

# pgshim's Fortran entry points hand arrays of INTEGER to C as they are.
AC_DEFUN([_PGS_MPI_FORTRAN_ENTRIES], [
pgs_fortran_entries=no
AS_IF([test "$PGS_ABI" != abi],
      [AC_COMPILE_IFELSE([AC_LANG_SOURCE([[#include <mpi.h>
           _Static_assert(sizeof(MPI_Fint) == sizeof(int), "");]])], [pgs_fortran_entries=yes],
           [AC_MSG_WARN([this MPI's Fortran INTEGER is not a C int: do not preload pgshim into Fortran programs])])])
AM_CONDITIONAL([FORTRAN_ENTRIES], [test "$pgs_fortran_entries" = yes])
])

AC_DEFUN([_PGS_MPI_FORTRAN], [
AC_MSG_CHECKING([for an MPI Fortran compiler for the tests])
printf 'program p\n use mpi_f08\n call MPI_Init()\nend program\n' >conftest.f90
AS_IF([test -n "$MPIFC" && $MPIFC conftest.f90 -o conftest$EXEEXT >&AS_MESSAGE_LOG_FD 2>&1],
      [], [MPIFC=])
rm -f conftest.f90 conftest$EXEEXT
AC_MSG_RESULT([${MPIFC:-none}])
])
