AC_PREREQ([2.69])
AC_INIT([pgshim], [0.1.0])
AC_CONFIG_SRCDIR([core/types/op.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

# Autoconf clears core dumps away after each test, and would complain of the directory core/.
rm() {
    for pgs_name; do
        shift
        test "$pgs_name" = core && test -d core || set -- "$@" "$pgs_name"
    done
    command rm "$@"
}

AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static])
AS_IF([test "$enable_shared" = no], [AC_MSG_ERROR([pgshim is a shared library; drop --disable-shared])])
AS_CASE([$prefix$exec_prefix$libdir], [*' '*],
        [AC_MSG_ERROR([libtool cannot install into a path with a blank; choose another prefix])])
PKG_PROG_PKG_CONFIG
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([pthread_create], [pthread])

AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#ifndef __linux__
#error
#endif]], [[_Static_assert(sizeof(void *) == 8, "");]])], [],
                  [AC_MSG_ERROR([pgshim needs 64-bit Linux and a C11 compiler])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
WARNING_CFLAGS="-Wall -Wextra"
AS_IF([test "x$enable_werror" = xyes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

# GCC on x86 clears a struct of over 80 bytes with `rep stos`, which costs a short call a tenth of its
# time. With this flag it uses plain stores.
AC_MSG_CHECKING([for a flag against rep stos])
pgs_cflags=$CFLAGS
STORE_CFLAGS=-mstringop-strategy=libcall
CFLAGS="$CFLAGS -Werror $STORE_CFLAGS"
AC_COMPILE_IFELSE([AC_LANG_SOURCE([int x;])], [], [STORE_CFLAGS=])
CFLAGS=$pgs_cflags
AC_MSG_RESULT([${STORE_CFLAGS:-none}])
AC_SUBST([STORE_CFLAGS])

PKG_CHECK_MODULES([HWLOC], [hwloc >= 2.1], [],
                  [AC_MSG_ERROR([hwloc 2.1 or later is needed (Debian: libhwloc-dev)])])
PKG_CHECK_MODULES([CHECK], [check >= 0.13], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])
AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])

PGS_DEFINE_DIRECTORY([PGS_LIBDIR], [libdir], [Where pgshim-run looks for the library.])
PGS_DEFINE_DIRECTORY([PGS_SYSCONFDIR], [sysconfdir], [Where a site keeps its settings and tuning files.])

PGS_MPI
PGS_CUDA

AC_CONFIG_FILES([Makefile pgshim.pc tests.conf:tests/support/tests.conf.in])
AC_OUTPUT
