"""What PyTorch builds around a backend: its dispatcher, its profiler and its kinds of group."""

import os
import sys
import textwrap
import tomllib
from datetime import timedelta
from pathlib import Path
from unittest import mock

import pytest
import torch
import torch.distributed as dist
from torch._subclasses import FakeTensorMode
from torch.nn.parallel import DistributedDataParallel

import jobs
import pgshim
from pgshim._torch.backend import TAKES_PYTHON_BACKENDS, Backend
from test_torch import world

real_backend = pytest.mark.skipif(
    not TAKES_PYTHON_BACKENDS, reason="a Backend in Python needs PyTorch 2.16"
)


def test_store(job):
    store = world().get_group_store()
    store.set(f"test/{job.rank}", str(job.rank))
    assert store.get(f"test/{(job.rank + 1) % job.size}") == b"%d" % ((job.rank + 1) % job.size)


def test_sequence_numbers_count_the_programs_collectives(job):
    world()
    group, x = dist.new_group(), torch.ones(job.size)
    assert group._get_sequence_number_for_group() == 0
    dist.all_reduce(x, group=group)
    dist.all_to_all_single(x.clone(), x, group=group)
    for _ in range(2):
        torch.ops.pgshim.all_reduce_(x, group.group_name)
    if job.rank < 2:
        (dist.recv if job.rank else dist.send)(x, 1 - job.rank, group)
    assert group._get_sequence_number_for_group() == 4
    dist.destroy_process_group(group)


def test_profiler_events(job):
    group, x = world(), torch.ones(2)
    with torch.autograd.profiler.profile() as profile:
        dist.all_reduce(x, group=group)
        dist.broadcast(x, 0, async_op=True).wait()
    names = [event.name for event in profile.function_events]
    ours = [name for name in names if name.startswith("pgshim:")]
    assert ours == ["pgshim:all_reduce", "pgshim:broadcast", "pgshim:wait"]
    assert ("c10d::allreduce_" in names) == TAKES_PYTHON_BACKENDS


def test_profiler_events_have_the_shapes_of_the_inputs(job):
    world()
    block, whole = torch.ones(2, 3), torch.ones(2 * job.size, 3)
    with torch.autograd.profiler.profile(record_shapes=True) as profile:
        dist.all_reduce(block)
        dist.all_gather_into_tensor(whole, block)
        dist.reduce_scatter(block, list(whole.split(2)))
        dist.barrier()
    shapes = {event.name: event.input_shapes for event in profile.function_events}
    assert shapes["pgshim:all_reduce"] == shapes["pgshim:all_gather"] == [[2, 3]]
    assert shapes["pgshim:reduce_scatter"] == [[2, 3]] * job.size
    assert shapes["pgshim:barrier"] == []


def test_monitored_barrier(job):
    world()
    group = dist.new_group()
    barrier = dist.monitored_barrier if TAKES_PYTHON_BACKENDS else type(group).monitored_barrier
    barrier(group, timedelta(seconds=60))
    if job.rank != 1:
        with pytest.raises(RuntimeError, match="rank 1"):
            barrier(group, timedelta(seconds=0.3))
    dist.barrier()
    dist.destroy_process_group(group)


def test_compiler_leaves_the_backend_alone(job):
    @torch.compile(backend="eager")
    def step(x):
        x = x + 1
        dist.broadcast(x, 0)
        blocks = [torch.empty_like(x) for _ in range(job.size)]
        dist.all_gather(blocks, x, async_op=True).wait()
        dist.barrier()
        return sum(blocks)

    world()
    for length in 2, 3:
        assert step(torch.full((length,), 1.0 * job.rank)).tolist() == [job.size] * length
    model = torch.compile(DistributedDataParallel(torch.nn.Linear(2, 1)), backend="eager")
    for _ in range(2):
        model(torch.full((2,), 2.0 * job.rank)).backward()
    assert model.module.weight.grad.tolist() == [[2 * (job.size - 1)] * 2]


@real_backend
def test_comm_debug_mode(job):
    from torch.distributed.tensor.debug import CommDebugMode

    group, x = world(), torch.ones(2)
    with job.on_path(), CommDebugMode() as mode:
        dist.all_reduce(x, group=group)
    assert mode.get_total_counts() == 1 and (x == job.size).all()


@real_backend
def test_meta_and_fake_tensors_send_nothing(job):
    before = world()._get_sequence_number_for_group()
    dist.all_reduce(torch.ones(2, device="meta"))
    with FakeTensorMode():
        dist.all_reduce(torch.ones(2))
    assert world()._get_sequence_number_for_group() == before


@real_backend
def test_split_group(job):
    part = dist.split_group(world(), [[0], [1, 2]], timeout=timedelta(seconds=77))
    assert part._get_backend(torch.device("cpu"))._group.timeout == 77
    with job.on_path():
        dist.all_reduce(x := torch.tensor([job.rank]), group=part)
    assert x.item() == (3 if job.rank else 0)

    last = dist.split_group(part, [[part.size() - 1]])
    if job.rank == 1:
        assert last == dist.GroupMember.NON_GROUP_MEMBER
    else:
        assert dist.get_process_group_ranks(last) == [job.rank] and last.size() == 1
    for group in last, part:
        dist.destroy_process_group(group)


@real_backend
@pytest.mark.parametrize("cpu, cuda", [("pgshim", "gloo"), ("gloo", "pgshim")])
def test_a_backend_for_each_device(job, cpu, cuda):
    world()
    group = dist.new_group(backend=f"cpu:{cpu},cuda:{cuda}")
    for device, name in ("cpu", cpu), ("cuda", cuda):
        assert isinstance(group._get_backend(torch.device(device)), Backend) == (name == "pgshim")
    ours = group._get_backend(torch.device("cpu" if cpu == "pgshim" else "cuda"))
    dist.all_reduce(x := torch.ones(1), group=group)
    for _ in range(2):
        torch.ops.pgshim.all_reduce_(x, group.group_name)
    assert x.item() == job.size**3
    assert ours._get_sequence_number_for_group() == (3 if cpu == "pgshim" else 0)
    dist.destroy_process_group(group)


@real_backend
def test_ddp_buckets_in_shared_memory(job):
    before = pgshim.report_count("pg_allreduce", detail="direct")
    with mock.patch.dict(os.environ, DDP_DISABLE_COMM_MEM="0"):
        layer = torch.nn.Linear(1 << 16, 1, bias=False)
        model = torch.nn.parallel.DistributedDataParallel(layer, process_group=world())
    model(torch.full((1 << 16,), 3.0 * job.rank)).backward()
    assert (layer.weight.grad == sum(range(job.size))).all()
    assert pgshim.report_count("pg_allreduce", detail="direct") == before + 1


@pytest.fixture
def installed(tmp_path):
    """The variables under which PyTorch finds the entry points. The build tree has no metadata."""
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    (metadata := tmp_path / "pgshim-0.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: pgshim\n")
    groups = project["entry-points"].items()
    entries = (f"[{group}]\npgshim = {points['pgshim']}\n" for group, points in groups)
    (metadata / "entry_points.txt").write_text("".join(entries))
    return {"PYTHONPATH": f"{tmp_path}:{os.environ['PYTHONPATH']}"}


def program_without_an_import(arguments):
    return "-c", textwrap.dedent(f"""
        import sys, torch, torch.distributed as dist
        assert "pgshim" not in sys.modules
        dist.init_process_group({arguments})
        print(f"sum {{torch.ops.pgshim.all_reduce_(torch.ones(1)).item()}}")
    """)


@real_backend
def test_found_without_an_import(installed):
    program = program_without_an_import("'pgshim', store=dist.HashStore(), rank=0, world_size=1")
    assert "sum 1.0" in jobs.run([sys.executable, *program], **installed)


def test_found_without_an_import_under_mpiexec(installed):
    output = jobs.run(jobs.mpiexec(2, *program_without_an_import("'pgshim'")), **installed)
    assert output.count("sum 2.0") == 2


def test_without_a_launcher_pytorch_asks_for_its_variables(monkeypatch):
    monkeypatch.delenv("RANK", raising=False)
    with pytest.raises(ValueError, match="environment variable RANK expected"):
        next(dist.rendezvous("env://"))
