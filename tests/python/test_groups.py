"""Subgroups, and the bridge to mpi4py."""

import math
import os

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pgshim


def members(group):
    world_ranks = np.empty(group.size, int)
    group.allgather(np.array(pgshim.ProcessGroup().rank), world_ranks)
    assert tuple(world_ranks) == group.world_ranks
    return group.world_ranks


def test_only_members_make_a_group(job):
    group = job.group.new_group([2, 0], name="ends", timeout=30)
    if job.rank == 1:
        assert group is None
        return
    assert (members(group), group.name, group.timeout) == ((2, 0), "ends", 30)
    assert repr(group) == f"<pgshim.ProcessGroup 'ends', rank {int(job.rank == 0)} of 2>"
    group.destroy()
    group.destroy()
    with pytest.raises(pgshim.Error, match="destroyed"):
        group.barrier()


def test_forked_child_leaves_the_groups_alone(job):
    dropped, destroyed = (job.group.new_group(range(job.size)) for _ in range(2))
    pending = destroyed.irecv(np.empty(1))
    if (child := os.fork()) == 0:
        del dropped, pending
        destroyed.destroy()
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
    assert members(dropped) == members(destroyed)
    destroyed.destroy()


def test_split(job):
    group = job.group.split(None if job.rank == 0 else 7, key=-job.rank)
    assert group is None if job.rank == 0 else members(group) == (2, 1)


def test_bad_members(job):
    for ranks in [], [0, job.size], [-1]:
        with pytest.raises(ValueError, match="ranks"):
            job.group.new_group(ranks)
    with pytest.raises(ValueError, match="ranks"):
        job.group.new_group([job.rank, job.rank])
    with pytest.raises(ValueError, match="timeout"):
        job.group.new_group([job.rank], timeout=0)


def test_world_outlasts_a_with_block(job):
    with pgshim.ProcessGroup() as world:
        assert world.timeout == math.inf and world.has_progress_thread and pgshim.is_initialized()
    assert members(world) == tuple(range(job.size))


def test_monitored_barrier_names_the_absent(job):
    job.group.monitored_barrier(60)
    with job.group.new_group(range(job.size)) as group:
        if job.rank == 0:
            with pytest.raises(pgshim.TimeoutError, match=r"1\D+2"):
                group.monitored_barrier(0.1)
        job.group.barrier()


def test_a_group_that_timed_out_says_so(job):
    with job.group.new_group(range(job.size)) as group:
        if job.rank == 0:
            group.timeout = 0.1
            with pytest.raises(pgshim.TimeoutError):
                group.barrier()
            reason = r"has failed \(a call ended in a timeout\)"
            with pytest.raises(pgshim.Error, match=reason) as failure:
                group.barrier()
            assert "pg_group_abort" not in str(failure.value)
        job.group.barrier()


def test_an_aborted_group_tells_the_reason(job):
    for given, told in ((), r"abort\(\) was called"), (("the loss is NaN",), "the loss is NaN"):
        with job.group.new_group([job.rank]) as group:
            group.abort(*given)
            with pytest.raises(pgshim.Error, match=told):
                group.barrier()


def test_mpi4py_imported_later(job):
    from mpi4py import MPI

    reversed_world = MPI.COMM_WORLD.Split(0, -job.rank)
    with pgshim.ProcessGroup.from_comm(reversed_world) as group:
        reversed_world.Free()
        assert members(group) == (2, 1, 0)
        values = np.ones(1 << 18)
        work = group.allreduce(values, async_op=True)
        comm = group.to_comm()
        assert comm.allgather(job.rank) == [2, 1, 0]
        comm.Free()
        work.wait()
    assert_array_equal(values, job.size)
