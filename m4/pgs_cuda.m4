# PGS_CUDA: finds the CUDA and NCCL headers.
AC_DEFUN([PGS_CUDA], [])
