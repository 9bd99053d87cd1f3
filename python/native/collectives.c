/* The collectives. A table says what each one's buffers hold; one routine checks the arguments
 * against it and starts the operation.
 *
 * Every call passes `work`, even one that blocks: only such a wait can be interrupted, and a rank
 * that blocks must match one that does not. */
#include "python/native/native.h"

enum extent {
    UNUSED,
    BLOCK,     /* `count` elements */
    PER_RANK,  /* `count` elements for each rank */
    VARYING,   /* a block for each rank, by counts and offsets */
    OWN_BLOCK, /* this rank's block of the other buffer, which is VARYING */
};

/* What one of a collective's two buffers must be. */
struct rule {
    enum extent extent;
    bool root_only;
    enum parameter counts, offsets;
};

/* One buffer of one call. */
struct side {
    const struct rule *rule; /* NULL when this rank does not use the buffer */
    enum parameter parameter;
    struct view *view;
    size_t *counts, *offsets;
    bool scattered; /* the blocks are buffers of their own, and both arrays count bytes */
};

struct call {
    struct arguments arguments;
    struct group *group;
    struct side in, out;
    int root, op;
    size_t count;
    pg_dtype type;
};

struct collective {
    struct signature signature;
    struct rule in, out;
    pg_status (*start)(pg_group *group, const struct call *call, pg_work **work);
    lane_collective *on_lane; /* NULL if it is never cut into slices */
    bool reduces;
    bool works_in_place; /* without an output, the result replaces the input */
};

static bool open_scattered(struct call *call, struct side *side)
{
    const int ranks = call->group->size;
    side->scattered = true;
    side->counts = PyMem_Calloc(ranks, sizeof(size_t));
    side->offsets = side->counts ? PyMem_Calloc(ranks, sizeof(size_t)) : NULL;
    if (!side->offsets) {
        PyErr_NoMemory();
        return false;
    }
    return view_open_blocks(side->view, &call->arguments, side->parameter, ranks, side->counts,
                            side->offsets);
}

static bool open_side(struct call *call, struct side *side, const struct rule *rule, bool writable)
{
    if (rule->extent == UNUSED || (rule->root_only && call->group->rank != call->root))
        return true;
    side->rule = rule;
    if (rule->offsets && !is_given(&call->arguments, rule->counts) &&
        PyTuple_CheckExact(argument_or_none(&call->arguments, side->parameter)))
        return open_scattered(call, side);
    if (!view_open(side->view, &call->arguments, side->parameter, writable, call->group))
        return false;
    if (rule->extent != VARYING)
        return true;
    side->counts = argument_sizes(&call->arguments, rule->counts, call->group->size);
    if (!side->counts || !is_given(&call->arguments, rule->offsets))
        return side->counts != NULL;
    side->offsets = argument_sizes(&call->arguments, rule->offsets, call->group->size);
    return side->offsets != NULL;
}

static bool open_sides(struct call *call, const struct collective *collective)
{
    const struct arguments *arguments = &call->arguments;
    bool is_root = call->group->rank == call->root;
    if (arguments->values[BUFFER]) {
        call->in.parameter = BUFFER;
        return open_side(call, &call->in, &collective->in, !is_root);
    }
    bool in_place = collective->works_in_place && !is_given(arguments, OUTPUT) &&
                    (is_root || !collective->out.root_only);
    if (!open_side(call, &call->in, &collective->in, in_place))
        return false;
    if (!in_place)
        return open_side(call, &call->out, &collective->out, true);
    call->out.view = call->in.view;
    return true;
}

static size_t block_offset(const struct call *call, const struct side *side, int rank)
{
    if (side->offsets)
        return side->offsets[rank];
    if (!side->counts)
        return call->count * rank;
    size_t offset = 0;
    for (int before = 0; before < rank; before++)
        if (__builtin_add_overflow(offset, side->counts[before], &offset))
            return SIZE_MAX;
    return offset;
}

/* With offsets, the blocks need not fill the buffer. */
static size_t elements_needed(const struct call *call, const struct side *side,
                              const struct side *other)
{
    const struct group *group = call->group;
    if (side->rule->extent == BLOCK)
        return call->count;
    if (side->rule->extent == OWN_BLOCK)
        return other->counts ? other->counts[group->rank] : side->view->count;
    if (!side->offsets)
        return block_offset(call, side, group->size);
    size_t needed = side->view->count;
    for (int rank = 0; rank < group->size; rank++)
        if (side->counts[rank] && side->offsets[rank] + side->counts[rank] > needed)
            needed = side->offsets[rank] + side->counts[rank];
    return needed;
}

static bool check_size(const struct call *call, const struct side *side, const struct side *other)
{
    if (!side->rule || side->scattered)
        return true;
    size_t needed = elements_needed(call, side, other);
    return side->view->count == needed ||
           argument_error(&call->arguments, side->parameter, PyExc_ValueError,
                          "has %zu elements, but this call on %d ranks needs %zu",
                          side->view->count, call->group->size, needed);
}

/* One block is as long as the buffer that holds just one, if there is such a buffer. */
static bool find_count(struct call *call, const struct side *first)
{
    if (call->out.rule && call->out.rule->extent == BLOCK && first->rule->extent != BLOCK)
        first = &call->out;
    call->count = first->view->count;
    if (first->rule->extent != PER_RANK)
        return true;
    call->count /= call->group->size;
    return call->count * call->group->size == first->view->count ||
           argument_error(&call->arguments, first->parameter, PyExc_ValueError,
                          "has %zu elements, which %d ranks cannot share equally",
                          first->view->count, call->group->size);
}

static bool check_types(const struct call *call, const struct side *first, bool reduces)
{
    const struct view *in = call->in.view, *out = call->out.view;
    if (call->in.rule && call->out.rule &&
        (in->type != out->type || in->item_size != out->item_size))
        return argument_error(&call->arguments, OUTPUT, PyExc_TypeError,
                              "has another element type than input");
    return !reduces || first->view->type ||
           argument_error(&call->arguments, first->parameter, PyExc_TypeError,
                          "has an element type that cannot be reduced");
}

/* The library reads equal addresses as MPI's "in place", and then ignores what describes the
 * smaller buffer (or the input, if both are divided). That must change nothing. */
static bool check_aliasing(const struct call *call, bool reduces)
{
    const struct side *in = &call->in, *out = &call->out;
    if (reduces || !in->rule || !out->rule || !in->view->data || in->view->data != out->view->data)
        return true;
    bool same = true;
    if (in->rule->extent != out->rule->extent) {
        bool gathers = in->rule->extent == BLOCK || in->rule->extent == OWN_BLOCK;
        same = block_offset(call, gathers ? out : in, call->group->rank) == 0;
    } else if (in->counts && out->counts) {
        for (int rank = 0; rank < call->group->size; rank++)
            same &= in->counts[rank] == out->counts[rank] &&
                    block_offset(call, in, rank) == block_offset(call, out, rank);
    }
    return same || argument_error(&call->arguments, OUTPUT, PyExc_ValueError,
                                  "overlaps input, but their blocks do not coincide");
}

static void scale_sizes(size_t *sizes, int ranks, size_t scale)
{
    for (int rank = 0; sizes && rank < ranks; rank++)
        sizes[rank] *= scale;
}

/* Scattered blocks need not lie a whole number of elements apart, so such a call moves bytes. */
static void count_in_bytes(const struct side *side, int ranks)
{
    struct view *view = side->view;
    if (!side->scattered) {
        scale_sizes(side->counts, ranks, view->item_size);
        scale_sizes(side->offsets, ranks, view->item_size);
    }
    view->count *= view->item_size;
    view->item_size = 1;
    view->type = PG_UINT8;
}

static void convert_to_wire(struct call *call, const struct view *view)
{
    size_t scale = view_wire_scale(view);
    call->type = view_wire_type(view);
    if (scale == 1)
        return;
    call->count *= scale;
    scale_sizes(call->in.counts, call->group->size, scale);
    scale_sizes(call->in.offsets, call->group->size, scale);
    scale_sizes(call->out.counts, call->group->size, scale);
    scale_sizes(call->out.offsets, call->group->size, scale);
}

static bool prepare(struct call *call, const struct collective *collective)
{
    if (!argument_int(&call->arguments, ROOT, &call->root) ||
        !argument_int(&call->arguments, OP, &call->op))
        return false;
    if (call->root >= call->group->size)
        return argument_error(&call->arguments, ROOT, PyExc_ValueError,
                              "is %d, but the group has %d ranks", call->root, call->group->size);
    if (!open_sides(call, collective))
        return false;
    const struct side *first = call->in.rule ? &call->in : &call->out;
    if (!first->rule)
        return true;
    if (!check_types(call, first, collective->reduces))
        return false;
    if (call->in.scattered || call->out.scattered) {
        count_in_bytes(&call->in, call->group->size);
        count_in_bytes(&call->out, call->group->size);
    }
    if (!find_count(call, first) || !check_size(call, &call->in, &call->out) ||
        !check_size(call, &call->out, &call->in) || !check_aliasing(call, collective->reduces))
        return false;
    convert_to_wire(call, first->view);
    return true;
}

static void free_sizes(const struct side *side)
{
    if (side->counts) {
        PyMem_Free(side->counts);
        PyMem_Free(side->offsets);
    }
}

static struct whole whole_of(const struct call *call)
{
    const struct view *in = call->in.view, *out = call->out.view;
    return (struct whole){in->data,
                          out->data,
                          in->count * in->item_size,
                          out->count * out->item_size,
                          call->count,
                          call->type,
                          call->op,
                          call->root};
}

/* Sets *work, or leaves it NULL if the call is over. The handle is read last, because preparing and
 * voting may run Python, which may destroy the group. */
static bool start(const struct collective *collective, const struct call *call, bool blocks,
                  struct loan *loan, pg_work **work)
{
    struct group *group = call->group;
    if (group->lane_limit > 1 && collective->on_lane) {
        const struct whole whole = whole_of(call);
        int lanes = group_handle(group) ? lanes_vote(group, &whole, blocks) : 0;
        loan->started = lanes > 1;
        if (lanes != 1)
            return lanes && group_handle(group) &&
                   lanes_run(group, lanes, collective->on_lane, &whole);
    }
    return group_handle(group) && succeeded(collective->start(group->handle, call, work));
}

static PyObject *run(const struct collective *collective, struct group *group,
                     PyObject *const *values, Py_ssize_t positional, PyObject *keywords)
{
    struct call call = {.group = group, .op = PG_SUM};
    if (!arguments_parse(&call.arguments, &collective->signature, values, positional, keywords))
        return NULL;
    PyObject *async_op = call.arguments.values[ASYNC_OP];
    int is_async = async_op ? PyObject_IsTrue(async_op) : 0;
    struct loan *loan = is_async < 0 ? NULL : loan_new(group);
    if (!loan)
        return NULL;
    call.in = (struct side){.parameter = INPUT, .view = &loan->in};
    call.out = (struct side){.parameter = OUTPUT, .view = &loan->out};

    pg_work *work = NULL;
    bool started = prepare(&call, collective) && start(collective, &call, !is_async, loan, &work);
    group->collectives += started;
    free_sizes(&call.in);
    free_sizes(&call.out);
    if (!work) {
        loan_end(loan);
        return started ? Py_NewRef(Py_None) : NULL;
    }
    return is_async ? work_new(work, loan) : work_finish(work, loan);
}

/* Defines group_NAME from the arguments of pg_NAME and the members of its struct collective. */
#define LIST(...) __VA_ARGS__
#define COLLECTIVE(name, pg_arguments, ...)                                                     \
    static pg_status start_##name(pg_group *group, const struct call *call, pg_work **work)     \
    {                                                                                           \
        (void)call;                                                                             \
        return pg_##name(LIST pg_arguments);                                                    \
    }                                                                                           \
    PyObject *group_##name(struct group *group, PyObject *const *values, Py_ssize_t positional, \
                           PyObject *keywords)                                                  \
    {                                                                                           \
        static const struct collective collective = {.start = start_##name, __VA_ARGS__};       \
        return run(&collective, group, values, positional, keywords);                           \
    }

#define IN call->in.view->data
#define OUT call->out.view->data
#define WIRE_COUNT(side) (call->side.view->count * view_wire_scale(call->side.view))

/* clang-format off */
COLLECTIVE(barrier, (group, work),
    .signature = {"barrier", 0, {ASYNC_OP}})

COLLECTIVE(broadcast, (group, IN, call->count, call->type, call->root, work),
    .signature = {"broadcast", 1, {BUFFER, ROOT, ASYNC_OP}},
    .on_lane = lane_broadcast,
    .in = {.extent = BLOCK})

COLLECTIVE(reduce, (group, IN, OUT, call->count, call->type, call->op, call->root, work),
    .signature = {"reduce", 1, {INPUT, OUTPUT, OP, ROOT, ASYNC_OP}},
    .on_lane = lane_reduce,
    .in = {.extent = BLOCK},
    .out = {.extent = BLOCK, .root_only = true},
    .reduces = true, .works_in_place = true)

COLLECTIVE(allreduce, (group, IN, OUT, call->count, call->type, call->op, work),
    .signature = {"allreduce", 1, {INPUT, OUTPUT, OP, ASYNC_OP}},
    .on_lane = lane_allreduce,
    .in = {.extent = BLOCK},
    .out = {.extent = BLOCK},
    .reduces = true, .works_in_place = true)

COLLECTIVE(scan, (group, IN, OUT, call->count, call->type, call->op, work),
    .signature = {"scan", 1, {INPUT, OUTPUT, OP, ASYNC_OP}},
    .in = {.extent = BLOCK},
    .out = {.extent = BLOCK},
    .reduces = true, .works_in_place = true)

COLLECTIVE(exscan, (group, IN, OUT, call->count, call->type, call->op, work),
    .signature = {"exscan", 1, {INPUT, OUTPUT, OP, ASYNC_OP}},
    .in = {.extent = BLOCK},
    .out = {.extent = BLOCK},
    .reduces = true, .works_in_place = true)

COLLECTIVE(reduce_scatter, (group, IN, OUT, call->count, call->type, call->op, work),
    .signature = {"reduce_scatter", 2, {INPUT, OUTPUT, OP, ASYNC_OP}},
    .on_lane = lane_reduce_scatter,
    .in = {.extent = PER_RANK},
    .out = {.extent = BLOCK},
    .reduces = true)

COLLECTIVE(gather, (group, IN, OUT, call->count, call->type, call->root, work),
    .signature = {"gather", 1, {INPUT, OUTPUT, ROOT, ASYNC_OP}},
    .in = {.extent = BLOCK},
    .out = {.extent = PER_RANK, .root_only = true})

COLLECTIVE(scatter, (group, IN, OUT, call->count, call->type, call->root, work),
    .signature = {"scatter", 2, {INPUT, OUTPUT, ROOT, ASYNC_OP}},
    .in = {.extent = PER_RANK, .root_only = true},
    .out = {.extent = BLOCK})

COLLECTIVE(allgather, (group, IN, OUT, call->count, call->type, work),
    .signature = {"allgather", 2, {INPUT, OUTPUT, ASYNC_OP}},
    .on_lane = lane_allgather,
    .in = {.extent = BLOCK},
    .out = {.extent = PER_RANK})

COLLECTIVE(alltoall, (group, IN, OUT, call->count, call->type, work),
    .signature = {"alltoall", 1, {INPUT, OUTPUT, ASYNC_OP}},
    .in = {.extent = PER_RANK},
    .out = {.extent = PER_RANK},
    .works_in_place = true)

COLLECTIVE(reduce_scatterv, (group, IN, OUT, call->in.counts, call->type, call->op, work),
    .signature = {"reduce_scatterv", 3, {INPUT, OUTPUT, COUNTS, OP, ASYNC_OP}},
    .in = {.extent = VARYING, .counts = COUNTS},
    .out = {.extent = OWN_BLOCK},
    .reduces = true)

COLLECTIVE(gatherv,
    (group, IN, WIRE_COUNT(in), OUT, call->out.counts, call->out.offsets, call->type, call->root,
     work),
    .signature = {"gatherv", 1, {INPUT, OUTPUT, COUNTS, OFFSETS, ROOT, ASYNC_OP}},
    .in = {.extent = OWN_BLOCK},
    .out = {.extent = VARYING, .root_only = true, .counts = COUNTS, .offsets = OFFSETS})

COLLECTIVE(scatterv,
    (group, IN, call->in.counts, call->in.offsets, OUT, WIRE_COUNT(out), call->type, call->root,
     work),
    .signature = {"scatterv", 2, {INPUT, OUTPUT, COUNTS, OFFSETS, ROOT, ASYNC_OP}},
    .in = {.extent = VARYING, .root_only = true, .counts = COUNTS, .offsets = OFFSETS},
    .out = {.extent = OWN_BLOCK})

COLLECTIVE(allgatherv,
    (group, IN, WIRE_COUNT(in), OUT, call->out.counts, call->out.offsets, call->type, work),
    .signature = {"allgatherv", 3, {INPUT, OUTPUT, COUNTS, OFFSETS, ASYNC_OP}},
    .in = {.extent = OWN_BLOCK},
    .out = {.extent = VARYING, .counts = COUNTS, .offsets = OFFSETS})

COLLECTIVE(alltoallv,
    (group, IN, call->in.counts, call->in.offsets, OUT, call->out.counts, call->out.offsets,
     call->type, work),
    .signature = {"alltoallv", 4, {INPUT, OUTPUT, INPUT_COUNTS, OUTPUT_COUNTS, INPUT_OFFSETS,
                                   OUTPUT_OFFSETS, ASYNC_OP}},
    .in = {.extent = VARYING, .counts = INPUT_COUNTS, .offsets = INPUT_OFFSETS},
    .out = {.extent = VARYING, .counts = OUTPUT_COUNTS, .offsets = OUTPUT_OFFSETS})
/* clang-format on */
