"""The torch.distributed backend. Gloo, in a second group of the same job, is the reference."""

import contextlib
import copy
import functools
import os
import signal
import threading
import time
import warnings
from datetime import timedelta
from unittest import mock

import pytest
import torch
import torch.distributed as dist
from torch import nn
from torch.multiprocessing.reductions import StorageWeakRef
from torch.testing import assert_close

import pgshim

Op = dist.ReduceOp
ON_CPU = pytest.mark.paths("shm", "host")
same = functools.partial(assert_close, rtol=0, atol=0)


@functools.cache
def gloo():
    """Also makes the default group, which is pgshim's."""
    torch.set_num_threads(1)
    warnings.simplefilter("ignore", FutureWarning)
    dist.init_process_group("pgshim", timeout=timedelta(seconds=100))
    return dist.new_group(backend="gloo")


def world():
    gloo()
    return dist.group.WORLD


class Trial:
    """Makes the tensors for one run of an operation, on the default device."""

    def __init__(self, job, group, dtype=torch.float32, strided=False, async_op=False):
        self.rank, self.size, self.dtype, self.strided = job.rank, job.size, dtype, strided
        self.ranks = range(job.size)
        self.how = {"group": group, "async_op": async_op}
        self.random = torch.Generator().manual_seed(job.rank)

    def new(self, rows=2):
        values = torch.randint(5, (rows, 3), generator=self.random, device="cpu")
        values = values.to(torch.get_default_device(), self.dtype)
        if not self.strided:
            return values
        return torch.empty((3, 2 * rows), dtype=self.dtype).T[::2].copy_(values)

    def each(self):
        return [self.new() for _ in self.ranks]


# Each starts an operation, and returns its work and the tensors that it writes.
def all_reduce(t):
    return dist.all_reduce(x := t.new(), **t.how), x


def all_reduce_coalesced(t):
    return dist.all_reduce_coalesced(xs := [t.new(1), t.new(4)], **t.how), xs


def reduce(t):
    return dist.reduce(x := t.new(), 1, **t.how), x if t.rank == 1 else None


def broadcast(t):
    return dist.broadcast(x := t.new(), 1, **t.how), x


def all_gather(t):
    return dist.all_gather(xs := t.each(), t.new(), **t.how), xs


def all_gather_into_tensor(t):
    return dist.all_gather_into_tensor(x := t.new(2 * t.size), t.new(), **t.how), x


def all_gather_coalesced(t):
    xs = [[t.new(1), t.new(3)] for _ in t.ranks]
    return dist.all_gather_coalesced(xs, [t.new(1), t.new(3)], **t.how), xs


def gather(t):
    xs = t.each() if t.rank == 1 else None
    return dist.gather(t.new(), xs, 1, **t.how), xs


def scatter(t):
    return dist.scatter(x := t.new(), t.each() if t.rank == 1 else None, 1, **t.how), x


def reduce_scatter(t):
    return dist.reduce_scatter(x := t.new(), t.each(), **t.how), x


def reduce_scatter_tensor(t):
    return dist.reduce_scatter_tensor(x := t.new(), t.new(2 * t.size), **t.how), x


def all_to_all_single(t):
    return dist.all_to_all_single(x := t.new(2 * t.size), t.new(2 * t.size), **t.how), x


def all_to_all_single_uneven(t):
    sent = [(t.rank + 2 * peer) % 3 for peer in t.ranks]
    received = [(peer + 2 * t.rank) % 3 for peer in t.ranks]
    x = t.new(sum(received))
    return dist.all_to_all_single(x, t.new(sum(sent)), received, sent, **t.how), x


def coalesced(operation, output_rows, input_rows, t):
    pairs = [(t.new(n * output_rows), t.new(n * input_rows)) for n in (1, 2)]
    with dist._coalescing_manager(t.how["group"], async_ops=t.how["async_op"]) as batch:
        for pair in pairs:
            operation(*pair, group=t.how["group"])
    return batch, [output for output, _ in pairs]


def all_gather_into_tensor_coalesced(t):
    return coalesced(dist.all_gather_into_tensor, t.size, 1, t)


def reduce_scatter_tensor_coalesced(t):
    return coalesced(dist.reduce_scatter_tensor, 1, t.size, t)


OPERATIONS = [
    all_reduce, all_reduce_coalesced, reduce, broadcast, all_gather, all_gather_into_tensor,
    all_gather_coalesced, gather, scatter, reduce_scatter, reduce_scatter_tensor,
    all_to_all_single, all_to_all_single_uneven, all_gather_into_tensor_coalesced,
    reduce_scatter_tensor_coalesced,
]  # fmt: skip


def outcome(operation, trial):
    work, result = operation(trial)
    if work is not None:
        work.wait()
    return result


@ON_CPU
@pytest.mark.parametrize("operation", OPERATIONS)
def test_same_as_gloo(job, operation):
    for dtype in torch.float32, torch.float16, torch.bfloat16, torch.int64, torch.uint8:
        expected = outcome(operation, Trial(job, gloo(), dtype))
        for strided, async_op in (False, False), (False, True), (True, False), (True, True):
            with job.on_path():
                same(outcome(operation, Trial(job, world(), dtype, strided, async_op)), expected)


@ON_CPU
@pytest.mark.parametrize("op", ["SUM", "PRODUCT", "MIN", "MAX", "BAND", "BOR", "BXOR"])
def test_ops_same_as_gloo(job, op):
    for dtype in torch.int32, torch.bool:
        ours, theirs = Trial(job, None, dtype).new(9), Trial(job, None, dtype).new(9)
        dist.all_reduce(theirs, getattr(Op, op), gloo())
        dist.all_reduce(ours, getattr(Op, op))
        same(ours, theirs)


@ON_CPU
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16], ids=str)
def test_average_and_premultiplied_sum(job, dtype):
    for op, expected in (
        (Op.AVG, job.size - 1),
        (dist._make_nccl_premul_sum(0.5), sum(range(job.size))),
    ):
        whole, part = (
            torch.full((job.size,), 2 * job.rank, dtype=dtype),
            torch.empty(1, dtype=dtype),
        )
        dist.reduce_scatter_tensor(part, whole, op, world())
        dist.all_reduce(whole, op)
        assert whole.tolist() == [expected] * job.size and part.item() == expected


@ON_CPU
def test_lists_of_unequal_tensors(job):
    ranks = range(job.size)
    gathered = [torch.empty(rank) for rank in ranks]
    dist.all_gather(gathered, torch.full((job.rank,), 1.0 * job.rank), world())
    same(gathered, [torch.full((rank,), 1.0 * rank) for rank in ranks])

    own = torch.empty(job.rank)
    dist.reduce_scatter(own, gathered)
    same(own, gathered[job.rank] * job.size)

    received = [torch.empty(job.rank) for _ in ranks]
    dist.all_to_all(received, [tensor + 10 * job.rank for tensor in gathered])
    same(received, [gathered[job.rank] + 10 * rank for rank in ranks])


def without_copies():
    return mock.patch("pgshim._torch.staging._blank", side_effect=AssertionError("made a copy"))


@pytest.mark.paths("shm", "host", "multi-node", "staged")
def test_lists_are_used_where_they_lie(job):
    """Large tensors are mapped far from small ones, and one here lies at an odd address."""
    group, ranks = world(), range(job.size)
    sizes = [(40 << 20 if rank == 0 else 3 * rank - 3) // 4 for rank in ranks]

    def blocks(sizes, values):
        tensors = [torch.empty(size) for size in sizes]
        if sizes[-1]:
            memory = bytearray(4 * sizes[-1] + 1)
            tensors[-1] = torch.frombuffer(memory, dtype=torch.float32, offset=1)
        return [tensor.fill_(value) for tensor, value in zip(tensors, values, strict=True)]

    gathered, outbox = blocks(sizes, [-1] * job.size), blocks([5] * job.size, ranks)
    inbox, own = blocks([5] * job.size, [-1] * job.size), torch.empty(5)
    with without_copies():
        dist.all_gather(gathered, torch.full((sizes[job.rank],), 1.0 * job.rank), group)
        assert all((tensor == rank).all() for rank, tensor in enumerate(gathered))
        dist.all_to_all(inbox, outbox)
        assert all((tensor == job.rank).all() for tensor in inbox)
        dist.scatter(own, outbox if job.rank == 1 else None, 1)
        assert (own == job.rank).all()
        dist.gather(own, inbox if job.rank == 1 else None, 1)
        same(inbox if job.rank == 1 else outbox, outbox)


def test_large_list_is_reduced_where_it_lies(job):
    trial = Trial(job, None)
    inputs, ours, theirs = [trial.new(5000) for _ in trial.ranks], trial.new(5000), trial.new(5000)
    dist.reduce_scatter(theirs, inputs, group=gloo())
    with without_copies():
        dist.reduce_scatter(ours, inputs)
    same(ours, theirs)
    dist.reduce_scatter(inputs[0], inputs, async_op=True).wait()
    same(inputs[0], theirs)


def test_lists_that_hold_the_input(job):
    world()
    tensors = list(torch.full((job.size, 2), 1.0 * job.rank))
    dist.all_to_all(tensors, tensors)
    same(tensors, [torch.full((2,), 1.0 * rank) for rank in range(job.size)])
    dist.all_gather(tensors, tensors[0].fill_(10 + job.rank))
    same(tensors, [torch.full((2,), 10.0 + rank) for rank in range(job.size)])


@ON_CPU
@pytest.mark.parametrize("count", [3, 100_000])
def test_own_block_of_a_list_is_not_copied(job, count):
    world()
    ranks = [torch.full((count,), 1.0 * rank) for rank in range(job.size)]
    blocks = [torch.full((count,), 1.0 * job.rank) for _ in ranks]
    own, at_root = blocks[job.rank], blocks if job.rank == 1 else None
    with mock.patch("pgshim._torch.staging._copy", side_effect=AssertionError("made a copy")):
        dist.gather(own, at_root, 1)
        same(at_root or ranks, ranks)
        dist.all_gather(blocks, own)
        same(blocks, ranks)
        dist.reduce_scatter(own, blocks)
        same(own, job.size * ranks[job.rank])
        dist.scatter(own, at_root, 1)
        same(own, ranks[job.rank] * (job.size if job.rank == 1 else 1))


def test_one_tensor_as_every_block_of_a_list(job):
    world()
    tensor = torch.ones(100_000)
    dist.reduce_scatter(tensor, [tensor] * job.size)
    assert (tensor == job.size).all()


@ON_CPU
def test_single_tensors_that_overlap(job):
    world()
    gathered = torch.arange(1.0 * job.size).repeat_interleave(2)
    for start in 0, 1, 2 * job.rank, 2 * job.size - 2:
        whole = torch.empty(2 * job.size)
        block = whole[start : start + 2].fill_(job.rank)
        with job.on_path():
            dist.all_gather_into_tensor(whole, block)
            same(whole, gathered)
            dist.reduce_scatter_tensor(block, whole)
        same(block, torch.full((2,), 1.0 * job.rank * job.size))
    whole = torch.full((job.size + 1,), 1.0 * job.rank)
    dist.all_to_all_single(whole[1:], whole[:-1])
    same(whole[1:], torch.arange(1.0 * job.size))


@ON_CPU
def test_disjoint_views_of_one_buffer_are_not_copied(job):
    world()
    flat = torch.full((job.size, 2, 3), 1.0 * job.rank)
    inputs, outputs = list(flat[:, 0]), list(flat[:, 1])
    with mock.patch("pgshim._torch.staging._copy", side_effect=AssertionError("made a copy")):
        dist.all_to_all(outputs, inputs)
        same(outputs, [torch.full((3,), 1.0 * rank) for rank in range(job.size)])
        dist.all_gather(outputs, inputs[0].add_(10))
        same(outputs, [torch.full((3,), 10.0 + rank) for rank in range(job.size)])


def test_own_block_is_not_copied(job):
    world()
    whole = torch.ones(job.size, 2)
    with mock.patch.object(torch.Tensor, "clone", side_effect=AssertionError("made a copy")):
        dist.all_gather_into_tensor(whole.view(-1), whole[job.rank])
        dist.reduce_scatter_tensor(whole[job.rank], whole.view(-1))
    assert (whole[job.rank] == job.size).all()


@ON_CPU
def test_barrier_completes_earlier_results(job):
    world()
    dropped, kept, batched = (torch.ones(3, 2).T for _ in range(3))
    with dist._coalescing_manager(async_ops=True) as batch:
        dist.all_reduce(batched)
    batch.wait()
    batched.neg_()
    dist.all_reduce(dropped, async_op=True)
    work = dist.all_reduce(kept, async_op=True)
    dist.barrier()
    kept.neg_()
    work.wait()
    assert (dropped == job.size).all() and (kept == -job.size).all()
    assert (batched == -job.size).all()


@ON_CPU
def test_coalesced_tensors_that_share_memory_are_summed_once(job):
    world()
    for async_op in False, True:
        flat, other = torch.arange(12.0), torch.ones(3)
        views = [flat[2:6], other, flat[:8], flat[2:6], flat[::2], flat[7:], other]
        if work := dist.all_reduce_coalesced(views, async_op=async_op):
            work.wait()
        same(flat, torch.arange(12.0) * job.size)
        same(other, torch.ones(3) * job.size)


def test_the_backend_tells_and_takes_its_timeout(job):
    world()
    group = dist.new_group(timeout=timedelta(seconds=70))
    backend = group._get_backend(torch.device("cpu"))
    assert backend.options._timeout == timedelta(seconds=70)
    backend._set_default_timeout(timedelta(seconds=80))
    assert backend.options._timeout == timedelta(seconds=80) and backend._group.timeout == 80
    dist.destroy_process_group(group)


def test_result_that_needs_a_copy_arrives_unasked(job):
    world()
    tensor = torch.ones(3, 2).T
    dist.all_reduce(tensor, async_op=True)
    while not (tensor == job.size).all():
        time.sleep(0.001)


# Rank 0 sends `rows` to rank 1, which expects 2.
def splits_that_disagree(job, rows, how):
    sent = [rows if (job.rank, peer) == (0, 1) else 2 for peer in range(job.size)]
    output = torch.empty(2 * job.size)
    return dist.all_to_all_single(output, torch.ones(sum(sent)), [2] * job.size, sent, **how)


def lists_that_disagree(job, rows, how):
    inputs = [torch.ones(rows if (job.rank, peer) == (0, 1) else 2) for peer in range(job.size)]
    return dist.all_to_all([torch.empty(2) for _ in inputs], inputs, **how)


def gathers_that_disagree(job, rows, how):
    sizes = [rows if job.rank != 1 else 2] + [4] * (job.size - 1)
    return dist.all_gather(
        [torch.empty(size) for size in sizes], torch.ones(sizes[job.rank]), **how
    )


@ON_CPU
@pytest.mark.parametrize("call", [splits_that_disagree, lists_that_disagree, gathers_that_disagree])
def test_ranks_that_disagree_on_sizes_raise(job, call):
    world()
    for rows, how in (1, "blocking"), (3, "wait"), (1, "future"), (0, "blocking"):
        if rows > 2 and job.path == "host" and pgshim.host_version().startswith("Open MPI"):
            continue  # its nonblocking collectives crash on a block that is too long
        group = dist.new_group()
        with pytest.raises(RuntimeError, match="the ranks disagree on the sizes of their blocks"):
            if work := call(job, rows, {"group": group, "async_op": how != "blocking"}):
                (work.get_future() if how == "future" else work).wait()
        dist.barrier()
        dist.destroy_process_group(group)


def test_wrong_sizes_do_not_cancel_out(job):
    """Each rank takes its input's splits for its output's, so what one lacks another has over."""
    world()
    for first, second in (2, 1), (1, 3), (4, 2), (5, 1), (3, 4):
        splits = [{(0, 1): first, (1, 0): second}.get((job.rank, to), 1) for to in range(job.size)]
        group, rows = dist.new_group(), torch.ones(sum(splits))
        with pytest.raises(RuntimeError, match="the ranks disagree on the sizes of their blocks"):
            dist.all_to_all_single(rows.clone(), rows, splits, splits, group)
        dist.barrier()
        dist.destroy_process_group(group)


@pytest.mark.skipif(not hasattr(torch.Tensor, "__dlpack_c_exchange_api__"), reason="old PyTorch")
@pytest.mark.parametrize("async_op", [False, True])
def test_usual_all_reduce_takes_the_short_way(job, async_op):
    backend = world()._get_backend(torch.device("cpu"))
    dist.barrier()  # a test on a device may have come before
    long_way = mock.patch.object(backend, "allreduce_coalesced", wraps=backend.allreduce_coalesced)
    for tensor, is_usual in (torch.empty(2, 3), True), (torch.empty(2, 3).T, False):
        for op, expected in (Op.SUM, sum(range(job.size))), (Op.MAX, job.size - 1):
            with long_way as taken:
                if work := dist.all_reduce(tensor.fill_(job.rank), op, async_op=async_op):
                    assert work.result()[0].data_ptr() == tensor.data_ptr()
            assert (tensor == expected).all() and taken.called != is_usual


def test_unusual_tensors(job):
    number = torch.tensor([1 + 2j])
    conjugate = (number.clone() if job.rank == 0 else torch.zeros_like(number)).conj()
    world()._get_backend(number.device).broadcast(conjugate if job.rank else number, 0).wait()
    assert (conjugate if job.rank else number).item() == 1 + 2j

    eighths = torch.full((4,), job.rank + 1.0).to(torch.float8_e4m3fn)
    dist.broadcast(eighths, 1)
    same(eighths.float(), torch.full((4,), 2.0))

    leaf = torch.ones(3, 2).T.requires_grad_()
    with torch.inference_mode():
        frozen = torch.ones(3, 2).T
    shared = pgshim.empty((2, 3), torch.float32).fill_(1).detach_()  # which no view allows
    for tensor in leaf, frozen, shared:
        dist.all_reduce(tensor, async_op=True).get_future().wait()
        assert (tensor == job.size).all()


@pytest.mark.parametrize("kind", ["usual", "parameter", "strided", "native"])
@pytest.mark.parametrize("call", ["all_reduce", "broadcast"])
def test_pending_work_keeps_the_memory_of_a_tensor_that_gets_other_data(job, kind, call):
    tensor = torch.ones(3, 2)
    if kind == "parameter":
        tensor = nn.Parameter(tensor)
    elif kind == "strided":
        tensor = torch.ones_like(tensor.T)
    memory, root = StorageWeakRef(tensor.untyped_storage()), [1] if call == "broadcast" else []
    world()
    if job.rank > 0:
        dist.barrier(gloo())
    if kind == "native":
        work = getattr(job.group, call.replace("_", ""))(tensor, *root, async_op=True)
    else:
        work = getattr(dist, call)(tensor, *root, async_op=True)
    if job.rank == 0:
        tensor.data = torch.zeros_like(tensor)
        assert not memory.expired()
        dist.barrier(gloo())
    work.wait()
    assert tensor.any() == (job.rank > 0)


@pytest.mark.parametrize("async_op", [False, True])
def test_expanded_result_is_an_error_that_harms_nothing(job, async_op):
    expanded = torch.ones(1).expand(3)
    error = pytest.raises(RuntimeError, match="refers to a single memory location")
    with error if job.rank else contextlib.nullcontext():
        if work := dist.broadcast(expanded, 0, world(), async_op):
            work.wait()
    dist.barrier()
    dist.broadcast(value := torch.full((3,), job.rank + 2.0), 0)
    assert (value == 2).all()
    gathered = torch.zeros(3 * job.size)
    dist.all_gather_into_tensor(gathered, expanded)
    assert gathered.all()


def test_sparse_same_as_gloo(job):
    dense = torch.zeros(6, 2)
    dense[: 2 * job.rank] = job.rank
    ours, theirs = dense.to_sparse(1), dense.to_sparse(1)
    dist.all_reduce(theirs, group=gloo())
    with torch.inference_mode():
        frozen = dense.to_sparse(1)
    for tensor in ours, frozen:
        dist.all_reduce(tensor)
        same(tensor.to_dense(), theirs.to_dense())


@pytest.mark.parametrize("by_keyword", [False, True])
def test_short_forms_of_a_groups_methods(job, by_keyword):
    def results(group):
        t, limit = Trial(job, group), timedelta(seconds=50)
        at_root = t.each() if job.rank == 1 else []
        calls = {
            "allreduce": {"tensor": t.new(), "op": Op.MAX},
            "broadcast": {"tensor": t.new(), "root": 1},
            "reduce": {"tensor": t.new(), "root": 1, "op": Op.MAX},
            "allgather": {"output_tensors": t.each(), "input_tensor": t.new()},
            "gather": {"output_tensors": at_root, "input_tensor": t.new(), "root": 1},
            "scatter": {"output_tensor": t.new(), "input_tensors": at_root, "root": 1},
            "reduce_scatter": {"output": t.new(), "input": t.each(), "op": Op.MAX},
            "barrier": {},
        }
        for name, arguments in calls.items():
            if by_keyword:
                getattr(group, name)(**arguments, timeout=limit).wait()
            else:
                getattr(group, name)(*arguments.values(), limit).wait()
        group._reduce_scatter_base(outputTensor=(block := t.new(1)), inputTensor=t.new(3)).wait()
        if job.rank != 1:
            del calls["reduce"]
        given = [value for arguments in calls.values() for value in arguments.values()]
        return [block, *(value for value in given if isinstance(value, list | torch.Tensor))]

    same(results(world()), results(gloo()))


def test_objects(job):
    gathered = [None] * job.size
    dist.all_gather_object(gathered, {"rank": "x" * job.rank}, world())
    assert gathered == [{"rank": "x" * rank} for rank in range(job.size)]


def test_bad_arguments(job):
    world()
    with pytest.raises(ValueError, match="output has 2 elements"):
        dist.all_gather_into_tensor(torch.ones(2), torch.ones(2))
    with pytest.raises(ValueError, match="tensor_list has 1 tensors"):
        dist.all_gather([torch.ones(2)], torch.ones(2))
    with pytest.raises(ValueError, match="input has 4 rows"):
        dist.all_to_all_single(torch.ones(3), torch.ones(4), [1, 1, 1], [1, 1, 1])
    with pytest.raises(ValueError, match="stands for its negative"):
        pgshim.ProcessGroup().allreduce(torch._neg_view(torch.ones(1)), torch.ones(1))


@ON_CPU
def test_point_to_point(job):
    left, right = (job.rank - 1) % job.size, (job.rank + 1) % job.size
    inbox, outbox = torch.zeros(2, 1 << 17).T, torch.full((1 << 17, 2), 1.0 + job.rank)
    batch = [dist.P2POp(dist.isend, outbox, right, world()), dist.P2POp(dist.irecv, inbox, left)]
    for work in dist.batch_isend_irecv(batch):
        work.wait()
    assert (inbox == 1 + left).all()

    work = dist.irecv(inbox.zero_(), tag=3)
    assert not work.is_completed()
    dist.barrier()
    dist.send(outbox, right, tag=3)
    while not work.is_completed():
        pass
    assert (inbox == 1 + left).all() and work.source_rank() == left and work.is_success()


def test_subgroup_reports_global_ranks(job):
    world()
    group, value = dist.new_group([1, 2]), torch.tensor([job.rank])
    if job.rank > 0:
        dist.all_reduce(value, group=group)
        assert value.item() == 3 and dist.get_backend(group) == "pgshim"
        assert group._get_backend(value.device).name() == "pgshim"
    if job.rank == 1:
        assert dist.recv(value, group=group) == 2
    elif job.rank == 2:
        dist.send(value, 1, group)
    dist.destroy_process_group(group)


def test_future_completes_while_the_program_does_other_things(job):
    value, group = torch.ones(2, 2).T, world()
    if job.rank == 0:
        future = dist.all_reduce(value, async_op=True).get_future().then(lambda f: f.value()[0] + 1)
        assert not future.done()
        dist.barrier(gloo())
        assert (future.wait() == job.size + 1).all()
    else:
        dist.barrier(gloo())
        dist.all_reduce(value, group=group)


def test_callback_that_starts_a_collective_out_of_turn_is_warned_of(job):
    group, values = world(), [torch.ones(1) for _ in range(3)]
    if job.rank > 0:
        dist.barrier(gloo())
        for value in values:
            dist.all_reduce(value, group=group)
        return
    first = dist.all_reduce(values[0], async_op=True).get_future()
    third = first.then(lambda _: dist.all_reduce(values[2]))
    second = dist.all_reduce(values[1], async_op=True)
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        dist.barrier(gloo())
        third.wait()
    assert any("disagree on their order" in str(warning.message) for warning in seen)
    second.wait()
    assert [value.item() for value in values] == [job.size] * 3


def test_future_of_work_whose_group_is_gone(job):
    world()
    group = dist.new_group()
    work = dist.all_reduce(torch.ones(1), group=group, async_op=True)
    dist.destroy_process_group(group)
    assert work.get_future().wait()[0].item() == job.size


@pytest.mark.parametrize("pending", ["isend", "all_reduce"])
def test_destroying_after_an_error_gives_pending_work_up(job, pending):
    world()
    group, value = dist.new_group(), torch.ones(1 << 20)
    if job.rank == 0:
        with pytest.raises(ZeroDivisionError):
            try:
                arguments = {"dst": 1} if pending == "isend" else {"async_op": True}
                work = getattr(dist, pending)(value, group=group, **arguments)
                raise ZeroDivisionError
            finally:
                dist.destroy_process_group(group)
        with pytest.raises(RuntimeError, match="destroyed after an error"):
            work.wait()
    dist.barrier()
    if job.rank > 0:
        dist.destroy_process_group(group)


@pytest.mark.parametrize("how", ["blocking", "wait", "future", "recv"])
def test_group_timeout(job, how):
    world()
    group, value = dist.new_group(), torch.ones(1)
    group.set_timeout(timedelta(seconds=0.1))
    if job.rank == 0:
        with pytest.raises(RuntimeError, match="still waiting|timed out"):
            if how == "recv":
                dist.recv(value, 1, group)
            elif work := dist.all_reduce(value, group=group, async_op=how != "blocking"):
                (work.get_future() if how == "future" else work).wait()
    dist.barrier()
    dist.destroy_process_group(group)


def test_future_that_is_pending_when_its_group_is_destroyed(job):
    world()
    group, value, done = dist.new_group(), torch.ones(1), threading.Event()
    time.sleep(0.2 * bool(job.rank))
    future = dist.all_reduce(value, group=group, async_op=True).get_future()
    future.add_done_callback(lambda _: done.set())
    dist.destroy_process_group(group)
    assert done.wait(20) and future.value()[0].item() == job.size


def test_wait_with_a_timeout_may_be_repeated(job):
    value, group = torch.ones(1), world()
    if job.rank == 0:
        work = dist.all_reduce(value, group=group, async_op=True)
        with pytest.raises(pgshim.TimeoutError):
            work.wait(timedelta(milliseconds=20))
        with pytest.raises(pgshim.TimeoutError):
            work.wait(0.02)
        dist.barrier(gloo())
        assert work.wait() and work.result()[0].item() == job.size
    else:
        dist.barrier(gloo())
        dist.all_reduce(value)


def test_ctrl_c(job):
    group = world()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
        dist.recv(torch.ones(1), group=group)
    dist.barrier()


def test_ctrl_c_in_a_barrier_fails_the_group(job):
    world()
    group = dist.new_group()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if job.rank == 0:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
            dist.barrier(group)
        with pytest.raises(RuntimeError, match="interrupted"):
            dist.barrier(group)
    dist.barrier()
    dist.destroy_process_group(group)


def test_functional_collectives_and_dtensor(job):
    from torch.distributed import _functional_collectives as functional
    from torch.distributed.tensor import DeviceMesh, Shard, distribute_tensor

    def results(group):
        x = Trial(job, group).new(job.size)
        mesh = DeviceMesh.from_group(group, "cpu")
        sharded = distribute_tensor(x, mesh, [Shard(1)])
        return [
            functional.all_reduce(x, "sum", group) + 0,
            functional.all_gather_tensor(x, 0, group) + 0,
            functional.reduce_scatter_tensor(x, "max", 0, group) + 0,
            functional.all_to_all_single(x, None, None, group) + 0,
            functional.broadcast(x, 1, group) + 0,
            (sharded @ sharded.T).full_tensor(),
            sharded.redistribute(placements=[Shard(0)]).to_local() + 0,
        ]

    with job.on_path():
        same(results(world()), results(gloo()))


def test_sharded_tensor_is_gathered_on_the_cpu(job):
    from torch.distributed._shard import sharded_tensor, sharding_spec

    places = [f"rank:{rank}/cpu" for rank in range(job.size)]
    spec = sharding_spec.ChunkShardingSpec(0, places)
    sharded = sharded_tensor.zeros(spec, job.size, 2, process_group=world())
    sharded.local_tensor().fill_(job.rank)
    whole = torch.empty(job.size, 2) if job.rank == 0 else None
    sharded.gather(0, whole)
    assert whole is None or whole.tolist() == [[rank, rank] for rank in range(job.size)]


def ddp(model, group):
    return nn.parallel.DistributedDataParallel(model, process_group=group, bucket_cap_mb=0.001)


def test_ddp_divides_by_the_ranks_that_have_not_joined(job):
    def gradients(group):
        model = ddp(nn.Linear(2, 1), group)
        with model.join(divide_by_initial_world_size=False):
            for _ in range(1 + job.rank):
                model(torch.full((2,), 6.0 * job.rank)).backward()
        return model.module.weight.grad

    same(gradients(world()), gradients(gloo()))


def test_hook_whose_callbacks_start_collectives_keeps_the_replicas_equal(job):
    from torch.distributed.algorithms.ddp_comm_hooks import powerSGD_hook as power

    model = ddp(nn.Sequential(*(nn.Linear(32, 32) for _ in range(4))), world())
    state = power.PowerSGDState(world(), start_powerSGD_iter=2)
    model.register_comm_hook(state, power.powerSGD_hook)
    torch.manual_seed(job.rank)
    for step in range(6):
        model.zero_grad()
        loss = model(torch.randn(4, 32)).square().mean()
        time.sleep(0.03 * (step % job.size == job.rank))  # the others' futures are then late
        loss.backward()
        gradients = torch.cat([p.grad.flatten() for p in model.parameters()])
        dist.broadcast(first := gradients.clone(), 0, gloo())
        same(gradients, first)


def fsdp2(model, group):
    from torch.distributed.fsdp import fully_shard
    from torch.distributed.tensor import DeviceMesh

    mesh = DeviceMesh.from_group(group, model[0].weight.device.type)
    for module in model[0], model:
        fully_shard(module, mesh=mesh)
    return model


@pytest.mark.parametrize("wrap", [ddp, fsdp2])
def test_training_reaches_the_same_weights_as_gloo(job, wrap):
    torch.manual_seed(0)
    start = nn.Sequential(nn.Linear(7, 32), nn.Tanh(), nn.Linear(32, 5)).double()

    def train(group):
        model = wrap(copy.deepcopy(start), group)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        torch.manual_seed(job.rank)
        for _ in range(5):
            optimizer.zero_grad()
            model(torch.randn(4, 7).double()).square().mean().backward()
            optimizer.step()
        return [p.full_tensor() if wrap is fsdp2 else p for p in model.parameters()]

    with job.on_path():
        weights = train(world())
    assert_close(weights, train(gloo()), rtol=1e-12, atol=1e-14)
    assert not torch.allclose(weights[0], start[0].weight)
