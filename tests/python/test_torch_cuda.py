"""The backend's handling of CUDA tensors.

With a GPU and a PyTorch for CUDA, the tensors and the current stream are real ones. Otherwise a CPU
tensor is laid over device memory and says that it is a CUDA tensor, and torch.cuda.current_stream is
made to return a stream of the driver's.
"""

import contextlib
import ctypes
import types
from unittest import mock

import numpy as np
import pytest
import torch
import torch.distributed as dist
from numpy.testing import assert_array_equal

from test_torch import world

COUNT = 1 << 18


class DeviceTensor(torch.Tensor):
    is_cpu, is_cuda = False, True


def is_real(gpu):
    return not gpu.is_stand_in and torch.cuda.is_available()


@contextlib.contextmanager
def current_stream(gpu, stream):
    if is_real(gpu):
        torch.cuda.set_device(gpu.index)
        with torch.cuda.stream(torch.cuda.ExternalStream(stream)):
            yield
        return
    current = types.SimpleNamespace(cuda_stream=stream)
    with (
        mock.patch("torch.cuda.current_stream", return_value=current),
        mock.patch("torch.cuda.get_device_capability", return_value=(9, 0)),
    ):
        yield


def as_tensor(array):
    if is_real(array.gpu):
        tensor = torch.as_tensor(array, device="cuda")
        assert tensor.data_ptr() == array.address.value
        return tensor
    memory = (ctypes.c_char * array.nbytes).from_address(array.address.value)
    return torch.frombuffer(memory, dtype=torch.float32).as_subclass(DeviceTensor)


def send_to_the_next(output, source):
    rank, size = dist.get_rank(), dist.get_world_size()
    for work in dist.irecv(output, (rank - 1) % size), dist.isend(source, (rank + 1) % size):
        work.wait()


# On two ranks whose inputs hold 1 and 2: the call, blocks in and out, and each rank's result.
OPERATIONS = {
    "all_reduce": (lambda _, source: dist.all_reduce(source), 1, 0, [[3], [3]]),
    "reduce": (lambda _, source: dist.reduce(source, 1), 1, 0, [[1], [3]]),
    "broadcast": (lambda _, source: dist.broadcast(source, 1), 1, 0, [[2], [2]]),
    "all_gather": (dist.all_gather_into_tensor, 1, 2, [[1, 2], [1, 2]]),
    "reduce_scatter": (dist.reduce_scatter_tensor, 2, 1, [[3], [3]]),
    "all_to_all": (dist.all_to_all_single, 2, 2, [[1, 2], [1, 2]]),
    "send": (send_to_the_next, 1, 1, [[2], [1]]),
}


@pytest.mark.paths("staged", "nccl")
@pytest.mark.parametrize("name", OPERATIONS)
def test_ordered_on_the_current_stream(job, name):
    world()
    call, blocks_in, blocks_out, expected = OPERATIONS[name]
    stream = job.gpu.new_stream()
    values = job.put(np.full(blocks_in * COUNT, job.rank + 1, "f"))
    source = job.put(np.zeros(blocks_in * COUNT, "f"))
    output = job.put(np.zeros(blocks_out * COUNT, "f")) if blocks_out else source
    result = job.put(np.zeros(output.shape, "f"))

    path = contextlib.nullcontext() if name == "send" else job.on_path()  # messages never use NCCL
    with path, current_stream(job.gpu, stream):
        source.copy_from(values, stream)
        call(as_tensor(output), as_tensor(source))
        result.copy_from(output, stream)
        job.gpu.call("cuStreamSynchronize", ctypes.c_void_p(stream))
        job.group.barrier()
    assert_array_equal(result.download(), np.repeat(expected[job.rank], COUNT))


@contextlib.contextmanager
def cuda_futures(gpu):
    """Without CUDA in PyTorch, a future has no devices, and a new stream is one of the driver's."""
    if is_real(gpu):
        yield
        return
    side = gpu.new_stream()
    with (
        mock.patch("pgshim._torch.work.Future", lambda devices: torch.futures.Future()),
        mock.patch("torch.cuda.Stream", return_value=side),
        mock.patch("torch.cuda.stream", lambda stream: current_stream(gpu, stream)),
    ):
        yield


@pytest.mark.paths("nccl")
def test_the_cpu_does_not_wait(job):
    """Rank 0 is through its calls before its peer makes any."""
    world()
    stream = job.gpu.new_stream()
    first, second, result = (job.put(np.ones(100, "f")) for _ in range(3))
    with current_stream(job.gpu, stream), cuda_futures(job.gpu):
        dist.all_reduce(as_tensor(first))  # proves NCCL
        if job.rank != 0:
            job.group.barrier()
        dist.all_reduce(as_tensor(first))
        result.copy_from(first, stream)
        work = dist.all_reduce(as_tensor(second), async_op=True)
        assert job.rank != 0 or work.get_future().done()
        work.wait()
        if job.rank == 0:
            assert not work.is_completed()
            job.group.barrier()
        job.gpu.call("cuStreamSynchronize", ctypes.c_void_p(stream))

        on_cpu = torch.ones(100)
        dist.all_reduce(on_cpu)
    assert_array_equal(result.download(), job.size**2)
    assert_array_equal(second.download(), job.size)
    assert_array_equal(on_cpu, job.size)
