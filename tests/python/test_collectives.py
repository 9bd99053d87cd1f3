"""Every collective of pgshim.ProcessGroup on every path, against NumPy."""

import functools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pgshim

pytestmark = pytest.mark.paths()

COUNTS = (1, 1001, 300_000)
# Two paths have no schedule for these collectives, which then take another.
WITHOUT_SCHEDULE = "gatherv", "scatterv", "allgatherv", "scan", "exscan"
FALLBACKS = {"multi-node": "host", "nccl": "staged"}
REDUCTIONS = {
    pgshim.SUM: np.add,
    pgshim.PRODUCT: np.multiply,
    pgshim.MIN: np.minimum,
    pgshim.MAX: np.maximum,
    pgshim.BAND: np.bitwise_and,
    pgshim.BOR: np.bitwise_or,
    pgshim.BXOR: np.bitwise_xor,
}


def data(rank, count, dtype=np.float32, top=1000):
    return np.random.default_rng(rank).integers(0, top, count).astype(dtype)


def everyone(job, count, **options):
    return [data(rank, count, **options) for rank in range(job.size)]


def blank(job, count):
    return job.put(np.full(count, -1, np.float32))


def uneven(job, count):
    """A count for each rank, one of them 0."""
    return [count * rank for rank in range(job.size)]


def each_way(test):
    """Run the test for every size, blocking and not; the `call` that it gets hides which."""

    def run(job):
        name = test.__name__.split("_")[1]

        def call(method, *arguments, **keywords):
            if work := getattr(job.group, method)(*arguments, **keywords, async_op=async_op):
                work.wait()

        for async_op in False, True:  # noqa: B007 - call reads it
            with job.on_path(FALLBACKS.get(job.path) if name in WITHOUT_SCHEDULE else None):
                for count in COUNTS:
                    test(job, call, count)

    run.__name__ = run.__qualname__ = test.__name__
    return run


def test_barrier(job):
    first, *others = range(job.size)
    if job.rank == first:
        work = job.group.barrier(async_op=True)
        assert not work.is_completed()
        for rank in others:
            job.group.send(b"", rank)
        work.wait()
    else:
        job.group.recv(bytearray(), first)
        job.group.barrier()


@each_way
def test_broadcast(job, call, count):
    buffer = job.put(data(job.rank, count))
    call("broadcast", buffer, root=1)
    assert_array_equal(job.get(buffer), data(1, count))


@each_way
def test_reduce(job, call, count):
    source, output = job.put(data(job.rank, count)), blank(job, count)
    call("reduce", source, output if job.rank == 1 else None, root=1)
    call("reduce", source, op=pgshim.MAX)
    inputs = everyone(job, count)
    assert_array_equal(job.get(output), sum(inputs) if job.rank == 1 else -1)
    assert_array_equal(job.get(source), np.max(inputs, 0) if job.rank == 0 else inputs[job.rank])


@each_way
def test_allreduce(job, call, count):
    source, output = job.put(data(job.rank, count)), blank(job, count)
    call("allreduce", source, output)
    assert_array_equal(job.get(output), sum(everyone(job, count)))
    call("allreduce", source, op=pgshim.MIN)
    assert_array_equal(job.get(source), np.min(everyone(job, count), 0))


@each_way
def test_scan(job, call, count):
    source, output = job.put(data(job.rank, count)), blank(job, count)
    inputs = everyone(job, count)[: job.rank + 1]
    call("scan", source, output)
    assert_array_equal(job.get(output), sum(inputs))
    call("scan", source, op=pgshim.MIN)
    assert_array_equal(job.get(source), np.min(inputs, 0))


@each_way
def test_exscan(job, call, count):
    source, output = job.put(data(job.rank, count)), blank(job, count)
    inputs = everyone(job, count)[: job.rank]
    call("exscan", source, output)
    assert_array_equal(job.get(output), sum(inputs) if inputs else -1)
    call("exscan", source, op=pgshim.MAX)
    assert_array_equal(job.get(source), np.max(inputs, 0) if inputs else data(0, count))


@each_way
def test_reduce_scatter(job, call, count):
    output = blank(job, count)
    call("reduce_scatter", job.put(data(job.rank, count * job.size)), output)
    total = sum(everyone(job, count * job.size))
    assert_array_equal(job.get(output), total.reshape(job.size, -1)[job.rank])


@each_way
def test_gather(job, call, count):
    output = blank(job, count * job.size) if job.rank == 1 else None
    call("gather", job.put(data(job.rank, count)), output, root=1)
    if job.rank == 1:
        assert_array_equal(job.get(output), np.concatenate(everyone(job, count)))


@each_way
def test_scatter(job, call, count):
    source = job.put(np.concatenate(everyone(job, count))) if job.rank == 1 else None
    output = blank(job, count)
    call("scatter", source, output, root=1)
    assert_array_equal(job.get(output), data(job.rank, count))


@each_way
def test_allgather(job, call, count):
    output = blank(job, count * job.size)
    call("allgather", job.put(data(job.rank, count)), output)
    assert_array_equal(job.get(output), np.concatenate(everyone(job, count)))


@each_way
def test_alltoall(job, call, count):
    source, output = job.put(data(job.rank, count * job.size)), blank(job, count * job.size)
    call("alltoall", source, output)
    call("alltoall", source)
    blocks = np.reshape(everyone(job, count * job.size), (job.size, job.size, count))
    assert_array_equal(job.get(output), blocks[:, job.rank].ravel())
    assert_array_equal(job.get(source), blocks[:, job.rank].ravel())


def pieces(counts):
    return [data(rank, count) for rank, count in enumerate(counts)]


@each_way
def test_reduce_scatterv(job, call, count):
    counts = uneven(job, count)
    output = blank(job, counts[job.rank])
    call("reduce_scatterv", job.put(data(job.rank, sum(counts))), output, counts)
    blocks = np.split(sum(everyone(job, sum(counts))), np.cumsum(counts))
    assert_array_equal(job.get(output), blocks[job.rank])


@each_way
def test_gatherv(job, call, count):
    counts = uneven(job, count)
    source = job.put(pieces(counts)[job.rank])
    if job.rank == 0:
        output = blank(job, sum(counts))
        call("gatherv", source, output, counts)
        assert_array_equal(job.get(output), np.concatenate(pieces(counts)))
    else:
        call("gatherv", source)


@each_way
def test_scatterv(job, call, count):
    counts = uneven(job, count)
    output = blank(job, counts[job.rank])
    if job.rank == 0:
        call("scatterv", job.put(np.concatenate(pieces(counts))), output, counts)
    else:
        call("scatterv", None, output)
    assert_array_equal(job.get(output), pieces(counts)[job.rank])


@each_way
def test_allgatherv_backwards_with_a_gap(job, call, count):
    counts = uneven(job, count)
    offsets = [1 + sum(counts[rank + 1 :]) for rank in range(job.size)]
    output = blank(job, 1 + sum(counts))
    call("allgatherv", job.put(pieces(counts)[job.rank]), output, counts, offsets)
    assert_array_equal(job.get(output), np.concatenate([[-1], *reversed(pieces(counts))]))


@each_way
def test_alltoallv(job, call, count):
    def block(sender, receiver):
        return data(sender * job.size + receiver, count * ((sender + 2 * receiver) % 3))

    sent = [block(job.rank, peer) for peer in range(job.size)]
    expected = [block(peer, job.rank) for peer in range(job.size)]
    input_counts, output_counts = list(map(len, sent)), list(map(len, expected))
    output = blank(job, sum(output_counts))
    call("alltoallv", job.put(np.concatenate(sent)), output, input_counts, output_counts)
    assert_array_equal(job.get(output), np.concatenate(expected))


@pytest.mark.parametrize("code", "?bhilBHILefdFD")
def test_every_op_on_a_type(job, code):
    dtype = np.dtype(code)
    ops = {"c": list(REDUCTIONS)[:2], "f": list(REDUCTIONS)[:4]}.get(dtype.kind, REDUCTIONS)
    inputs = everyone(job, 67, dtype=dtype, top=4)
    if dtype.kind in "if":
        inputs[0] = -inputs[0]
    for op in ops:
        buffer = job.put(inputs[job.rank])
        job.group.allreduce(buffer, op=op)
        assert_array_equal(job.get(buffer), functools.reduce(REDUCTIONS[op], inputs), op.name)


def test_average(job):
    buffer = job.put(data(job.rank, 67) * job.size)
    job.group.allreduce(buffer, op=pgshim.AVG)
    assert_array_equal(job.get(buffer), sum(everyone(job, 67)))


def test_blocking_call_matches_asynchronous_one(job):
    buffer = job.put(data(job.rank, 5))
    if job.rank == 0:
        job.group.allreduce(buffer, async_op=True).wait()
    else:
        job.group.allreduce(buffer)
    assert_array_equal(job.get(buffer), sum(everyone(job, 5)))


def test_nothing_to_send(job):
    empty = blank(job, 0)
    job.group.allreduce(empty)
    job.group.allgather(empty, blank(job, 0))
    assert job.group.exception() is None
