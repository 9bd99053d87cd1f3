"""ratios.py FILE: compares the times of one program's runs, turn by turn.

A line of FILE has a contender, a turn, the job's seconds and, if the program has a clock of its
own, that clock's seconds. ">N" stands for a job that was stopped after N seconds. The first two
contenders are pgshim and its host.
"""

import math
import statistics
import sys
from pathlib import Path

Times = dict[int, float]  # by turn


def student_95(freedom: int) -> float:
    """The factor for a two-sided 95% interval; the series is within 0.2% of it."""
    exact = (12.706, 4.303, 3.182, 2.776, 2.571)
    return exact[freedom - 1] if freedom <= len(exact) else 1.96 + 2.37 / freedom + 3.2 / freedom**2


def logarithms(rival: Times, subject: Times) -> list[float]:
    return [math.log(seconds / subject[turn]) for turn, seconds in rival.items()]


def describe(times: Times, subject: Times) -> str:
    """The median, and the geometric mean of the paired ratios with its interval."""
    if not times:
        return ""
    text = f"{statistics.median(times.values()):6.2f} s"
    if times is subject:
        return text
    logs = logarithms(times, subject)
    mean = statistics.fmean(logs)
    text += f" {math.exp(mean):6.3f}x"
    if len(logs) > 1:
        margin = student_95(len(logs) - 1) * statistics.stdev(logs) / math.sqrt(len(logs))
        text += f" ({math.exp(mean - margin):.3f} to {math.exp(mean + margin):.3f})"
    return text


def main(path: Path) -> None:
    jobs: dict[str, Times] = {}
    clocks: dict[str, Times] = {}
    stopped: dict[str, str] = {}
    for contender, turn, seconds, *own in map(str.split, path.read_text().splitlines()):
        job, clock = jobs.setdefault(contender, {}), clocks.setdefault(contender, {})
        if seconds.startswith(">"):
            stopped[contender] = f"{seconds:>6} s"
            continue
        job[int(turn)] = float(seconds)
        if own:
            clock[int(turn)] = float(own[0])

    subject, _, *others = jobs
    peers = [peer for peer in others if peer not in stopped]
    fastest = min(peers, key=lambda peer: sum(logarithms(jobs[peer], jobs[subject])), default=None)
    print(f"  {'':8} {'whole job':>9} {'':24} {'own clock' if clocks[subject] else ''}".rstrip())
    for contender, job in jobs.items():
        whole = stopped.get(contender) or describe(job, jobs[subject])
        inner = describe(clocks[contender], clocks[subject])
        note = "the fastest peer" if contender == fastest else ""
        print(f"  {contender:9} {whole:34} {inner:34} {note}".rstrip())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
