/* What the stand-ins for libcuda.so.1, libnccl.so.2 and libnvidia-ml.so.1 offer besides those
 * libraries' own functions. They are for tests only, and stricter than the real ones:
 *
 *   - the CPU faults on a device address;
 *   - queued work happens only when its own stream or event is waited on, or polled twice;
 *   - a call without the right current context fails;
 *   - what the real libraries leave undefined, such as a dead handle, ends the process;
 *   - NCCL refuses two ranks on one GPU, host buffers and calls that do not match, and never tells
 *     a rank that its peer has failed.
 *
 * They also always do what the real libraries only may do:
 *
 *   - creating a stream, freeing or unpinning memory, a communicator's first kernel and
 *     ncclCommAbort wait for every stream that cuStreamWaitValue32 holds, and meanwhile no thread
 *     can queue work (cuda.h at cuStreamWaitValue32, and the CUDA programming guide's "Lazy
 *     Loading");
 *   - a query, a wait or an allocation on any thread spoils a graph capture, unless the thread's
 * mode is relaxed (cuda.h at cuThreadExchangeStreamCaptureMode and cuStreamIsCapturing);
 *   - cuMemsetD8 and cuMemcpyDtoD return before they have run, unless the memory or the context has
 *     SYNC_MEMOPS; memory from a pool cannot have it (cuda.h at cuPointerSetAttribute and
 *     cuCtxSetFlags, and https://github.com/openucx/ucx/issues/9895);
 *   - NCCL connects when a kind and size of call is first used, in ncclGroupEnd (2.22 and later:
 *     NCCL_RUNTIME_CONNECT in src/init.cc, and groupLaunch in src/group.cc);
 *   - a kernel that is aborted leaves rubbish in its output (nccl.h: ncclCommAbort "aborts any
 *     operations that might still be running");
 *   - ncclCommAbort and ncclCommDestroy wait until all ranks have called them (within a node,
 *     says NCCL's maintainer at https://github.com/NVIDIA/nccl/issues/863);
 *   - a sender's kernel ends before its data has arrived, and ncclCommAbort drops what is bound for
 *     another NCCL_HOSTID (waitPeer in src/device/prims_simple.h, and the loop of
 *     ncclProxyProgress in src/proxy.cc);
 *   - ncclCommDestroy takes no communicator that is busy or has failed (ncclCommEnsureReady in
 *     src/init.cc);
 *   - a GPU runs the kernels of all communicators one at a time, in the order of their launch
 *     (NCCL's guide, "Using multiple NCCL communicators concurrently");
 *   - a nonblocking communicator starts a thread for each group (ncclGroupEndInternal in
 *     src/group.cc of 2.27), so its kernel is not yet on the stream when ncclGroupEnd returns;
 *   - with STANDIN_OLD_NCCL in the environment, NCCL is 2.25: the thread that made a nonblocking
 *     communicator's last group must neither exit nor use another communicator before that one's
 *     next call (ncclGroupJobMain in src/group.cc, ncclCommEnsureReady in src/init.cc, and
 *     https://github.com/NVIDIA/nccl/issues/1605).
 *
 * There are STANDIN_DEVICES devices; device d sits at PCI bus 0x10 * (d + 1). With
 * STANDIN_ONE_DEVICE in the environment, the driver counts only the first. Ranks may share a GPU
 * under NCCL if their NCCL_HOSTID differs. */
#ifndef PGS_TESTS_GPU_STANDIN_STANDIN_H
#define PGS_TESTS_GPU_STANDIN_STANDIN_H

#include <stdbool.h>
#include <stddef.h>

#define STANDIN_DEVICES 8

struct standin_log {
    /* Totals. */
    size_t to_host, to_device, on_device; /* bytes copied */
    size_t pageable;                      /* of those, through memory that was not pinned */
    size_t copies;
    size_t overlaps; /* copies to a device that began while one to the host was in flight */
    size_t pinnings, creations; /* of host memory; of streams and events */
    size_t nccl_groups, nccl_threads;
    size_t most_pinned; /* bytes at one time */

    /* At present. */
    size_t contexts, retains, streams, events, pinned, nccl_comms;
};

void standin_read_log(struct standin_log *log);

/* Makes the nth next call (from 1) of a function fail, or of any function for NULL; 0 disarms. The
 * name "kernel" stands for a collective's run on the device, whose error is asynchronous, and
 * "connect" for NCCL's connecting on first use.
 * STANDIN_FAIL=name in the environment makes every call of a function fail. */
void standin_fail(const char *function, size_t nth);

/* The function that failed since the last standin_fail, or NULL. */
const char *standin_failed(void);

#endif
