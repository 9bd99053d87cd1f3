"""What pgshim-report prints."""

from __future__ import annotations

from pgshim_report import comparison, findings
from pgshim_report.run import Run
from pgshim_report.words import change, duration, percent

_ROWS = 10


def _table(rows: list[list[str]], figures: int) -> list[str]:
    """The first so many columns are set right."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = [
        "  ".join(
            cell.rjust(width) if column < figures else cell.ljust(width)
            for column, (cell, width) in enumerate(zip(row, widths))
        ).rstrip()
        for row in rows
    ]
    return ["", *lines] if len(rows) > 1 else []


def of_run(run: Run) -> list[str]:
    lines = [f"{run.program}: {findings.describe_job(run)}", *findings.describe_ending(run)]
    if run.seconds:
        share = percent(run.mpi_seconds, run.whole)
        lines.append(f"The run took {duration(run.seconds)}, and {share} of it went to MPI.")
    sites = [
        [
            percent(site.totals.seconds, run.whole),
            duration(site.totals.seconds / run.reporters),
            percent(site.totals.waiting, site.totals.seconds),
            f"{site.totals.count:,}",
            site.call,
            site.function,
            site.place,
        ]
        for site in run.sites[:_ROWS]
    ]
    head = ["of run", "per rank", "waiting", "calls", "call", "function", "where"]
    return lines + findings.describe_run(run) + _table([head, *sites], 4)


def of_comparison(before: Run, after: Run) -> list[str]:
    calls = [
        [duration(old), duration(new), change(old, new), name]
        for name, old, new in comparison.by_call(before, after)[:_ROWS]
    ]
    return [
        f"before: {before.file}: {findings.describe_job(before)}",
        f"after:  {after.file}: {findings.describe_job(after)}",
        *findings.describe_change(before, after),
        *_table([["before", "after", "change", "call (time per rank)"], *calls], 3),
    ]
