"""The backend under PyTorch's own kernels, streams and allocator, which no stand-in imitates."""

import copy
import functools

import pytest
import torch
import torch.distributed as dist
from torch import nn
from torch.testing import assert_close

from test_torch import OPERATIONS, Op, Trial, ddp, fsdp2, gloo, outcome, world

GPU = "cuda"
pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU and PyTorch for CUDA"),
    pytest.mark.paths("staged", "nccl"),
]
same = functools.partial(assert_close, rtol=0, atol=0, check_device=False)
COUNTS = 100, 1 << 20


def join(job):
    world()
    torch.cuda.set_device(job.gpu.index)


def keep_the_stream_busy():
    torch.cuda._sleep(20_000_000)  # cycles


@pytest.mark.parametrize("operation", OPERATIONS)
def test_same_as_gloo_on_the_cpu(job, operation):
    join(job)
    for dtype in torch.float32, torch.bfloat16, torch.int64:
        expected = outcome(operation, Trial(job, gloo(), dtype))
        for strided, async_op in (False, False), (False, True), (True, False), (True, True):
            with torch.device(GPU):
                result = outcome(operation, Trial(job, world(), dtype, strided, async_op))
            same(result, expected)


def test_ops_same_as_gloo_on_the_cpu(job):
    join(job)
    for op in Op.SUM, Op.PRODUCT, Op.MIN, Op.MAX, Op.BAND, Op.BOR, Op.BXOR:
        for dtype in torch.int32, torch.bool:
            theirs = Trial(job, None, dtype).new(9)
            ours = theirs.to(GPU, copy=True)
            dist.all_reduce(theirs, op, gloo())
            dist.all_reduce(ours, op)
            same(ours, theirs)


@pytest.mark.parametrize("count", COUNTS)
def test_between_kernels_of_a_busy_stream(job, count):
    join(job)
    with job.on_path(), torch.cuda.stream(torch.cuda.Stream()):
        values, total = torch.zeros(2, count, device=GPU)
        for step in range(5):
            keep_the_stream_busy()
            dist.all_reduce(values.fill_(step))
            total += values
        same(total, torch.full((count,), 10.0 * job.size))
        dist.barrier()


@pytest.mark.parametrize("count", COUNTS)
def test_the_allocator_does_not_reuse_a_dropped_input(job, count):
    join(job)
    for step in range(5):
        gathered = torch.empty(job.size * count, device=GPU)
        keep_the_stream_busy()
        work = dist.all_gather_into_tensor(
            gathered, torch.full((count,), 1.0 + step, device=GPU), async_op=True
        )
        torch.zeros(count, device=GPU)
        work.wait()
        assert (gathered == 1 + step).all()


def test_future_orders_its_callback_and_its_reader(job):
    join(job)
    for step in range(5):
        keep_the_stream_busy()
        values = torch.full((1 << 18, 2), 1.0 + step, device=GPU).T
        future = dist.all_reduce(values, async_op=True).get_future()
        doubled = future.then(lambda done: 2 * done.value()[0]).wait()
        assert (doubled == 2 * job.size * (1 + step)).all()


@pytest.mark.parametrize("count", COUNTS)
def test_messages(job, count):
    join(job)
    left, right = (job.rank - 1) % job.size, (job.rank + 1) % job.size
    keep_the_stream_busy()
    inbox, outbox = torch.zeros(count, device=GPU), torch.full((count,), 1.0 + job.rank, device=GPU)
    batch = [dist.P2POp(dist.isend, outbox, right), dist.P2POp(dist.irecv, inbox, left)]
    for work in dist.batch_isend_irecv(batch):
        work.wait()
    assert (inbox == 1 + left).all()


def test_objects_average_and_the_op(job):
    join(job)
    ranks = [None] * job.size
    dist.all_gather_object(ranks, job.rank)
    assert ranks == list(range(job.size))
    values = torch.full((9,), 2.0 * job.rank, device=GPU)
    dist.all_reduce(values, Op.AVG)
    assert (torch.ops.pgshim.all_reduce_(values) == job.size * (job.size - 1)).all()


@pytest.mark.parametrize("wrap", [ddp, fsdp2])
def test_training_reaches_the_same_weights_as_gloo_on_the_cpu(job, wrap):
    join(job)
    torch.manual_seed(0)
    start = nn.Sequential(nn.Linear(7, 3000), nn.Tanh(), nn.Linear(3000, 50)).double()

    def train(model, device):
        optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
        torch.manual_seed(job.rank)
        for _ in range(5):
            optimizer.zero_grad()
            model(torch.randn(4, 7).double().to(device)).square().mean().backward()
            optimizer.step()
        return [p.full_tensor() if hasattr(p, "full_tensor") else p for p in model.parameters()]

    with job.on_path():
        weights = train(wrap(copy.deepcopy(start).to(GPU), world()), GPU)
        dist.barrier()
    assert_close(weights, train(ddp(copy.deepcopy(start), gloo()), "cpu"), check_device=False)
    assert not torch.allclose(weights[0].cpu(), start[0].weight)


@pytest.mark.paths("nccl")
def test_captured_in_a_graph(job):
    join(job)
    values, graph = torch.ones(1000, device=GPU), torch.cuda.CUDAGraph()
    dist.all_reduce(values)  # proves NCCL
    torch.cuda.synchronize()
    with torch.cuda.graph(graph):
        dist.all_reduce(values.add_(1))
    expected = job.size
    for _ in range(3):
        graph.replay()
        expected = (expected + 1) * job.size
    assert (values == expected).all()
