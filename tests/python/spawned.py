"""A program for test_launch.py: spawned.py spawn DIRECTORY, or as a rank under any launcher."""

import os
import sys

import torch
import torch.distributed as dist

import pgshim


def check_sum(ranks):
    value = torch.tensor([dist.get_rank()])
    gathered = torch.empty(ranks, dtype=value.dtype)
    dist.all_gather_into_tensor(gathered, value)
    assert gathered.tolist() == list(range(ranks)), gathered
    group = dist.new_group([0, 1])
    if dist.get_rank() < 2:
        dist.all_reduce(value, group=group)
        assert value.item() == 1
    dist.barrier()
    dist.destroy_process_group()


def spawned(index, directory):
    # The ranks change places, and one of them drops out, while MPI runs on.
    for attempt, (rank, ranks) in enumerate([(index, 3), (2 - index, 3), (index, 2)]):
        if rank < ranks:
            store = f"file://{directory}/store{attempt}"
            dist.init_process_group("pgshim", store, rank=rank, world_size=ranks)
            check_sum(ranks)
    from mpi4py import MPI

    assert MPI.COMM_WORLD.Get_attr(MPI.APPNUM) == 0  # may ask the launcher, with the GIL held
    assert MPI.COMM_WORLD.allreduce(index) == 3
    MPI.Finalize()
    assert not any(name.startswith("PMI_") for name in os.environ)


if __name__ == "__main__":
    if sys.argv[1:2] == ["spawn"]:
        torch.multiprocessing.start_processes(spawned, (sys.argv[2],), 3, start_method="fork")
    else:
        for _ in range(3):
            dist.init_process_group("pgshim")
            check_sum(pgshim.ProcessGroup().size)
    print("finished")
