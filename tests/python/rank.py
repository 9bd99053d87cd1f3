"""One rank of a jobs.Job, and what a test function gets there in place of the job."""

import contextlib
import ctypes
import os
import sys
import traceback
from multiprocessing.connection import Client

import numpy as np

import pgshim
from cuda_driver import Gpu


class Rank:
    def __init__(self, path):
        self.path = path
        on_gpu = path in ("staged", "nccl")
        if on_gpu:  # a stand-in has no device file by which pgshim could find it
            ctypes.CDLL("libcuda.so.1")
        self.group = pgshim.ProcessGroup()
        self.rank, self.size = self.group.rank, self.group.size
        self.gpu = Gpu(self.rank if path == "nccl" else 0) if on_gpu else None
        if path == "nccl" and self.gpu.count < self.size:  # as tests/gpu/own-host does
            os.environ.update(
                NCCL_HOSTID=f"rank-{self.rank}", NCCL_NET="Socket", NCCL_SOCKET_IFNAME="lo"
            )

    def put(self, values):
        """A copy in the memory that this job's path serves."""
        return self.gpu.upload(np.array(values)) if self.gpu else np.array(values)

    def get(self, array):
        return array.download() if self.gpu else array

    @contextlib.contextmanager
    def on_path(self, path=None):
        """The block must finish calls on this path, which by default is the job's."""
        path = path or self.path
        kind = {"detail": "staged"} if path == "staged" else {"path": path}
        before = pgshim.report_count(**kind)
        yield
        assert pgshim.report_count(**kind) > before, f"no call took the path {path}"


def main(address, path):
    connection = Client(address)
    rank = Rank(path)
    with contextlib.suppress(EOFError):
        while True:
            function, arguments = connection.recv()
            try:
                function(job=rank, **arguments)
            except BaseException:  # noqa: BLE001 - pytest's own failures are no Exception
                connection.send(f"on rank {rank.rank}:\n{traceback.format_exc()}")
            else:
                connection.send(None)


if __name__ == "__main__":
    main(*sys.argv[1:])
