# PGS_CUDA: finds the CUDA and NCCL headers. Both libraries are opened at run time, never linked.
AC_DEFUN([PGS_CUDA], [
AC_ARG_WITH([cuda], [AS_HELP_STRING([--with-cuda@<:@=DIR@:>@],
            [take CUDA device buffers; DIR holds include/cuda.h (default: if found)])],
            [], [with_cuda=auto])
AC_ARG_WITH([nccl], [AS_HELP_STRING([--with-nccl@<:@=DIR@:>@],
            [run large GPU collectives over NCCL; DIR holds include/nccl.h (default: if found)])],
            [], [with_nccl=auto])
AC_ARG_VAR([NVCC], [the CUDA compiler, for the example only])

PGS_FIND_HEADER([cuda], [CUDA 12 or later], [CUDA_VERSION >= 12000],
                [$CUDA_HOME $CUDA_PATH /usr/local/cuda /opt/cuda])
AS_IF([test $have_cuda = no], [
    AS_CASE([$with_nccl], [auto | no], [with_nccl=no],
            [AC_MSG_ERROR([--with-nccl needs the CUDA headers too: add --with-cuda=DIR])])])
PGS_FIND_HEADER([nccl], [NCCL 2.14 or later], [NCCL_VERSION_CODE >= 21400], [$NCCL_HOME])

AS_IF([test $have_cuda = yes], [
    AC_DEFINE([PGS_HAVE_CUDA], [1], [Whether device buffers are taken.])
    AC_PATH_PROG([NVCC], [nvcc], [], [${pgs_cuda_dir:+$pgs_cuda_dir/bin$PATH_SEPARATOR}$PATH])])
AS_IF([test $have_nccl = yes], [AC_DEFINE([PGS_HAVE_NCCL], [1], [Whether NCCL may be used.])])
AC_SUBST([CUDA_CFLAGS])
AM_CONDITIONAL([HAVE_CUDA], [test $have_cuda = yes])
AM_CONDITIONAL([HAVE_NCCL], [test $have_nccl = yes])
AM_CONDITIONAL([HAVE_NVCC], [test $have_cuda = yes && test -x "$NVCC"])
])

# PGS_FIND_HEADER(NAME, WHAT, CONDITION, USUAL PREFIXES): obeys --with-NAME, sets have_NAME and
# pgs_NAME_dir, and adds to CUDA_CFLAGS.
AC_DEFUN([PGS_FIND_HEADER], [
AC_MSG_CHECKING([for the headers of $2])
have_$1=no
AS_CASE([$with_$1], [no], [pgs_prefixes=], [auto | yes], [pgs_prefixes="default $4"],
        [pgs_prefixes=$with_$1])
pgs_saved_cppflags=$CPPFLAGS
for pgs_prefix in $pgs_prefixes; do
    pgs_flags=$CUDA_CFLAGS
    AS_IF([test "$pgs_prefix" != default], [
        test -f "$pgs_prefix/include/$1.h" || continue
        pgs_flags="-isystem $pgs_prefix/include $pgs_flags"])
    CPPFLAGS="$pgs_flags $pgs_saved_cppflags"
    AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <$1.h>]], [[_Static_assert($3, "too old");]])], [
        have_$1=yes
        CUDA_CFLAGS=$pgs_flags
        test "$pgs_prefix" = default || pgs_$1_dir=$pgs_prefix
        break])
done
CPPFLAGS=$pgs_saved_cppflags
AC_MSG_RESULT([$have_$1${pgs_$1_dir:+, in $pgs_$1_dir}])
AS_CASE([$have_$1/$with_$1], [yes/* | */auto | */no], [],
        [AC_MSG_ERROR([--with-$1: found no $1.h of $2 that compiles (looked in: $pgs_prefixes).
Name the directory that holds include/$1.h in --with-$1=DIR, or use --without-$1.])])
])
