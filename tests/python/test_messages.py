"""Point-to-point, and the life of work and its buffers."""

import gc
import math
import os
import signal
import sys
import threading
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pgshim

LARGE = 1 << 20  # elements; no MPI sends as many before the receive is posted


def neighbours(job):
    return (job.rank - 1) % job.size, (job.rank + 1) % job.size


@pytest.mark.paths()
@pytest.mark.parametrize("count", [0, 3, LARGE])
def test_ring(job, count):
    left, right = neighbours(job)
    output = job.put(np.full(count + 1, -1))
    envelope = job.group.sendrecv(job.put(np.arange(count) + job.rank), output, right, left, 5, 5)
    assert envelope == pgshim.Envelope(source_rank=left, tag=5, received_count=count)
    assert_array_equal(job.get(output), np.append(np.arange(count) + left, -1))


@pytest.mark.paths("shm", "host")
@pytest.mark.parametrize("shift", [0, 1])
def test_ring_whose_buffers_overlap(job, shift):
    left, right = neighbours(job)
    values = np.arange(LARGE + shift) + job.rank * LARGE
    envelope = job.group.sendrecv(values[:LARGE], values[shift:], right, left, 5, None)
    assert envelope == pgshim.Envelope(source_rank=left, tag=5, received_count=LARGE)
    assert_array_equal(values[shift:], np.arange(LARGE) + left * LARGE)


def test_any_source_and_any_tag(job):
    if job.rank > 0:
        job.group.send(np.full(job.rank, job.rank), dst=0, tag=10 + job.rank)
        return
    buffers = np.zeros((job.size - 1, job.size), int)
    works = [job.group.irecv(buffer, src=None, tag=None) for buffer in buffers]
    pgshim.wait_all(works)
    assert sorted(work.source_rank for work in works) == list(range(1, job.size))
    for work, buffer in zip(works, buffers, strict=True):
        assert work.tag - 10 == work.received_count == buffer[0] == work.source_rank


def test_tags_pick_the_message(job):
    left, right = neighbours(job)
    early, late = bytearray(5), bytearray(4)
    works = [job.group.irecv(late, left, pgshim.max_tag()), job.group.irecv(early, left, 1)]
    job.group.send(b"early", right, 1)
    assert pgshim.wait_any(works) == 1
    assert works[0].source_rank is None
    job.group.barrier()
    job.group.send(b"late", right, pgshim.max_tag())
    pgshim.wait_all(works, timeout=60)
    assert (early, late) == (b"early", b"late")


def test_truncation(job):
    left, right = neighbours(job)
    work = job.group.irecv(bytearray(2), left)
    job.group.send(b"too long", right)
    with pytest.raises(pgshim.Error) as caught:
        pgshim.wait_all([work])
    assert caught.value.status == work.exception().status == "PG_ERR_TRUNCATED"


@pytest.mark.paths()
def test_dropped_buffer_with_a_send_pending(job):
    left, right = neighbours(job)
    buffer = job.put(np.arange(LARGE) + job.rank)
    job.group.isend(buffer, right)
    alive = weakref.ref(buffer)
    del buffer
    gc.collect()
    assert alive() is not None
    litter = [job.put(np.full(LARGE, -1)) for _ in range(3)]  # would reuse freed memory
    job.group.barrier()

    job.group.recv(litter[0], left)
    assert_array_equal(job.get(litter[0]), np.arange(LARGE) + left)
    while alive() is not None:
        pgshim.progress()


def test_dropped_group_finishes_its_collective(job):
    values = np.ones(LARGE)
    group = job.group.new_group(range(job.size))
    alive = weakref.ref(group)
    group.allreduce(values, async_op=True)
    del group
    while alive() is not None:
        pgshim.progress()
    assert_array_equal(values, job.size)


def test_buffer_is_borrowed_until_the_work_ends(job):
    buffer = bytearray(4)
    work = job.group.irecv(buffer)
    with pytest.raises(BufferError):
        buffer.clear()
    work.cancel()
    with pytest.raises(pgshim.Error) as caught:
        work.wait()
    assert caught.value.status == "PG_ERR_CANCELLED"
    buffer.clear()


@pytest.mark.parametrize("count", [1, 2])
def test_wait_any_gives_the_buffer_back(job, count):
    buffers = [bytearray(1) for _ in range(count)]
    works = [job.group.irecv(buffer, job.rank, tag) for tag, buffer in enumerate(buffers)]
    for tag in reversed(range(count)):
        job.group.send(b"1", job.rank, tag)
        assert pgshim.wait_any(works[: tag + 1]) == tag
        buffers[tag].clear()
        assert works[tag].tag == tag


@pytest.mark.paths("shm", "host")
def test_polling_makes_progress(job):
    values = np.ones(LARGE)
    work = job.group.allreduce(values, async_op=True)
    while not work.is_completed():
        pass
    assert_array_equal(values, job.size)


def test_wait_that_times_out_leaves_the_work_pending(job):
    left, right = neighbours(job)
    work = job.group.irecv(bytearray(1), left)
    with pytest.raises(TimeoutError, match=r"rank.* timeout of 0\.12 s"):
        work.wait(0.12)
    job.group.barrier()
    job.group.send(b"x", right)
    work.wait(math.inf)
    assert work.received_count == 1


def test_receive_that_times_out_takes_no_later_message(job):
    left, right = neighbours(job)
    with job.group.new_group(range(job.size), timeout=0.05) as group:
        with pytest.raises(pgshim.TimeoutError):
            group.recv(bytearray(1), left)
        group.timeout = 60
        job.group.barrier()
        assert group.sendrecv(b"x", bytearray(1), right, left).received_count == 1


@pytest.mark.paths("shm", "host")
def test_collective_that_times_out_fails_its_group(job):
    with job.group.new_group(range(job.size)) as group:
        if job.rank == 0:
            group.timeout = 0.1
            with pytest.raises(pgshim.TimeoutError):
                group.allreduce(np.ones(1))
            assert group.exception().status == "PG_ERR_GROUP_FAILED"
            with pytest.raises(pgshim.Error, match="failed"):
                group.barrier()
            group.timeout = 60
        job.group.barrier()
    job.group.barrier()  # without a thread, a rank answers the one that failed only inside a call


def test_wait_releases_the_gil(job):
    buffer = bytearray(2)
    work = job.group.irecv(buffer, job.rank)
    sender = threading.Timer(0.05, job.group.send, [b"hi", job.rank])
    sender.start()
    work.wait()
    sender.join()
    assert buffer == b"hi"


@pytest.mark.parametrize("call", ["wait", "recv", "barrier"])
def test_ctrl_c(job, call):
    with job.group.new_group(range(job.size)) as group:
        if job.rank == 0:
            blocked = {
                "wait": lambda: group.irecv(bytearray(1)).wait(),
                "recv": lambda: group.recv(bytearray(1)),
                "barrier": group.barrier,
            }[call]
            signal.signal(signal.SIGINT, signal.default_int_handler)
            with pytest.raises(KeyboardInterrupt):
                threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
                blocked()
            if call == "barrier":
                assert "a call was interrupted" in str(group.exception())
        job.group.barrier()


def test_a_callback_does_not_hold_up_those_of_another_group(job):
    left, right = neighbours(job)
    first_runs, second_ran, first_saw_it = (threading.Event() for _ in range(3))

    def first(_):
        first_runs.set()
        if second_ran.wait(20):
            first_saw_it.set()

    with job.group.new_group(range(job.size)) as other:
        job.group.irecv(bytearray(1), left).add_done_callback(first)
        other.irecv(bytearray(1), left).add_done_callback(lambda _: second_ran.set())
        job.group.barrier()
        job.group.send(b"1", right)
        assert first_runs.wait(20)
        job.group.barrier()
        other.send(b"2", right)
        assert first_saw_it.wait(20)
        job.group.barrier()


def test_a_callback_that_exits_stops_no_other(job):
    called = threading.Event()
    for tag, callback in enumerate([sys.exit, lambda _: called.set()]):
        job.group.irecv(bytearray(1), job.rank, tag).add_done_callback(callback)
    job.group.send(b"1", job.rank, 0)
    job.group.send(b"2", job.rank, 1)
    assert called.wait(20)


def test_wait_all_takes_a_generator(job):
    (left, right), buffer = neighbours(job), bytearray(2)

    def works():
        yield job.group.irecv(buffer, left)
        yield job.group.isend(b"hi", right)

    pgshim.wait_all(works(), 20)
    assert buffer == b"hi"


def test_callback_runs_without_a_wait(job):
    left, right = neighbours(job)
    sources, called = [], threading.Event()
    work = job.group.irecv(bytearray(1), left)
    work.add_done_callback(lambda done: (sources.append(done.source_rank), called.set()))
    job.group.barrier()
    job.group.send(b"x", right)
    called.wait()
    work.add_done_callback(lambda done: sources.append("at once"))
    assert sources == [left, "at once"]


@pytest.mark.paths("staged", "nccl")
def test_order_on_streams(job):
    """The stand-in runs a queued copy only when somebody waits for its stream."""
    own, foreign = job.gpu.new_stream(), job.gpu.new_stream()
    ones, first, second, output = (job.put(np.full(LARGE, x, "f")) for x in (1, 0, 0, 0))
    with job.group.new_group(range(job.size)) as group:
        group.stream = own
        first.copy_from(ones, own)
        group.allreduce(first, async_op=True).wait_stream(own)
        output.copy_from(first, own)

        second.copy_from(ones, foreign)
        second.__cuda_array_interface__["stream"] = foreign
        group.allreduce(second)
        job.gpu.call("cuCtxSynchronize")
    assert_array_equal(output.download(), job.size)
    assert_array_equal(second.download(), job.size)


def test_timeout_names_the_unmatched_messages(job):
    group, (left, right) = job.group, neighbours(job)
    group.send(bytearray(3), right, tag=8)
    group.barrier()
    work = group.irecv(bytearray(1), left, tag=7)
    with pytest.raises(pgshim.TimeoutError, match=f"0.0505 s;.* from rank {left} with tag 8 "):
        work.wait(0.0505)
    work.cancel()
    group.recv(bytearray(3), left, tag=8)
    group.barrier()
