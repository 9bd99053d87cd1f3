/* Ordering between the program's streams and work on the host: marks and gates. */
#include "gpu/stream.h"

#include <sys/mman.h>

#include "gpu/context.h"
#include "gpu/gpu.h"
#include "gpu/pool.h"
#include "gpu/residence.h"

/* These handles mean a stream of whichever context is current. */
static bool is_default(CUstream stream)
{
    return !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

/* *context is NULL for a default stream on a thread that has no context. */
static bool find_context(CUstream stream, struct pgs_context **context, struct pgs_error *error)
{
    CUcontext handle = NULL;
    *context = NULL;
    if (is_default(stream))
        pgs_driver.cuCtxGetCurrent(&handle);
    else if (!PGS_CUDA(error, cuStreamGetCtx, stream, &handle))
        return false;
    if (handle)
        *context = pgs_context_of(handle, error);
    return !handle || *context;
}

static bool choose_context(CUstream stream, const struct pgs_op *op, struct pgs_context **context,
                           struct pgs_error *error)
{
    struct pgs_residence residence = {0};
    if (is_default(stream) &&
        (!pgs_residence_of(&op->send, &residence, error) ||
         (!residence.context && !pgs_residence_of(&op->recv, &residence, error))))
        return false;
    *context = residence.context;
    return residence.context || !stream || find_context(stream, context, error);
}

bool pgs_mark_set(struct pgs_mark *mark, void *stream, const struct pgs_op *op,
                  struct pgs_error *error)
{
    *mark = (struct pgs_mark){0};
    struct pgs_context *context = NULL;
    if (!choose_context(stream, op, &context, error))
        return false;
    if (!context)
        return true;
    if (!pgs_context_enter(context, error))
        return false;
    *mark = (struct pgs_mark){context, pgs_event_record(context, stream, error)};
    if (pgs_context_leave(error) && mark->event)
        return true;
    pgs_mark_drop(mark);
    return false;
}

enum pgs_step pgs_mark_step(struct pgs_mark *mark, struct pgs_error *error)
{
    bool reached = true;
    bool ok = !mark->event || pgs_event_poll(mark->context, mark->event, &reached, error);
    if (ok && !reached)
        return PGS_STEP_IDLE;
    pgs_mark_drop(mark);
    return ok ? PGS_STEP_DONE : PGS_STEP_FAILED;
}

void pgs_mark_drop(struct pgs_mark *mark)
{
    if (mark->event)
        pgs_event_recycle(mark->context, mark->event);
    *mark = (struct pgs_mark){0};
}

/* A held stream waits until `opened` has grown by one. It only ever grows, so the next gate may use
 * the word before the device has looked. The release in pgs_gate_open follows the work's last write
 * to host memory; its copies to the device have already finished. */
struct pgs_gate_word {
    atomic_uint opened;
    bool taken;
};

#define GATE_WORDS 8192

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pgs_gate_word *words; /* never unmapped: a device may be slow to look */
static struct pgs_pin pin;

static bool open_words(struct pgs_context *context)
{
    size_t bytes = GATE_WORDS * sizeof *words;
    if (!words) {
        void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED)
            return false;
        words = memory;
    }
    if (!pin.start && !pgs_pool_reserve(bytes))
        return false;
    pin.start = words;
    pin.bytes = bytes;
    return pgs_pin_hold(&pin, context);
}

static struct pgs_gate_word *take_word(struct pgs_context *context)
{
    struct pgs_gate_word *word = NULL;
    pthread_mutex_lock(&lock);
    if (open_words(context))
        for (size_t i = 0; i < GATE_WORDS && !word; i++)
            if (!words[i].taken)
                word = &words[i];
    if (word)
        word->taken = true;
    pthread_mutex_unlock(&lock);
    return word;
}

bool pgs_gate_hold(struct pgs_gate *gate, void *stream)
{
    struct pgs_context *context = NULL;
    if (!find_context(stream, &context, NULL) || !context)
        return false;
    if (!gate->word)
        gate->word = take_word(context);
    if (!gate->word || !pgs_context_enter(context, NULL))
        return false;
    CUdeviceptr address = 0;
    bool held = PGS_CUDA(NULL, cuMemHostGetDevicePointer, &address, &gate->word->opened, 0) &&
                PGS_CUDA(NULL, cuStreamWaitValue32, stream, address, gate->word->opened + 1,
                         CU_STREAM_WAIT_VALUE_GEQ);
    pgs_context_leave(NULL);
    return held;
}

void pgs_gate_open(struct pgs_gate *gate)
{
    if (!gate->word)
        return;
    atomic_fetch_add_explicit(&gate->word->opened, 1, memory_order_release);
    pthread_mutex_lock(&lock);
    gate->word->taken = false;
    pthread_mutex_unlock(&lock);
    gate->word = NULL;
}

void pgs_gates_release(void)
{
    pgs_pool_unreserve(pin.bytes);
    pgs_pin_release(&pin);
}
