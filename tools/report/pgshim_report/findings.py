"""What a reader should take from a run, in a few sentences."""

from __future__ import annotations

from pgshim_report.run import Run
from pgshim_report.words import change, counted, duration, percent, ratio

_WORTH_A_WORD = 0.02  # of the run


def describe_job(run: Run) -> str:
    hosts = len({rank.host for rank in run.ranks})
    where = f" on {counted(hosts, 'host')}" if hosts else ""
    shim = "pgshim switched off" if run.disabled else f"pgshim {run.version}".strip()
    return f"{counted(run.size, 'rank')}{where}, {run.mpi}, {shim}"


def describe_ending(run: Run) -> list[str]:
    """Nothing for a job that has reached MPI_Finalize."""
    if run.complete:
        return []
    sentences = [
        f"The job was ended by {run.ended_by}."
        if run.ended_by
        else "The job was killed, or is still running.",
        f"This is what {run.reporters:,} of its {counted(run.size, 'rank')} had last saved.",
    ]
    for call in dict.fromkeys(call for _, call, _ in run.pending):
        inside = [(rank, seconds) for rank, name, seconds in run.pending if name == call]
        longest = duration(max(seconds for _, seconds in inside))
        ranks = _name_ranks([rank for rank, _ in inside])
        sentences.append(f"In {call}, for up to {longest}: {ranks}.")
    outside = sorted({rank.number for rank in run.ranks} - {rank for rank, _, _ in run.pending})
    if run.pending and outside:
        sentences.append(f"Outside MPI: {_name_ranks(outside)}.")
    return sentences


def _name_ranks(ranks: list[int]) -> str:
    more = f" and {len(ranks) - 8:,} more" if len(ranks) > 8 else ""
    return f"rank{'s' if len(ranks) > 1 else ''} {', '.join(map(str, ranks[:8]))}{more}"


def _lateness(run: Run) -> str:
    late = run.latest
    if late is None or ratio(run.waiting, run.whole) < _WORTH_A_WORD:
        return ""
    host = f" on {run.host_of(late)}" if run.host_of(late) else ""
    return (
        f"{percent(min(run.waiting, run.mpi_seconds), run.mpi_seconds)} of the time in MPI is "
        "waiting for late ranks, which only a more even load can save. "
        f"Rank {late}{host} causes {percent(run.blame[late], run.waiting)} of it."
    )


def _costliest_site(run: Run) -> str:
    if not run.sites:
        return ""
    site = run.sites[0]
    where = f"in {site.function} ({site.place})" if site.function else f"at {site.place}"
    share = percent(site.totals.seconds, run.whole)
    return f"The costliest call is {site.call} {where}, with {share} of the run."


def _left_to_host(run: Run) -> str:
    calls = [call for call in run.calls if call.path == "host" and not call.in_background]
    seconds = sum(call.totals.moving for call in calls)
    if run.disabled or not calls or ratio(seconds, run.whole) < _WORTH_A_WORD:
        return ""
    reason = f" ({calls[0].details[0]})" if calls[0].details else ""
    return (
        f"Calls that stay with {run.mpi} take {percent(seconds, run.mpi_seconds)} of the time in "
        f"MPI, most of all {calls[0].name}{reason}."
    )


def describe_run(run: Run) -> list[str]:
    return [words for words in (_costliest_site(run), _lateness(run), _left_to_host(run)) if words]


def describe_change(before: Run, after: Run) -> list[str]:
    sentences = []
    if before.seconds and after.seconds:
        sentences.append(f"The run went {_from_to(before.seconds, after.seconds)}.")
    in_mpi = _from_to(before.mpi_seconds / before.reporters, after.mpi_seconds / after.reporters)
    sentences.append(f"A rank's time in MPI went {in_mpi}.")
    if before.size != after.size:
        sentences.append(f"The runs differ in size: {before.size:,} ranks against {after.size:,}.")
    if not before.complete or not after.complete:
        sentences.append("A run did not reach its end, so the two may not have done the same work.")
    return sentences


def _from_to(before: float, after: float) -> str:
    return f"from {duration(before)} to {duration(after)} ({change(before, after)})"
