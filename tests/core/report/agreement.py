"""Compares run.json with the files of timer.c, and fails if they differ by more than 5%."""

import json
import sys
from collections import Counter
from pathlib import Path

report = json.loads(Path("run.json").read_text("utf-8"))
runs, counts, seconds = [], Counter(), Counter()
for rank in range(report["ranks"]):
    first, *lines = Path(f"timer.{rank}").read_text().splitlines()
    runs.append(float(first))
    for call, address, count, time in map(str.split, lines):
        counts[call, int(address)] += int(count)
        seconds[call, int(address)] += float(time)

sites = {(site["call"], site["address"]): site for site in report["sites"]}
figures = [
    ("run time", report["run_seconds"], max(runs)),
    ("time in MPI", sum(rank["seconds"] for rank in report["per_rank"]), sum(seconds.values())),
]
for (call, address), time in seconds.most_common(5):
    assert sites[call, address]["count"] == counts[call, address]
    figures.append(
        (f"{counts[call, address]} {call} at {address:#x}", sites[call, address]["seconds"], time)
    )

for name, ours, theirs in figures:
    print(f"{name:36} {ours:10.6f} s, the timer {theirs:10.6f} s: {ours / theirs - 1:+.2%}")
sys.exit(any(abs(ours / theirs - 1) > 0.05 for _, ours, theirs in figures))
