"""torch.ops.pgshim.all_reduce_."""

import gc
import os
import signal
import sys
import threading
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

import pgshim
from test_torch import ON_CPU, Trial, gloo, same, world

all_reduce_ = torch.ops.pgshim.all_reduce_
WAYS = {"shortcut": all_reduce_, "dispatcher": all_reduce_.op}
each_way = pytest.mark.parametrize("way", WAYS)


def without_python(op, tensor):
    """The op's result. No Python function may run inside it."""
    events = []
    gc.disable()  # finalizers are Python too
    sys.setprofile(lambda frame, event, _: events.append((event, frame.f_code.co_name)))
    try:
        return op(tensor)
    finally:
        sys.setprofile(None)
        gc.enable()
        assert not [name for event, name in events if event == "call"]


@ON_CPU
@each_way
def test_same_as_gloo(job, way):
    world()
    all_reduce_(torch.ones(1))  # finds the group
    for dtype in (
        torch.float32, torch.float16, torch.bfloat16, torch.float64, torch.complex64,
        torch.int8, torch.uint8, torch.int32, torch.int64, torch.bool,
    ):  # fmt: skip
        for rows in 0, 1, 50_000:
            plain, expected = (Trial(job, None, dtype).new(rows) for _ in range(2))
            strided = Trial(job, None, dtype, strided=True).new(rows)
            dist.all_reduce(expected, group=gloo())
            with job.on_path():
                assert without_python(WAYS[way], plain) is plain
            same([plain, all_reduce_(strided)], [expected, expected])


def test_unusual_tensors(job):
    world()
    with torch.inference_mode():
        frozen = torch.ones(3, 2).T
    for tensor in torch.tensor(1.0), torch.ones(9)[3:5], torch.ones(2).requires_grad_(), frozen:
        assert (all_reduce_(tensor) == job.size).all()
    number = torch.tensor([1 - 2j]).conj() if job.rank else torch.tensor([1 + 2j])
    assert all_reduce_(number).item() == job.size * (1 + 2j)
    negative = torch._neg_view(-torch.ones(1)) if job.rank else torch.ones(1)
    assert all_reduce_(negative).item() == job.size
    original = torch.ones(1)
    assert all_reduce_(original._lazy_clone()).item() == job.size and original.item() == 1
    assert (all_reduce_(torch.ones(2).to_sparse()).to_dense() == job.size).all()
    assert all_reduce_(torch.ones(2, device="meta")).is_meta
    with FakeTensorMode():
        assert all_reduce_(torch.ones(2)).shape == (2,)


@pytest.mark.parametrize(
    "base, method",
    [(TorchFunctionMode, "__torch_function__"), (TorchDispatchMode, "__torch_dispatch__")],
)
def test_modes_see_it(job, base, method):
    def note(mode, function, types, arguments=(), keywords=None):
        seen.append(str(function))
        return function(*arguments, **keywords or {})

    world()
    seen, x = [], all_reduce_(torch.ones(1))
    with type("Mode", (base,), {method: note})():
        all_reduce_(x)
    assert seen[0].startswith("pgshim.all_reduce_") and x.item() == job.size**2


def test_tracers_and_the_profiler_see_it(job):
    def layer(x):
        return all_reduce_(x + 1)

    world()
    x = all_reduce_(torch.ones(1))
    assert "all_reduce_" in make_fx(layer)(x).code
    if hasattr(torch.jit, "trace"):  # PyTorch 2.16 has none
        assert "pgshim::all_reduce_" in str(torch.jit.trace(layer, x, check_trace=False).graph)
    with torch.autograd.profiler.profile() as profile:
        layer(x)
    assert "pgshim::all_reduce_" in [event.name for event in profile.function_events]


def test_groups_by_name(job):
    theirs, pair = gloo(), dist.new_group([0, 1])
    for _ in range(2):
        assert all_reduce_(torch.ones(1), theirs.group_name).item() == job.size
        if job.rank < 2:
            assert all_reduce_(torch.ones(1), group_name=pair.group_name).item() == 2
    if job.rank < 2:
        name = pair.group_name
        dist.destroy_process_group(pair)
        with pytest.raises(RuntimeError, match="Could not resolve the process group"):
            all_reduce_(torch.ones(1), name)


def test_bad_arguments(job):
    world()
    with pytest.raises(RuntimeError, match="Expected a value of type 'str'"):
        all_reduce_(torch.ones(1), dist.group.WORLD)
    with pytest.raises(RuntimeError, match="all_reduce_: the tensor has a dtype that cannot be"):
        all_reduce_(torch.ones(1).to(torch.float8_e4m3fn))


@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt])
@each_way
def test_timeout_and_ctrl_c(job, error, way):
    world()
    group = dist.new_group()
    all_reduce_(torch.ones(1), group.group_name)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if job.rank == 0:
        with pytest.raises(error, match="timeout" if error is RuntimeError else None) as raised:
            if error is RuntimeError:
                group.set_timeout(timedelta(seconds=0.1))
            else:
                threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
            WAYS[way](torch.ones(1), group.group_name)
        # The dispatcher passes on only the text.
        assert (raised.type is pgshim.TimeoutError) == ((error, way) == (RuntimeError, "shortcut"))
    dist.barrier()
    dist.destroy_process_group(group)


def test_compiled(job):
    world()

    @torch.compile(backend="aot_eager", fullgraph=True)
    def layer(x, total):
        torch.ops.pgshim.all_reduce_(total)
        return torch.ops.pgshim.all_reduce_(2 * x) + 1

    total = torch.ones(2)
    same(layer(torch.ones(3), total), torch.full((3,), 2.0 * job.size + 1))
    same(total, torch.full((2,), 1.0 * job.size))


def test_compiled_rank_that_drops_the_sum_takes_part(job):
    world()

    @torch.compile(backend="aot_eager", fullgraph=True)
    def step(x):
        total = torch.ops.pgshim.all_reduce_(2 * x)
        return total if job.rank == 0 else x

    assert step(torch.ones(1)).item() == (2 * job.size if job.rank == 0 else 1)
    assert all_reduce_(torch.ones(1)).item() == job.size


def test_derivatives_pass_through(job):
    def square(x):
        return all_reduce_(x * 1).square().sum()

    world()
    same(torch.func.grad(square)(torch.ones(1)), torch.full((1,), 2.0 * job.size))
    assert torch.func.jvp(square, (torch.ones(1),), (torch.ones(1),))[1].item() == 2 * job.size
