"""Times pgshim beside a rival, alternating them in one run.

mpiexec -n 2 -bind-to core python python/benchmarks/allreduce.py RIVAL

gloo       torch.distributed's calls, and a step of DDP
nothing    the same on backends that do nothing
deepspeed  torch.ops.pgshim.all_reduce_ and DeepSpeed's kernel
float32    that op on bfloat16 and float16, and on as many bytes of float32
tensor     collectives on lists, and on one tensor
mpi4py     pgshim.ProcessGroup
"""

import argparse
import functools
import importlib
import os
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import pgshim

Call = Callable[[], object]
Row = tuple[str, Call, Call, Call]  # a label, what refills the input, the rival's call, pgshim's

SIZES = {"8 B": 8, "1 KiB": 1 << 10, "32 KiB": 1 << 15, "1 MiB": 1 << 20, "16 MiB": 1 << 24}
SUM_KIBS = [4**power for power in range(8)]
ROUNDS = 15
ROUND_SECONDS = 0.03


def slowest(world: pgshim.ProcessGroup, seconds: float) -> float:
    value = np.array([seconds])
    world.allreduce(value, op=pgshim.MAX)
    return float(value[0])


def time_calls(world: pgshim.ProcessGroup, refill: Call, call: Call, calls: int) -> float:
    """Seconds for one call on the slowest rank, without the refill."""
    world.barrier()
    total = 0.0
    for _ in range(calls):
        refill()  # an unchanged buffer would still be in the peer's cache
        began = time.perf_counter()
        call()
        total += time.perf_counter() - began
    return slowest(world, total / calls)


def compare(world: pgshim.ProcessGroup, refill: Call, *contenders: Call) -> list[float]:
    """The median seconds of each contender."""
    plan = []
    for call in contenders:
        time_calls(world, refill, call, 3)
        plan.append((call, 2 + int(ROUND_SECONDS / time_calls(world, refill, call, 3))))
    rounds = [[time_calls(world, refill, *turn) for turn in plan] for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def sum_row(label: str, ranks: int, array: Any, rival: Call, own: Call) -> Row:
    """Both calls must sum `array` in place."""
    refill = functools.partial(array.fill if isinstance(array, np.ndarray) else array.fill_, 1)
    for call in rival, own:
        refill()
        call()
        if not (array == ranks).all():
            raise SystemExit(f"{label}: wrong result")
    return label, refill, rival, own


def beside_mpi4py(world: pgshim.ProcessGroup) -> Iterator[Row]:
    from mpi4py import MPI

    comm, in_place = MPI.COMM_WORLD, MPI.IN_PLACE

    def row(label: str, array: Any) -> Row:
        return sum_row(
            label,
            world.size,
            array,
            lambda: comm.Allreduce(in_place, array),
            lambda: world.allreduce(array),
        )

    for name, size in SIZES.items():
        yield row(f"allreduce {name}", np.empty(size // 4, np.float32))
    yield row("allreduce 1 MiB, pgshim.empty", pgshim.empty(1 << 18, np.float32))


def start_torch() -> tuple[Any, Any]:
    import torch
    import torch.distributed as dist

    torch.set_num_threads(1)
    dist.init_process_group("pgshim")
    return torch, dist


def training_step(group: object = None, *, communicates: bool = True, rows: int = 32) -> Call:
    import torch
    from torch.distributed.algorithms.ddp_comm_hooks.debugging_hooks import noop_hook

    layers = [layer for _ in range(4) for layer in (torch.nn.Linear(500, 500), torch.nn.ReLU())]
    model = torch.nn.parallel.DistributedDataParallel(
        torch.nn.Sequential(*layers), process_group=group
    )
    if not communicates:
        model.register_comm_hook(None, noop_hook)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batch = torch.randn(rows, 500)

    def step() -> None:
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()

    return step


def beside_gloo(world: pgshim.ProcessGroup) -> Iterator[Row]:
    torch, dist = start_torch()
    gloo = dist.new_group(backend="gloo")
    for name, size in SIZES.items():
        tensor = torch.empty(size // 4)
        own = functools.partial(dist.all_reduce, tensor)
        rival = functools.partial(own, group=gloo)
        yield sum_row(f"all_reduce {name}", world.size, tensor.numpy(), rival, own)
    yield "DDP step, 1M parameters", lambda: None, training_step(gloo), training_step()
    dist.destroy_process_group()


def group_without_sums(torch: Any, dist: Any) -> object:
    """Unlike noop_hook, it leaves DDP its division and its call through the dispatcher."""

    def allreduce(tensors: object, options: object) -> object:
        (future := torch.futures.Future()).set_result(tensors)
        return torch._C._distributed_c10d._create_work_from_future(future)

    group = dist.new_group()
    group._get_backend(torch.device("cpu")).allreduce = allreduce
    return group


def beside_nothing(world: pgshim.ProcessGroup) -> Iterator[Row]:
    torch, dist = start_torch()
    importlib.import_module("torch.testing._internal.distributed.fake_pg")  # registers "fake"
    tensor = torch.empty(2)
    shape = type(dist.group.WORLD._get_backend(tensor.device)).__bases__[-1]
    idle = type(
        "Idle", (shape,), {"allreduce": lambda *_: None, "getBackendName": lambda _: "idle"}
    )
    dist.Backend.register_backend("idle", lambda _, rank, size, __: idle(rank, size), devices="cpu")
    refill = functools.partial(tensor.numpy().fill, 1)
    own = functools.partial(dist.all_reduce, tensor, group=dist.group.WORLD)
    for name, label in ("fake", "PyTorch's fake, in C++"), ("idle", "an empty one in Python"):
        rival = functools.partial(dist.all_reduce, tensor, group=dist.new_group(backend=name))
        yield f"8 B: {label}", refill, rival, own
    os.environ["DDP_DISABLE_COMM_MEM"] = "1"
    rival_step, own_step = training_step(communicates=False, rows=512), training_step(rows=512)
    yield "DDP, batch of 512: noop_hook", lambda: None, rival_step, own_step
    for buckets, are_plain in ("plain", "1"), ("shared", "0"):
        os.environ["DDP_DISABLE_COMM_MEM"] = are_plain
        rivals = training_step(communicates=False), training_step(group_without_sums(torch, dist))
        for name, step in zip(("noop_hook", "no sum"), rivals, strict=True):
            yield f"DDP, {buckets} buckets: {name}", lambda: None, step, training_step()
    dist.destroy_process_group()


def beside_deepspeed(world: pgshim.ProcessGroup) -> Iterator[Row]:
    torch, dist = start_torch()
    if torch.backends.cpu.get_cpu_capability() == "AVX2":
        raise SystemExit("DeepSpeed's kernel needs AVX-512, which this CPU lacks")
    # DeepSpeed names its shared memory after the port.
    job = np.array([os.getpid()])
    world.broadcast(job)
    os.environ.update(DS_ACCELERATOR="cpu", LOCAL_SIZE=str(world.size), MASTER_PORT=str(job[0]))
    builders = importlib.import_module("deepspeed.ops.op_builder.cpu.comm")
    builders.ShareMemCommBuilder().load(verbose=False).initialize(world.size, world.rank)
    ops = torch.ops.deepspeed.inference_all_reduce_, torch.ops.pgshim.all_reduce_
    for dtype in torch.bfloat16, torch.float32:
        for kib in SUM_KIBS:
            tensor = torch.empty(1024 * kib // dtype.itemsize, dtype=dtype)
            rival, own = (functools.partial(op, tensor) for op in ops)
            yield sum_row(f"{dtype} {kib} KiB", world.size, tensor, rival, own)
    dist.destroy_process_group()


def beside_float32(world: pgshim.ProcessGroup) -> Iterator[Row]:
    torch, dist = start_torch()
    for dtype in torch.bfloat16, torch.float16:
        for kib in SUM_KIBS:
            # Zeros, which are the same in both types, take as long to add as any numbers.
            tensor = torch.empty(256 * kib)
            rival, own = (
                functools.partial(torch.ops.pgshim.all_reduce_, view)
                for view in (tensor, tensor.view(dtype))
            )
            yield f"{dtype} {kib} KiB", tensor.zero_, rival, own
    dist.destroy_process_group()


def beside_tensor(world: pgshim.ProcessGroup) -> Iterator[Row]:
    torch, dist = start_torch()
    for name in "1 KiB", "1 MiB", "16 MiB":
        block = torch.ones(SIZES[name] // 4)
        blocks = [block.clone() for _ in range(world.size)]
        joined = torch.cat(blocks)
        yield (
            f"all_gather {name}",
            functools.partial(block.fill_, 1),
            functools.partial(dist.all_gather_into_tensor, joined, block),
            functools.partial(dist.all_gather, blocks, block),
        )
        yield (
            f"reduce_scatter {name}",
            functools.partial(torch._foreach_zero_, [joined, *blocks]),
            functools.partial(dist.reduce_scatter_tensor, block, joined),
            functools.partial(dist.reduce_scatter, block, blocks),
        )
    dist.destroy_process_group()


def main() -> None:
    rivals = {
        "gloo": beside_gloo,
        "nothing": beside_nothing,
        "deepspeed": beside_deepspeed,
        "float32": beside_float32,
        "tensor": beside_tensor,
        "mpi4py": beside_mpi4py,
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rival", choices=rivals)
    rival = parser.parse_args().rival

    world = pgshim.ProcessGroup()
    show = print if world.rank == 0 else lambda _: None
    show(f"{world.size} ranks, {pgshim.host_version()}; microseconds")
    show(f"{'':30}{rival:>10}{'pgshim':>10}{'ratio':>8}")
    ratios = []
    for label, refill, *contenders in rivals[rival](world):
        theirs, ours = compare(world, refill, *contenders)
        ratios.append(theirs / ours)
        show(f"{label:30}{theirs * 1e6:10.2f}{ours * 1e6:10.2f}{theirs / ours:7.2f}x")
    show(f"{'geometric mean':50}{statistics.geometric_mean(ratios):7.2f}x")


if __name__ == "__main__":
    main()
