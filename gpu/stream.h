/* Marks and gates are declared in gpu.h; this is their clean-up. */
#ifndef PGS_GPU_STREAM_H
#define PGS_GPU_STREAM_H

void pgs_gates_release(void);

#endif
