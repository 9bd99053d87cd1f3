libengine_la_SOURCES += algos/kernels/isa.h algos/kernels/dispatch.c algos/kernels/kernels.h \
	algos/kernels/operands.c algos/kernels/operands.h algos/kernels/scalar.c algos/kernels/scalar.h

# One source, compiled once for each instruction set. A fused multiply-add would round differently.
KERNEL_SOURCES = algos/kernels/formats.h algos/kernels/loops.h algos/kernels/operators.h \
	algos/kernels/simd.c algos/kernels/vector.h
KERNEL_CFLAGS = $(AM_CFLAGS) -ffp-contract=off

noinst_LTLIBRARIES += algos/kernels/libportable.la
libengine_la_LIBADD += algos/kernels/libportable.la
algos_kernels_libportable_la_SOURCES = $(KERNEL_SOURCES)
algos_kernels_libportable_la_CFLAGS = $(KERNEL_CFLAGS)

if X86_64
noinst_LTLIBRARIES += algos/kernels/libavx2.la algos/kernels/libavx512.la
libengine_la_LIBADD += algos/kernels/libavx2.la algos/kernels/libavx512.la
algos_kernels_libavx2_la_SOURCES = $(KERNEL_SOURCES)
algos_kernels_libavx2_la_CFLAGS = $(KERNEL_CFLAGS) -DPGS_VECTOR=32 -mavx2 -mf16c
algos_kernels_libavx512_la_SOURCES = $(KERNEL_SOURCES)
algos_kernels_libavx512_la_CFLAGS = $(KERNEL_CFLAGS) -DPGS_VECTOR=64 -mavx512f -mavx512bw \
	-mavx512dq -mavx512vl
endif
