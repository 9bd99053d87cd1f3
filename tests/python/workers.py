"""A program for test_launch.py: workers.py METHOD DIRECTORY [late]. With `late`, each worker makes
its sum on a thread, after its function has returned."""

import sys
import threading

import torch
import torch.distributed as dist

import pgshim  # noqa: F401 - registers the backend


def add_up():
    dist.all_reduce(value := torch.ones(1, dtype=torch.int32))
    print(f"sum {value.item()}", flush=True)


def work(rank, directory, late):
    dist.init_process_group("pgshim", f"file://{directory}/store", rank=rank, world_size=2)
    if late:
        threading.Timer(0.3, add_up).start()
    else:
        add_up()


if __name__ == "__main__":
    method, directory, *late = sys.argv[1:]
    torch.multiprocessing.start_processes(work, (directory, late), 2, start_method=method)
