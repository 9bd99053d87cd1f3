"""What counts as a buffer, and how a bad argument is refused before anything is sent."""

import array
import ctypes
import gc
import re
import types

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pgshim


class Dlpack:
    """Offers nothing but DLPack."""

    def __init__(self, values):
        self.__dlpack__, self.__dlpack_device__ = values.__dlpack__, values.__dlpack_device__


class OldDlpack(Dlpack):
    def __init__(self, values):
        super().__init__(values)
        self.__dlpack__ = lambda stream=None: values.__dlpack__()


def cuda_interface(values):
    """The library asks the driver what an address is, so host memory may be described this way."""
    return types.SimpleNamespace(__cuda_array_interface__=values.__array_interface__, keep=values)


WRAPPERS = {
    "memoryview": memoryview,
    "ctypes": lambda values: (ctypes.c_double * values.size).from_buffer(values),
    "dlpack": Dlpack,
    "old dlpack": OldDlpack,
    "capsule": lambda values: values.__dlpack__(),
    "cuda interface": cuda_interface,
}


@pytest.mark.parametrize("kind", WRAPPERS)
def test_result_lands_in_the_callers_memory(job, kind):
    values = np.arange(6.0).reshape(2, 1, 3)
    job.group.allreduce(WRAPPERS[kind](values))
    assert_array_equal(values.ravel(), np.arange(6.0) * job.size)


@pytest.mark.parametrize("kind", ["memoryview", "dlpack", "cuda interface"])
def test_unfit_memory_is_refused(job, kind):
    wrap, frozen = WRAPPERS[kind], np.ones(4)
    frozen.flags.writeable = False
    with pytest.raises(ValueError, match="allreduce: output is read-only"):
        job.group.allreduce(np.ones(4), wrap(frozen))
    with pytest.raises(ValueError, match="allreduce: input is read-only"):
        job.group.allreduce(wrap(frozen))
    for scattered in np.ones(8)[::2], np.ones(4)[::-1], np.ones((2, 2), order="F"):
        with pytest.raises(ValueError, match="allreduce: input is not contiguous"):
            job.group.allreduce(wrap(scattered), np.ones(4))
    total = np.empty(4)
    job.group.allreduce(wrap(frozen), total)
    assert_array_equal(total, job.size)


def test_standard_library_types_and_scalars(job):
    numbers, scalar = array.array("i", [1, -2]), np.array(1.5)
    text = b"abc" if job.rank == 0 else bytearray(3)
    job.group.allreduce(numbers)
    job.group.allreduce(scalar)
    job.group.broadcast(text)
    assert (list(numbers), scalar, text) == ([job.size, -2 * job.size], 1.5 * job.size, b"abc")


@pytest.mark.parametrize(
    "dtype",
    [">i4", "U3", "g", "M8[ns]", [("when", "m8[D]")], [("Odd", "i2"), ("b", "f8")]],
    ids=str,
)
def test_other_elements_move_but_do_not_reduce(job, dtype):
    counts = list(range(1, job.size + 1))
    expected = np.arange(sum(counts)).astype(dtype)
    own, output = np.split(expected, np.cumsum(counts))[job.rank], np.zeros_like(expected)
    job.group.allgatherv(own, output, counts)
    assert_array_equal(output, expected)
    assert job.group.sendrecv(own, output, job.rank).received_count == len(own)
    with pytest.raises(TypeError, match="input has an element type that cannot be reduced"):
        job.group.allreduce(own)


def test_own_block_of_the_other_buffer(job):
    blocks = np.full((job.size, 2), job.rank)
    job.group.allgather(blocks[job.rank], blocks)
    assert_array_equal(blocks[:, 1], range(job.size))
    job.group.reduce_scatter(blocks, blocks[job.rank])
    assert_array_equal(blocks[job.rank], job.rank * job.size)
    if job.rank > 0:
        with pytest.raises(ValueError, match="output overlaps input"):
            job.group.allgather(blocks[0], blocks)


def test_bad_arguments(job):
    group, n, x = job.group, job.size, np.ones(4)
    here, ones = {"root": job.rank}, [1] * n
    huge = [0 if rank == job.rank else 2**63 - 1 for rank in range(n)]
    for kind, text, name, arguments, keywords in [
        (ValueError, "output has 3 elements", "allreduce", (x, np.ones(3)), {}),
        (ValueError, f"output has 4 elements, but this call on {n} ranks needs {4 * n}",
         "allgather", (x, np.ones(4)), {}),
        (ValueError, "input has 4 elements", "scatter", (x, np.ones(4)), here),
        (ValueError, "input has 4 elements", "reduce_scatter", (x, np.ones(1)), {}),
        (ValueError, "input has 4 elements, which 3 ranks cannot share", "alltoall", (x,), {}),
        (ValueError, "input has 4 elements", "allgatherv", (x, np.ones(n), ones), {}),
        (ValueError, "output has 3 elements", "allgatherv", (x[:1], np.ones(n), ones, [0, 1, 3]), {}),
        (ValueError, "output has 3 elements", "allgatherv", (x[:0], np.ones(n), huge), {}),
        (ValueError, "counts has 1 entries", "allgatherv", (x, np.ones(4), [4]), {}),
        (ValueError, "output_counts must hold", "alltoallv", (x, x.copy(), ones, [1, -1, 1]), {}),
        (TypeError, "counts must be a sequence", "gatherv", (x, np.ones(4)), here),
        (TypeError, "output has another element type", "allreduce", (x, np.ones(4, int)), {}),
        (TypeError, "output must support the buffer protocol", "gather", (x,), here),
        (TypeError, "input must support the buffer protocol", "allreduce", ([1.0],), {}),
        (ValueError, "buffer holds Python objects", "broadcast", (np.array([None]),), {}),
        (ValueError, "buffer does not share its memory", "isend", (np.zeros(1, "T"), 0), {}),
        (ValueError, "buffer is read-only", "irecv", (b"x",), {}),
        (ValueError, "src is out of range", "irecv", (x, -2), {}),
        (ValueError, "dst", "isend", (x, n), {}),
        (ValueError, f"root is {n}", "broadcast", (x, n), {}),
        (TypeError, "op must be a pgshim.ReduceOp", "allreduce", (x,), {"op": "sum"}),
        (ValueError, "bitwise and", "allreduce", (x,), {"op": pgshim.BAND}),
        (TypeError, "input is missing", "allreduce", (), {}),
        (TypeError, "input is given twice", "allreduce", (x,), {"input": x}),
        (TypeError, "has no argument 'root'", "allreduce", (x,), here),
        (TypeError, "takes at most 0 positional", "barrier", (True,), {}),
    ]:  # fmt: skip
        with pytest.raises(kind, match=f"{name}.*{re.escape(text)}"):
            getattr(group, name)(*arguments, **keywords)
    group.allreduce(x)
    assert_array_equal(x, n)


@pytest.mark.parametrize("sharers", [0, 1, 3])
def test_allocator(job, sharers):
    """Only some of the ranks may use such memory."""
    values = (pgshim.empty if job.rank < sharers else np.empty)((512, 512), np.float32)
    values[:] = np.arange(512) + job.rank
    with job.on_path():
        job.group.allreduce(values)
    assert (values == np.arange(512) * job.size + sum(range(job.size))).all()


def test_allocated_memory_outlives_its_first_owner(job):
    view = pgshim.empty(1 << 20, "i4")[4:]
    gc.collect()
    view[:] = 7
    assert view.sum() == 7 * view.size and view.ctypes.data % 64 == 16
    assert len(pgshim.Memory(0)) == pgshim.empty((3, 0)).size == 0
    assert pgshim.empty(np.array([2, 3])).shape == (2, 3)
    with pytest.raises(ValueError, match="negative"):
        pgshim.empty((-2, -2))
    with pytest.raises(MemoryError):
        pgshim.Memory(1 << 60)
