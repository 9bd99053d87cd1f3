/* Stream capture and graphs. One capture runs at a time, in the global mode, and a graph repeats
 * its nodes in the order of their capture. */
#include <stdlib.h>

#include "tests/gpu/standin/inside.h"

struct node {
    standin_replay *replay;
    void *argument;
    struct node *next;
};

/* Never freed. It is its own executable form, which must therefore be destroyed first. */
struct CUgraph_st {
    struct node *first, **end;
    CUstream origin;
    bool spoiled;
};

static CUgraph capture;
static _Thread_local CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

CUgraph standin_capture(void)
{
    return capture;
}

CUresult standin_spoil_capture(CUresult error)
{
    capture->spoiled = true;
    return error;
}

bool standin_may_be_unsafe(void)
{
    return !capture || mode != CU_STREAM_CAPTURE_MODE_GLOBAL;
}

void standin_add_node(standin_replay *replay, void *argument)
{
    struct node *node = standin_allocate(sizeof *node);
    *node = (struct node){replay, argument, NULL};
    *capture->end = node;
    capture->end = &node->next;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *other)
{
    CUstreamCaptureMode before = mode;
    mode = *other;
    *other = before;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode wanted)
{
    ENTER_CONTEXT;
    REQUIRE(!capture && stream && stream != CU_STREAM_LEGACY &&
                wanted == CU_STREAM_CAPTURE_MODE_GLOBAL,
            CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    capture = standin_allocate(sizeof *capture);
    *capture = (struct CUgraph_st){.end = &capture->first, .origin = stream};
    standin_join_capture(stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    ENTER_CONTEXT;
    REQUIRE(capture && capture->origin == stream, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    *graph = capture->spoiled ? NULL : capture;
    capture = NULL;
    return *graph ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     unsigned long long flags)
{
    ENTER_CONTEXT;
    REQUIRE(graph && flags == 0, CUDA_ERROR_INVALID_VALUE);
    *executable = (CUgraphExec)graph;
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream)
{
    ENTER_CONTEXT;
    for (const struct node *node = ((CUgraph)executable)->first; node; node = node->next)
        node->replay(node->argument, stream);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec executable)
{
    return executable ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphDestroy(CUgraph graph)
{
    ENTER;
    REQUIRE(graph, CUDA_ERROR_INVALID_VALUE);
    for (struct node *next; graph->first; graph->first = next) {
        next = graph->first->next;
        free(graph->first->argument);
        free(graph->first);
    }
    return CUDA_SUCCESS;
}
