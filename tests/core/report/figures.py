"""figures.py CHECK [ARGUMENT...]: what run.json and trace.json must show after scenes.c."""

import json
import socket
import sys
from pathlib import Path

report = json.loads(Path("run.json").read_text("utf-8"))
size = report["ranks"]


def rows(member, call):
    return [row for row in report[member] if row["call"] == call]


def total(call, figure="count"):
    return sum(row[figure] for row in rows("calls", call))


def traced(call):
    events = json.loads(Path("trace.json").read_text("utf-8"))["traceEvents"]
    return [(event["pid"] - 1, event["args"]) for event in events if event["name"] == call]


def close(a, b):
    return abs(a - b) < 1e-6


def consistent():
    ranks = report["per_rank"]
    assert report["complete"] and not report["pending"]
    assert [rank["rank"] for rank in ranks] == list(range(size))
    for rank in ranks:
        assert rank["host"] == socket.gethostname()
        assert rank["waiting_seconds"] <= rank["seconds"] <= rank["run_seconds"]
    assert report["run_seconds"] == max(rank["run_seconds"] for rank in ranks)
    seconds = sum(rank["seconds"] for rank in ranks)
    for member in ("calls", "sizes", "sites"):
        assert close(sum(row["seconds"] for row in report[member]), seconds), member
    for call in report["calls"]:
        parts = call["over_ranks"]
        assert close(parts["all"]["mean"] * size, call["seconds"])
        assert close(parts["waiting"]["mean"] + parts["moving"]["mean"], parts["all"]["mean"])
        assert all(part["least"] <= part["mean"] <= part["most"] for part in parts.values())


def late(call, path, seconds):
    """A busy machine makes any rank late, and keeps a rank from noticing all of its wait."""
    consistent()
    (row,) = (row for row in rows("calls", call) if path in (row["path"], "any"))
    blame = {rank["rank"]: rank["seconds"] for rank in report["late"]["ranks"]}
    assert float(seconds) / 3 < blame[size - 1] <= report["late"]["seconds"] + 1e-6
    assert row["waiting_seconds"] > float(seconds) / 3


def traffic():
    consistent()
    flows = {
        (flow["from"], flow["to"]): (flow["count"], flow["bytes"]) for flow in report["traffic"]
    }
    assert flows == {(rank, (rank + 1) % size): (6, 54321) for rank in range(size)}, flows
    for call, least in (("MPI_Sendrecv", 1), ("MPI_Put", 2048), ("MPI_Get", 32768)):
        assert [(row["from_bytes"], row["count"]) for row in rows("sizes", call)] == [(least, size)]
    assert total("MPI_Win_fence") == 3 * size


def blocks():
    for call in "Isend", "Igather", "Neighbor_alltoallv", "Gather", "Alltoallv":
        assert sum(row["bytes"] for row in rows("calls", f"MPI_{call}")) == 800, call


def peers_in_trace():
    """They are the communicator's ranks, and a wildcard shows what it has found."""
    assert len(traced("MPI_Sendrecv")) == size
    for rank, args in traced("MPI_Sendrecv"):
        assert (args["peer"], args["tag"]) == (size - 1 - (rank + 1) % size, 5)
        assert (args["source"], args["source_tag"]) == (size - 1 - (rank - 1) % size, 5)
    assert [args["peer"] for _, args in traced("MPI_Send")] == ["none"] * size
    assert [args["tag"] for _, args in traced("MPI_Recv_init")] == [6] * size
    assert [args["peer"] for rank, args in traced("MPI_Put") if rank == 0] == [size - 2]


def files():
    consistent()
    assert total("MPI_File_write_at_all", "bytes") == 4096 * size
    assert total("MPI_File_read_at_all_begin", "bytes") == 100 * size
    assert total("MPI_File_read_at_all_end") == total("MPI_File_close") == size


def names():
    counts = {comm["name"]: comm["count"] for comm in report["communicators"]}
    assert counts == {"first": 100 * size, "second": 100 * size}, counts


def threads():
    assert (total("MPI_Send"), total("MPI_Send", "bytes")) == (160000 * size, 480000 * size)


def no_sites():
    assert report["calls"] and not report["sites"]


def cut_short(ended_by=""):
    """Rank 0 may notice that rank 1 has gone before the launcher does, and leave the barrier."""
    assert not report["complete"]
    assert len(report["per_rank"]) == size
    assert total("MPI_Allreduce") == len(traced("MPI_Allreduce")) == 100 * size
    assert ended_by in report.get("ended_by", "")


def stuck():
    cut_short()
    assert [(row["rank"], row["call"]) for row in report["pending"]] == [(0, "MPI_Barrier")]


def finished():
    consistent()
    assert total("MPI_Barrier") == len(traced("MPI_Barrier")) == size


globals()[sys.argv[1]](*sys.argv[2:])
