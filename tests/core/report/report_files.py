"""Checks the JSON report and the trace of `report_app CALLS` on RANKS ranks.

Usage: report_files.py REPORT TRACE RANKS CALLS KEPT
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

NAME = 'a"},\\ %s%n\n\x1b[2J caf\xe9 ' + "\ufffd" * 4 + " \ufffd"


def check_report(report, ranks, calls):
    assert report["format"] == 1
    assert report["ranks"] == ranks
    (allreduce,) = (row for row in report["calls"] if row["call"] == "MPI_Allreduce")
    assert allreduce["count"] == ranks * calls
    assert allreduce["bytes"] == 8 * ranks * calls
    assert allreduce["seconds"] > 0
    assert sum(detail["count"] for detail in allreduce["details"]) == allreduce["count"]
    comms = {comm["name"]: comm for comm in report["communicators"]}
    assert comms[NAME]["count"] >= 3 * ranks, comms
    assert report["late"]["rank_seconds"] <= report["late"]["seconds"]


def check_trace(events, ranks, calls, kept):
    names = {event["pid"]: event["args"] for event in events if event["ph"] == "M"}
    assert [args["name"] for args in names.values()] == [f"rank {r}" for r in range(ranks)]
    slices = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            slices[event["pid"]].append(event)
    assert slices.keys() == names.keys()

    barriers = []
    for pid, own in slices.items():
        assert len(own) <= kept
        allreduces = sum(event["name"] == "MPI_Allreduce" for event in own)
        assert allreduces == calls or (len(own) == kept and names[pid]["dropped"] > 0)
        bcasts = [event for event in own if event["name"] == "MPI_Bcast"]
        assert [event["args"]["communicator"] for event in bcasts] == [NAME] * 3
        barriers += [event for event in own if event["name"] == "MPI_Barrier"]

    # On one timeline nobody leaves the barrier before the late rank enters, half a second on.
    assert len(barriers) == ranks
    assert min(b["ts"] + b["dur"] for b in barriers) > max(b["ts"] for b in barriers) - 100_000


def main():
    report, trace = (json.loads(Path(path).read_text("utf-8")) for path in sys.argv[1:3])
    ranks, calls, kept = map(int, sys.argv[3:])
    check_report(report, ranks, calls)
    check_trace(trace["traceEvents"], ranks, calls, kept)


main()
