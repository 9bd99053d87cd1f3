"""Large blocking collectives on several of PyTorch's threads."""

import contextlib
import functools
import os
from unittest import mock

import pytest
import torch
import torch.distributed as dist

import pgshim
from test_torch import same, world

COUNT = 400_003  # floats: enough for three lanes, and no multiple of anything


def group_with_cpus(rank, cpus=4):
    world()
    with mock.patch(
        "os.sched_getaffinity", return_value=set(range(rank * cpus, (rank + 1) * cpus))
    ):
        return dist.new_group()


roomy_group = functools.cache(group_with_cpus)


@contextlib.contextmanager
def expecting(calls, name, threads):
    """The block must make so many calls of the library."""
    before = pgshim.report_count(name)
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(1)
    assert pgshim.report_count(name) - before == calls


def values(job, blocks=1):
    return torch.randn(blocks * COUNT, generator=torch.Generator().manual_seed(job.rank))


def all_reduce(job, group):
    dist.all_reduce(x := values(job), dist.ReduceOp.AVG, group)
    return x


def the_op(job, group):
    return torch.ops.pgshim.all_reduce_(values(job), group.group_name)


def reduce(job, group):
    dist.reduce(x := values(job), 1, group=group)
    return x


def broadcast(job, group):
    dist.broadcast(x := values(job), 1, group)
    return x


def all_gather(job, group):
    dist.all_gather_into_tensor(x := torch.empty(job.size * COUNT), values(job), group)
    return x


def all_gather_in_place(job, group):
    x = values(job, job.size)
    dist.all_gather_into_tensor(x, x.chunk(job.size)[job.rank], group)
    return x


def reduce_scatter(job, group):
    dist.reduce_scatter_tensor(x := torch.empty(COUNT), values(job, job.size), group=group)
    return x


# With the library's calls on three lanes and three ranks. The vote is an allreduce too.
@pytest.mark.parametrize(
    ("operation", "name", "calls"),
    [
        (all_reduce, "pg_allreduce", 4),
        (the_op, "pg_allreduce", 4),
        (reduce, "pg_reduce", 3),
        (broadcast, "pg_broadcast", 3),
        (all_gather, "pg_allgatherv", 3),
        (all_gather_in_place, "pg_allgatherv", 3),
        (reduce_scatter, "pg_reduce", 9),
    ],
)
def test_same_bits_as_one_thread(job, operation, name, calls):
    group = roomy_group(job.rank)
    expected = operation(job, group)
    with expecting(calls, name, threads=3 + job.rank):
        same(operation(job, group), expected)


def test_the_rank_with_the_fewest_threads_decides(job):
    group = roomy_group(job.rank)
    with expecting(2, "pg_broadcast", threads=4 if job.rank else 2):
        broadcast(job, group)


def test_a_call_that_blocks_may_meet_one_that_does_not(job):
    group, x = roomy_group(job.rank), torch.ones(COUNT)
    with expecting(2, "pg_allreduce", threads=3):
        if work := dist.all_reduce(x, group=group, async_op=job.rank == 1):
            work.wait()
    assert (x == job.size).all()


def test_earlier_work_is_not_overtaken(job):
    group, x = roomy_group(job.rank), torch.full((COUNT,), 1.0 * job.rank)
    with expecting(3, "pg_reduce", threads=3):
        earlier = dist.broadcast(x, 2, group, async_op=True)
        dist.reduce(x, 0, group=group)
    assert earlier.wait() and (x == (2 if job.rank else 2 * job.size)).all()


def test_an_input_that_the_result_would_overwrite_stays_on_one_thread(job):
    group, x = roomy_group(job.rank), values(job, job.size)
    expected = reduce_scatter(job, group)
    with expecting(1, "pg_reduce_scatter", threads=3):
        dist.reduce_scatter_tensor(x[:COUNT], x, group=group)
    same(x[:COUNT], expected)


def test_ranks_that_share_their_cpus_do_not_even_vote(job):
    world()
    with mock.patch.object(os, "sched_getaffinity", return_value=set(range(2 * job.size - 1))):
        group = dist.new_group()
    with expecting(1, "pg_allreduce", threads=3):
        all_reduce(job, group)
    dist.destroy_process_group(group)


def test_a_lane_that_fails_fails_the_group(job):
    group = group_with_cpus(job.rank)
    with expecting(0, "pg_broadcast", threads=2):
        with pytest.raises(pgshim.Error):
            dist.all_reduce(torch.ones(COUNT + job.rank), group=group)
        with pytest.raises(pgshim.Error):
            dist.barrier(group)
    dist.barrier()
    dist.destroy_process_group(group)
