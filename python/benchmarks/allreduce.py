"""Times pgshim beside Gloo or mpi4py, alternating them in one run.

mpiexec -n 2 -bind-to core python python/benchmarks/allreduce.py gloo|mpi4py
"""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import pgshim

Call = Callable[[], object]
Row = tuple[str, Call, Call, Call]  # a label, what refills the input, the rival's call, pgshim's

SIZES = {"8 B": 8, "1 KiB": 1 << 10, "32 KiB": 1 << 15, "1 MiB": 1 << 20, "16 MiB": 1 << 24}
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
    for call in rival, own:
        array.fill(1)
        call()
        if not (array == ranks).all():
            raise SystemExit(f"{label}: wrong result")
    return label, lambda: array.fill(1), rival, own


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


def beside_gloo(world: pgshim.ProcessGroup) -> Iterator[Row]:
    import torch
    import torch.distributed as dist
    from torch.distributed.algorithms.ddp_comm_hooks.debugging_hooks import noop_hook

    torch.set_num_threads(1)
    dist.init_process_group("pgshim")
    gloo = dist.new_group(backend="gloo")

    def row(label: str, tensor: torch.Tensor) -> Row:
        return sum_row(
            label,
            world.size,
            tensor.numpy(),
            lambda: dist.all_reduce(tensor, group=gloo),
            lambda: dist.all_reduce(tensor),
        )

    def training_step(group: dist.ProcessGroup | None, *, communicates: bool = True) -> Call:
        layers = [layer for _ in range(4) for layer in (torch.nn.Linear(500, 500), torch.nn.ReLU())]
        model = torch.nn.parallel.DistributedDataParallel(
            torch.nn.Sequential(*layers), process_group=group
        )
        if not communicates:
            model.register_comm_hook(None, noop_hook)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
        batch = torch.randn(32, 500)

        def step() -> None:
            optimizer.zero_grad()
            model(batch).square().mean().backward()
            optimizer.step()

        return step

    for name, size in SIZES.items():
        yield row(f"all_reduce {name}", torch.empty(size // 4))
    yield "DDP step, 1M parameters", lambda: None, training_step(gloo), training_step(None)
    limit = training_step(None, communicates=False)
    yield "its limit: no communication", lambda: None, training_step(gloo), limit
    dist.destroy_process_group()


def main() -> None:
    rivals = {"gloo": beside_gloo, "mpi4py": beside_mpi4py}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rival", choices=rivals)
    rival = parser.parse_args().rival

    world = pgshim.ProcessGroup()
    if world.rank == 0:
        print(f"{world.size} ranks, {pgshim.host_version()}; microseconds")
        print(f"{'':30}{rival:>10}{'pgshim':>10}{'ratio':>8}")
    for label, refill, *contenders in rivals[rival](world):
        theirs, ours = compare(world, refill, *contenders)
        if world.rank == 0:
            print(f"{label:30}{theirs * 1e6:10.2f}{ours * 1e6:10.2f}{theirs / ours:7.2f}x")


if __name__ == "__main__":
    main()
