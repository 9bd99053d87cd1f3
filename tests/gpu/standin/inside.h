/* What the stand-ins' files share. One lock covers all state. */
#ifndef PGS_TESTS_GPU_STANDIN_INSIDE_H
#define PGS_TESTS_GPU_STANDIN_INSIDE_H

#include <stdint.h>

#include "gpu/driver.h"
#include "tests/gpu/standin/standin.h"

/* A place in a stream. */
struct point {
    CUstream stream;
    size_t queued;
};

struct CUctx_st {
    CUdevice device;
    unsigned long long id; /* 0 while it does not exist */
    int retains;
    unsigned flags;
    CUstream default_stream;
    struct point last_collective;
};

extern struct standin_log standin_totals;
extern bool standin_initialised;

int standin_lock(void);
void standin_unlock(const int *held);
#define LOCKED const int held_ __attribute__((cleanup(standin_unlock))) = standin_lock()

/* Lets other threads in while this one waits. */
void standin_pause(void);

/* Counts a call towards an injected failure. */
bool standin_must_fail(const char *function);

__attribute__((format(printf, 1, 2))) _Noreturn void standin_misuse(const char *format, ...);
void *standin_allocate(size_t bytes);

/* NULL if the thread has no context. */
CUcontext standin_current(void);

#define REQUIRE(condition, error) \
    do {                          \
        if (!(condition))         \
            return error;         \
    } while (0)

/* How a function of the driver begins. */
#define ENTER                                                 \
    LOCKED;                                                   \
    REQUIRE(standin_initialised, CUDA_ERROR_NOT_INITIALIZED); \
    REQUIRE(!standin_must_fail(__func__), CUDA_ERROR_UNKNOWN)
#define ENTER_CONTEXT \
    ENTER;            \
    REQUIRE(standin_current(), CUDA_ERROR_INVALID_CONTEXT)

enum standin_kind {
    STANDIN_PAGEABLE,
    STANDIN_PINNED,
    STANDIN_DEVICE,
    STANDIN_MANAGED
};

struct standin_place {
    enum standin_kind kind;
    CUdevice device;
    bool synchronous;
    char *data; /* where the CPU finds the bytes; NULL if they run past their allocation */
};

struct standin_place standin_find(uintptr_t address, size_t bytes);

/* Queues work that returns whether it has finished; `argument` is then freed. */
CUresult standin_enqueue(CUstream stream, bool (*work)(void *), void *argument);

/* The same, behind its context's last collective, on whichever stream that is. */
CUresult standin_enqueue_collective(CUstream stream, bool (*work)(void *), void *argument);

/* For a call that may synchronize the context: see standin.h. */
void standin_wait_for_held_streams(void);

/* The capture under way, or NULL. A stream that has joined it takes nodes in place of work. */
CUgraph standin_capture(void);
void standin_join_capture(CUstream stream);
bool standin_is_capturing(CUstream stream);

/* `argument` is freed with the graph. */
typedef void standin_replay(const void *argument, CUstream stream);
void standin_add_node(standin_replay *replay, void *argument);

/* Returns `error`. */
CUresult standin_spoil_capture(CUresult error);
bool standin_may_be_unsafe(void);

/* How a function begins that a capture prohibits. */
#define ENTER_UNSAFE \
    ENTER_CONTEXT;   \
    REQUIRE(standin_may_be_unsafe(), standin_spoil_capture(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED))

/* What a context's end takes with it. */
void standin_drop_memory(CUcontext context);
void standin_drop_streams(CUcontext context);

/* Waits for the calls that returned early and touch the range. */
void standin_finish_memops(const char *data, size_t bytes);

/* Whether any queued copy touches the range. */
bool standin_is_busy(const char *data, size_t bytes);

#endif
