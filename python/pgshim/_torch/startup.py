"""From PyTorch's ranks and store to a pgshim group, whoever launched the processes."""

import array
import os
import socket
import zlib
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from pgshim import _launch, _native, _pmi
from pgshim._errors import Error
from pgshim._group import ProcessGroup, ReduceOp
from pgshim._torch import BACKEND

Meeting = tuple[dist.Store, int, int]  # with this process's rank and the world's size

_HOST_NAME_BYTES = 256
_CPU_LIMIT = 4096


def meet(rank: str | None, size: str | None, timeout: timedelta | None) -> Meeting:
    """Through MPI, which also supplies the rank and the size if they are not given."""
    world = ProcessGroup()
    if size and int(size) != world.size:
        raise Error(f"the world size is given as {size}, but MPI has {world.size} ranks")
    store = _open_store(world, dist.default_pg_timeout if timeout is None else timeout)
    return store, int(rank) if rank else world.rank, world.size


def _open_store(world: ProcessGroup, timeout: timedelta) -> dist.Store:
    """Rank 0 serves it on a free port, and on loopback alone if the job has one host."""
    own_name = socket.gethostname().encode().ljust(_HOST_NAME_BYTES)
    names = bytearray(_HOST_NAME_BYTES * world.size)
    world.allgather(own_name, names)
    one_host = names == own_name * world.size
    host = "127.0.0.1" if one_host else names[:_HOST_NAME_BYTES].decode().strip()

    descriptor, port = None, bytearray(2)
    if world.rank == 0:
        listener = socket.create_server((host if one_host else "", 0), backlog=socket.SOMAXCONN)
        port[:] = listener.getsockname()[1].to_bytes(2)
        descriptor = listener.detach()
    world.broadcast(port)
    return dist.TCPStore(
        host,
        int.from_bytes(port),
        is_master=world.rank == 0,
        timeout=timeout,
        master_listen_fd=descriptor,
    )


def join(options: Any) -> ProcessGroup:
    """Make the group that PyTorch's _DistributedBackendOptions describe. Only members call."""
    if dist.is_initialized() and dist.get_backend() == BACKEND:
        # The store may have gone with rank 0, which need not be a member.
        default: Any = dist.group.WORLD
        in_mpi = default._get_backend(torch.device("cpu"))._group.world_ranks
        members = [in_mpi[rank] for rank in options.global_ranks_in_group or range(len(in_mpi))]
    else:
        members = _start_and_meet(options)
    group = subgroup(ProcessGroup(), members, options.timeout, options.group_id)
    assert group is not None
    return group


def _start_and_meet(options: Any) -> list[int]:
    """The members' ranks in MPI."""
    rank, size = options.group_rank, options.group_size
    store = _fresh_part(options)
    if not _native.is_initialized():
        if dist.is_initialized() and size != dist.get_world_size():
            raise Error("the first pgshim group starts MPI, so it must hold every rank")
        if _native.mpi_has_started() or _launch.has_launcher():
            _launch.start()
        else:
            _launch.start_over(store, rank, size)

    world = ProcessGroup()
    members = [int(peer) for peer in _pmi.exchange(store, "mpi", rank, size, str(world.rank))]
    if len(set(members)) != size or max(members) >= world.size:
        raise Error(
            f"the group's {size} processes are not ranks of one MPI job (this one has "
            f"{world.size}), and MPI starts once per process. Use mpiexec, or else call "
            "init_process_group before anything imports mpi4py.MPI or makes a pgshim group. "
            "Lightning's own launcher imports it, and a forked rank has its parent's MPI"
        )
    return members


def subgroup(
    parent: ProcessGroup, ranks: Sequence[int], timeout: timedelta, name: str
) -> ProcessGroup | None:
    group = parent.new_group(ranks, timeout=timeout.total_seconds() or None, name=f"torch {name}")
    if group and group.shares_memory and group.has_progress_thread:
        group._allow_lanes(_cpus_for_each(group))
    return group


def _cpus_for_each(group: ProcessGroup) -> int:
    """How many CPUs every rank can have to itself. PyTorch may run more threads than that."""
    own = os.sched_getaffinity(0)
    used = bytearray(_CPU_LIMIT)
    for cpu in own:
        used[cpu % _CPU_LIMIT] = 1
    group.allreduce(used, op=ReduceOp.MAX)
    share = array.array("i", [min(len(own), sum(used) // group.size)])
    group.allreduce(share, op=ReduceOp.MIN)
    return share[0]


def _fresh_part(options: Any) -> dist.Store:
    """Group names repeat after destroy_process_group or a restart, but the store may live on."""
    members = repr((options.group_size, options.global_ranks_in_group)).encode()
    attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
    store = dist.PrefixStore(f"pgshim/{attempt}/{zlib.crc32(members)}", options.store)
    return dist.PrefixStore(str(store.add(f"visits/{options.group_rank}", 1)), store)
