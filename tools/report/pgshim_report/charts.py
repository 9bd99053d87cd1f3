"""The charts, as inline SVG. Each mark has a title, which the browser shows on hovering."""

from __future__ import annotations

import math

from pgshim_report.markup import Html, tag
from pgshim_report.run import Rank, Run, Totals
from pgshim_report.words import counted, duration, percent, ratio, size

_WIDTH, _HEIGHT = 360, 232
_LEFT, _TOP, _RIGHT, _BOTTOM = 52, 8, 352, 196  # of the plot
_MOST_COLUMNS = 128
_MOST_LABELS = 8


def bar(whole: float, *parts: tuple[str, float, str]) -> Html:
    """A row of parts: each has a class for its colour, a value and a name."""
    pieces = [
        tag(f"i.{kind}", style=f"width:{percent(min(value, whole), whole)}", title=name)
        for kind, value, name in parts
        if value > 0
    ]
    return tag("div.bar", *pieces)


def _chart(label: str, *marks: str) -> Html:
    return tag("svg", *marks, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=label)


def _box(kind: str, title: str, x: float, y: float, width: float, height: float) -> Html:
    return tag(f"rect.{kind}", tag("title", title), x=x, y=y, width=width, height=height)


def _label(words: str, x: float, y: float, anchor: str = "middle") -> Html:
    return tag("text", words, x=x, y=y, text_anchor=anchor)


def _round_above(value: float) -> float:
    power = 10.0 ** math.floor(math.log10(max(value, 1e-9)))
    return next(step * power for step in (1, 2, 3, 4, 6, 8, 10, 20) if step * power >= value)


def _columns(label: str, axis: str, columns: list[tuple[str, str, Totals]]) -> Html:
    """Each column has a name for the axis, one for its title, and its seconds."""
    top = _round_above(max(totals.seconds for _, _, totals in columns))
    scale = (_BOTTOM - _TOP) / top
    step = (_RIGHT - _LEFT) / len(columns)
    width = min(step * (0.8 if step > 4 else 1), 56)
    marks = [_label(axis, (_LEFT + _RIGHT) / 2, _HEIGHT - 4)]
    for seconds in (0, top / 2, top):
        y = _BOTTOM - seconds * scale
        marks += [tag("line", x1=_LEFT, x2=_RIGHT, y1=y, y2=y)]
        marks += [_label(duration(seconds), _LEFT - 5, y + 4, "end")]
    every = math.ceil(len(columns) / (_MOST_LABELS - 2 * any(len(c[0]) > 5 for c in columns)))
    for index, (name, title, totals) in enumerate(columns):
        middle = _LEFT + (index + 0.5) * step
        title += f": {duration(totals.seconds)}, of which {duration(totals.waiting)} waiting"
        base = float(_BOTTOM)
        for kind, seconds in (
            ("moving", totals.moving),
            ("waiting", totals.seconds - totals.moving),
        ):
            base -= seconds * scale
            marks.append(_box(kind, title, middle - width / 2, base, width, seconds * scale))
        if index % every == 0:
            marks.append(_label(name, middle, _BOTTOM + 15))
    return _chart(label, *marks)


def _mean(totals: Totals, ranks: int) -> Totals:
    return Totals(seconds=totals.seconds / ranks, waiting=totals.waiting / ranks)


def _rank_column(run: Run, ranks: list[Rank]) -> tuple[str, str, Totals]:
    first = ranks[0]
    title = f"rank {first.number} on {first.host}"
    if len(ranks) > 1:
        title = f"mean of ranks {first.number} to {ranks[-1].number}"
    blame = sum(run.blame.get(rank.number, 0) for rank in ranks)
    title += f" (kept others waiting {duration(blame)})" if blame else ""
    return str(first.number), title, _mean(sum((r.totals for r in ranks), Totals()), len(ranks))


def time_by_rank(run: Run) -> Html:
    each = math.ceil(len(run.ranks) / _MOST_COLUMNS)
    groups = [run.ranks[first : first + each] for first in range(0, len(run.ranks), each)]
    return _columns("Time in MPI on each rank", "rank", [_rank_column(run, g) for g in groups])


def time_by_size(run: Run) -> Html:
    """Sizes are powers of two, and no class is left out between the least and the greatest."""
    by_class = {least.bit_length(): totals for least, totals in run.sizes.items() if least}
    columns = []
    for bits in range(min(by_class), max(by_class) + 1):
        least, totals = 1 << bits - 1, by_class.get(bits, Totals())
        title = f"{counted(totals.count, 'call')} of {size(least)} to under {size(2 * least)}"
        columns.append((size(least), title, _mean(totals, run.reporters)))
    return _columns("Time by message size", "bytes in a call, from", columns)


def heat_map(run: Run) -> Html:
    side, left, top = 188, 62, _TOP
    groups = math.ceil(run.size / run.group)
    cell = side / groups
    most = max(totals.bytes for totals in run.traffic.values())

    def name(first: int) -> str:
        last = min(first + run.group, run.size) - 1
        return f"ranks {first} to {last}" if last > first else f"rank {first}"

    def square(title: str, share: float, x: float, y: float, height: float, width: float) -> Html:
        opacity = 0.08 + 0.92 * math.sqrt(share)
        place = {"x": x, "y": y, "width": width, "height": height}
        return tag("rect.heat", tag("title", title), fill_opacity=opacity, **place)

    marks = [tag("rect.frame", x=left, y=top, width=side, height=side)]
    for (sender, receiver), totals in run.traffic.items():
        title = f"{name(sender)} to {name(receiver)}: {size(totals.bytes)} in "
        title += counted(totals.count, "message")
        x, y = left + receiver // run.group * cell, top + sender // run.group * cell
        marks.append(square(title, ratio(totals.bytes, most), x, y, cell, cell))
    for group in range(0, groups, math.ceil(groups / (_MOST_LABELS if run.size < 100 else 4))):
        marks.append(_label(str(group * run.group), left + (group + 0.5) * cell, top + side + 15))
        marks.append(
            _label(str(group * run.group), left - 5, top + (group + 0.5) * cell + 4, "end")
        )
    marks.append(_label("to rank", left + side / 2, _HEIGHT - 4))
    marks.append(tag("g", _label("from rank", -top - side / 2, 20), transform="rotate(-90)"))
    shares = (1, 0.5, 0.25, 0.1, 0.01)
    for index, share in enumerate(shares):
        y = top + 20 * index
        marks.append(tag("g.key", square(size(most * share), share, left + side + 14, y, 14, 14)))
        marks.append(_label(size(round(most * share)), left + side + 33, y + 11, "start"))
    return _chart("Bytes sent from rank to rank", *marks)
