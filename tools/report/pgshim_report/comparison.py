"""Pairs the figures of two runs. Times are a rank's mean, so that the runs may differ in size."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from pgshim_report.run import Run, Totals


def _means(run: Run, named: Iterable[tuple[str, Totals]]) -> dict[str, float]:
    means: dict[str, float] = defaultdict(float)
    for name, totals in named:
        means[name] += totals.seconds / run.reporters
    return means


def _pair(before: dict[str, float], after: dict[str, float]) -> list[tuple[str, float, float]]:
    pairs = [(name, before[name], after[name]) for name in sorted({*before, *after})]
    return sorted(pairs, key=lambda pair: -max(pair[1:]))


def by_call(before: Run, after: Run) -> list[tuple[str, float, float]]:
    """Whichever path a call has taken."""

    def means(run: Run) -> dict[str, float]:
        return _means(run, ((call.name, call.totals) for call in run.calls))

    return _pair(means(before), means(after))


def by_site(before: Run, after: Run) -> list[tuple[str, float, float]]:
    def means(run: Run) -> dict[str, float]:
        return _means(
            run, ((f"{s.call} in {s.function or '?'}, {s.place}", s.totals) for s in run.sites)
        )

    return _pair(means(before), means(after)) if before.sites and after.sites else []
