/* The driver's copies. Each is checked and logged when it is queued, and made when it is reached.
 */
#include <limits.h>
#include <string.h>

#include "tests/gpu/standin/inside.h"

struct copy {
    char *to, *from;
    size_t to_pitch, from_pitch, width, rows;
    bool to_host, returned_early;
    struct copy *before, *after;
};

static struct copy in_flight = {.before = &in_flight, .after = &in_flight};
static size_t in_flight_to_host;

static size_t span_of(size_t pitch, size_t width, size_t rows)
{
    return (rows - 1) * pitch + width;
}

static bool is_touched(const char *data, size_t bytes, bool by_any)
{
    for (const struct copy *copy = in_flight.after; copy != &in_flight; copy = copy->after)
        if ((by_any || copy->returned_early) && ((uintptr_t)copy->to - (uintptr_t)data < bytes ||
                                                 (uintptr_t)copy->from - (uintptr_t)data < bytes))
            return true;
    return false;
}

bool standin_is_busy(const char *data, size_t bytes)
{
    return is_touched(data, bytes, true);
}

void standin_finish_memops(const char *data, size_t bytes)
{
    if (is_touched(data, bytes, false))
        cuStreamSynchronize(NULL);
}

static bool make(void *argument)
{
    struct copy *copy = argument;
    for (size_t row = 0; row < copy->rows; row++)
        memcpy(copy->to + row * copy->to_pitch, copy->from + row * copy->from_pitch, copy->width);
    copy->before->after = copy->after;
    copy->after->before = copy->before;
    in_flight_to_host -= copy->to_host;
    return true;
}

static void log_copy(struct copy *copy, enum standin_kind to, enum standin_kind from)
{
    size_t bytes = copy->width * copy->rows;
    standin_totals.copies++;
    if (to == STANDIN_PAGEABLE || from == STANDIN_PAGEABLE)
        standin_totals.pageable += bytes;
    if (to < STANDIN_DEVICE) {
        copy->to_host = true;
        in_flight_to_host++;
        standin_totals.to_host += bytes;
    } else if (from < STANDIN_DEVICE) {
        standin_totals.overlaps += in_flight_to_host > 0;
        standin_totals.to_device += bytes;
    } else {
        standin_totals.on_device += bytes;
    }
}

static CUresult enqueue(uintptr_t to, uintptr_t from, struct copy shape, CUstream stream);

static void replay(const void *argument, CUstream stream)
{
    const struct copy *copy = argument;
    enqueue((uintptr_t)copy->to, (uintptr_t)copy->from, *copy, stream);
}

static CUresult enqueue(uintptr_t to, uintptr_t from, struct copy shape, CUstream stream)
{
    if (shape.width == 0 || shape.rows == 0)
        return CUDA_SUCCESS;
    struct standin_place target =
        standin_find(to, span_of(shape.to_pitch, shape.width, shape.rows));
    struct standin_place source =
        standin_find(from, span_of(shape.from_pitch, shape.width, shape.rows));
    REQUIRE(target.data && source.data, CUDA_ERROR_INVALID_VALUE);
    struct copy *copy = standin_allocate(sizeof *copy);
    *copy = shape;
    if (standin_is_capturing(stream)) {
        copy->to = (char *)to;
        copy->from = (char *)from;
        standin_add_node(replay, copy);
        return CUDA_SUCCESS;
    }
    copy->to = target.data;
    copy->from = source.data;
    copy->before = &in_flight;
    copy->after = in_flight.after;
    in_flight.after = copy->after->before = copy;
    log_copy(copy, target.kind, source.kind);
    return standin_enqueue(stream, make, copy);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    ENTER_CONTEXT;
    return enqueue(to, from, (struct copy){.width = bytes, .rows = 1}, stream);
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *rows, CUstream stream)
{
    ENTER_CONTEXT;
    REQUIRE(rows->srcMemoryType == CU_MEMORYTYPE_UNIFIED &&
                rows->dstMemoryType == CU_MEMORYTYPE_UNIFIED &&
                !(rows->srcXInBytes | rows->srcY | rows->dstXInBytes | rows->dstY),
            CUDA_ERROR_NOT_SUPPORTED);
    REQUIRE(rows->srcPitch >= rows->WidthInBytes && rows->srcPitch <= INT_MAX &&
                rows->dstPitch >= rows->WidthInBytes && rows->dstPitch <= INT_MAX,
            CUDA_ERROR_INVALID_VALUE);
    struct copy shape = {.to_pitch = rows->dstPitch,
                         .from_pitch = rows->srcPitch,
                         .width = rows->WidthInBytes,
                         .rows = rows->Height};
    return enqueue(rows->dstDevice, rows->srcDevice, shape, stream);
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    CUresult result = cuMemcpyAsync(to, from, bytes, NULL);
    return result == CUDA_SUCCESS ? cuStreamSynchronize(NULL) : result;
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes)
{
    return cuMemcpy(to, (uintptr_t)from, bytes);
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes)
{
    return cuMemcpy((uintptr_t)to, from, bytes);
}

static CUresult run_memop(CUdeviceptr to, uintptr_t from, struct copy shape)
{
    shape.returned_early =
        !standin_find(to, 1).synchronous && !(standin_current()->flags & CU_CTX_SYNC_MEMOPS);
    CUresult result = enqueue(to, from, shape, NULL);
    return result == CUDA_SUCCESS && !shape.returned_early ? cuStreamSynchronize(NULL) : result;
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    ENTER_CONTEXT;
    return run_memop(to, from, (struct copy){.width = bytes, .rows = 1});
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t bytes)
{
    ENTER_CONTEXT;
    static unsigned char values[UCHAR_MAX + 1];
    values[value] = value;
    return run_memop(to, (uintptr_t)&values[value],
                     (struct copy){.to_pitch = 1, .width = 1, .rows = bytes});
}
