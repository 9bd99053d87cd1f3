"""The launcher's side of PMI-1, the line protocol with which MPICH finds its peers.

Each process serves its own MPI library over a socket pair. What the ranks put becomes visible at
the next barrier, which is the only command that touches the shared store.
"""

import itertools
import json
import os
import socket
import sys
import threading
from typing import NoReturn, Protocol, Self

from pgshim import _native

Fields = dict[str, str]

_FIXED_REPLIES = {
    "init": "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0",
    "get_maxes": "cmd=maxes kvsname_max=256 keylen_max=64 vallen_max=1024 rc=0",
    "get_appnum": "cmd=appnum appnum=0 rc=0",
    "get_universe_size": "cmd=universe_size size=-1 rc=0",
    "finalize": "cmd=finalize_ack rc=0",
}
_BARRIER_REPLY = "cmd=barrier_out rc=0"
_NOT_FOUND_REPLY = "cmd=get_result rc=-1 msg=key_not_found"
_HAND_OVER = "hand over\n"


class Store(Protocol):
    """The part of torch.distributed.Store that is needed. Reads wait for their keys."""

    def set(self, key: str, value: str, /) -> None: ...
    def get(self, key: str, /) -> bytes: ...


def exchange(store: Store, topic: str, rank: int, size: int, value: str) -> list[str]:
    """Publish a value, and return that of every rank."""
    store.set(f"{topic}/{rank}", value)
    return [store.get(f"{topic}/{peer}").decode() for peer in range(size)]


def process_mapping(hosts: list[str]) -> str:
    """Each rank's node, as blocks of (first node, nodes, ranks on each)."""
    nodes = {host: node for node, host in enumerate(dict.fromkeys(hosts))}
    blocks: list[tuple[int, int, int]] = []
    for host, run in itertools.groupby(hosts):
        ranks = len(list(run))
        if blocks and (blocks[-1][0] + blocks[-1][1], blocks[-1][2]) == (nodes[host], ranks):
            blocks[-1] = (blocks[-1][0], blocks[-1][1] + 1, ranks)
        else:
            blocks.append((nodes[host], 1, ranks))
    return "(vector," + ",".join("({},{},{})".format(*block) for block in blocks) + ")"


class Server:
    """Start MPI inside the `with` block, with `variables` in the environment.

    Leaving the block lets go of the store, because PyTorch reuses its port or file for the next
    process group. From then on native/launcher.c answers, and a barrier waits for nobody.
    """

    def __init__(self, store: Store, rank: int, size: int) -> None:
        self._store = store
        self._rank, self._size = rank, size
        self._barriers = 0
        self._unshared: Fields = {}

        # MPICH derives the names of its shared memory from the job's name.
        introduction = json.dumps([socket.gethostname(), os.urandom(8).hex()])
        peers = [json.loads(peer) for peer in exchange(store, "host", rank, size, introduction)]
        hosts = [host for host, _ in peers]
        self._job = f"pgshim_{peers[0][1]}"
        self._values = {"PMI_process_mapping": process_mapping(hosts)}

        self._socket, client = socket.socketpair()
        self._client = client.detach()
        self._thread = threading.Thread(target=self._serve, name="pgshim-pmi", daemon=True)
        self.variables = {
            "PMI_FD": str(self._client),
            "PMI_RANK": str(rank),
            "PMI_SIZE": str(size),
            "MPI_LOCALNRANKS": str(hosts.count(hosts[rank])),
            "MPI_LOCALRANKID": str(hosts[:rank].count(hosts[rank])),
        }

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        os.write(self._client, _HAND_OVER.encode())
        self._thread.join()
        replies = _FIXED_REPLIES | {"barrier_in": _BARRIER_REPLY, "get ": _NOT_FOUND_REPLY}
        script = "".join(f"cmd={command}\n{reply}\n" for command, reply in replies.items())
        _native.serve_launcher(self._socket.detach(), script)

    def _serve(self) -> None:
        with self._socket.makefile("r", encoding="latin-1") as requests:
            while (line := requests.readline()) not in ("", _HAND_OVER):
                try:
                    reply = self._answer(_parse(line))
                except Exception as error:  # noqa: BLE001 - MPI waits for a reply in any case
                    self._end_process(1, f"MPI failed at {line.strip()!r}: {error}")
                self._socket.sendall(f"{reply}\n".encode("latin-1"))

    def _answer(self, request: Fields) -> str:
        match request.get("cmd"):
            case command if command in _FIXED_REPLIES:
                return _FIXED_REPLIES[command]
            case "get_my_kvsname":
                return f"cmd=my_kvsname kvsname={self._job} rc=0"
            case "put":
                self._unshared[request["key"]] = self._values[request["key"]] = request["value"]
                return "cmd=put_result rc=0"
            case "get" if request["key"] in self._values:
                return f"cmd=get_result rc=0 value={self._values[request['key']]}"
            case "get":
                return _NOT_FOUND_REPLY
            case "barrier_in":
                self._barrier()
                return _BARRIER_REPLY
            case "abort":
                self._end_process(int(request.get("exitcode", "1")), "MPI aborted")
        raise NotImplementedError("this needs a real launcher: use mpiexec")

    def _barrier(self) -> None:
        self._barriers += 1
        topic, puts = f"barrier{self._barriers}", json.dumps(self._unshared)
        for values in exchange(self._store, topic, self._rank, self._size, puts):
            self._values.update(json.loads(values))
        self._unshared.clear()

    def _end_process(self, status: int, reason: str) -> NoReturn:
        """As a launcher would: the main thread is inside MPI and cannot take an exception."""
        print(f"pgshim: rank {self._rank}: {reason}", file=sys.stderr, flush=True)
        os._exit(status % 256 or 1)


def _parse(line: str) -> Fields:
    return dict(word.split("=", 1) for word in line.split() if "=" in word)
