# PGS_DEFINE_DIRECTORY(MACRO, VARIABLE, DESCRIPTION): an installation directory in config.h, so that
# a new prefix rebuilds what uses it.
AC_DEFUN([PGS_DEFINE_DIRECTORY], [
pgs_directory=$(
    test "x$prefix" != xNONE || prefix=$ac_default_prefix
    test "x$exec_prefix" != xNONE || exec_prefix=$prefix
    eval "pgs_once=\"$$2\""
    eval "echo \"$pgs_once\""
)
AC_DEFINE_UNQUOTED([$1], ["$pgs_directory"], [$3])
])
