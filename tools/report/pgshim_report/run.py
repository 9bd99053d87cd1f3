"""One run, as its JSON report tells it. An older report lacks all but calls and communicators."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pgshim_report.words import printable


class Problem(Exception):
    """Something that the user has to put right."""


class Members:
    """A JSON object, whose members are checked as they are read."""

    def __init__(self, value: Any, name: str) -> None:
        if not isinstance(value, dict):
            raise Problem(f"{name or 'the whole'} is not an object")
        self._value = value
        self._prefix = f"{name}." if name else ""

    def has(self, key: str) -> bool:
        return self._value.get(key) is not None

    def _get(self, key: str, kind: type | tuple[type, ...], what: str, default: Any) -> Any:
        value = self._value[key] if self.has(key) else default
        if not isinstance(value, kind):
            raise Problem(f"{self._prefix}{key} is {'missing' if value is None else 'not ' + what}")
        return value

    def number(self, key: str, default: float | None = None) -> float:
        value = self._get(key, (int, float), "a number", default)
        if not 0 <= value <= 2**64:
            raise Problem(f"{self._prefix}{key} is out of range")
        return float(value)

    def whole(self, key: str, default: int | None = None) -> int:
        self.number(key, default)
        return int(self._get(key, int, "a whole number", default))

    def rank(self, key: str) -> int | None:
        return self.whole(key) if self.has(key) else None

    def flag(self, key: str, default: bool) -> bool:
        return bool(self._get(key, bool, "true or false", default))

    def raw_text(self, key: str, default: str | None = None) -> str:
        return str(self._get(key, str, "a string", default))

    def text(self, key: str, default: str | None = None) -> str:
        return printable(self.raw_text(key, default))

    def part(self, key: str) -> Members:
        return Members(self._get(key, dict, "an object", {}), self._prefix + key)

    def each(self, key: str) -> list[Members]:
        items = self._get(key, list, "a list", [])
        return [Members(item, f"{self._prefix}{key}[{i}]") for i, item in enumerate(items)]


@dataclass(frozen=True)
class Totals:
    count: int = 0
    bytes: int = 0
    seconds: float = 0
    waiting: float = 0

    def __add__(self, more: Totals) -> Totals:
        return Totals(
            self.count + more.count,
            self.bytes + more.bytes,
            self.seconds + more.seconds,
            self.waiting + more.waiting,
        )

    @property
    def moving(self) -> float:
        return max(self.seconds - self.waiting, 0)


@dataclass(frozen=True)
class Spread:
    least: float
    mean: float
    most: float
    most_rank: int | None


@dataclass(frozen=True)
class Call:
    name: str
    path: str
    totals: Totals
    details: list[str]
    in_background: bool
    spreads: dict[str, Spread]  # of "all", "waiting" and "moving"


@dataclass(frozen=True)
class Site:
    call: str
    object: str
    build_id: str
    address: int
    totals: Totals
    function: str = ""
    source: str = ""  # "file:line"

    @property
    def place(self) -> str:
        """As short as it can be said."""
        if self.source:
            return Path(self.source).name
        return f"{printable(Path(self.object).name)}+{max(self.address - 1, 0):#x}"


@dataclass(frozen=True)
class Rank:
    number: int
    host: str
    run_seconds: float
    totals: Totals


@dataclass
class Run:
    file: str
    program: str
    mpi: str
    version: str
    size: int
    disabled: bool
    complete: bool
    ended_by: str
    seconds: float  # 0 if the report does not say
    calls: list[Call]  # the slowest first, as are the communicators
    communicators: list[tuple[str, Totals]]
    sites: list[Site]
    ranks: list[Rank]
    waiting: float
    blame: dict[int, float]  # how long others waited for a rank
    pending: list[tuple[int, str, float]]  # a rank, its call, and for how long
    sizes: dict[int, Totals]  # by the least size of a class
    group: int  # ranks in a row of the traffic
    traffic: dict[tuple[int, int], Totals]

    @property
    def reporters(self) -> int:
        return len(self.ranks) or self.size

    @property
    def rank_seconds(self) -> float:
        return sum(rank.run_seconds for rank in self.ranks)

    @property
    def mpi_seconds(self) -> float:
        return sum(part.totals.seconds for part in self.ranks or self.calls)

    @property
    def whole(self) -> float:
        """What shares are shares of."""
        return self.rank_seconds or self.mpi_seconds

    @property
    def latest(self) -> int | None:
        return max(self.blame, key=self.blame.__getitem__, default=None)

    def host_of(self, number: int) -> str:
        return next((rank.host for rank in self.ranks if rank.number == number), "")


def _totals(row: Members) -> Totals:
    return Totals(
        row.whole("count", 0),
        row.whole("bytes", 0),
        row.number("seconds", 0),
        row.number("waiting_seconds", 0),
    )


def _spread(row: Members) -> Spread:
    return Spread(
        row.number("least"), row.number("mean"), row.number("most"), row.rank("most_rank")
    )


def _call(row: Members) -> Call:
    spreads = row.part("over_ranks")
    details = sorted(row.each("details"), key=lambda detail: -detail.number("seconds", 0))
    return Call(
        row.text("call"),
        row.text("path"),
        _totals(row),
        [detail.text("name") for detail in details],
        row.whole("background", 0) > 0,
        {
            key: _spread(spreads.part(key))
            for key in ("all", "waiting", "moving")
            if spreads.has(key)
        },
    )


def _sites(report: Members) -> list[Site]:
    ids = {row.raw_text("path"): row.text("build_id", "") for row in report.each("objects")}
    return [
        Site(
            row.text("call"),
            row.raw_text("object"),
            ids.get(row.raw_text("object"), ""),
            row.whole("address"),
            _totals(row),
        )
        for row in report.each("sites")
    ]


def _blame(late: Members) -> dict[int, float]:
    if late.has("ranks"):
        return {row.whole("rank"): row.number("seconds") for row in late.each("ranks")}
    return {late.whole("rank"): late.number("rank_seconds")} if late.has("rank") else {}


def _sizes(report: Members) -> dict[int, Totals]:
    sizes: dict[int, Totals] = {}
    for row in report.each("sizes"):
        least = row.whole("from_bytes")
        sizes[least] = sizes.get(least, Totals()) + _totals(row)
    return sizes


def _run(file: str, report: Members) -> Run:
    if report.has("traceEvents"):
        raise Problem("it is a trace; open it in Perfetto, or give the file of PGSHIM_REPORT_JSON")
    if not report.has("format") or not report.has("calls"):
        raise Problem("it is JSON, but not a report of pgshim's")
    if report.whole("format") != 1:
        raise Problem(f"it has format {report.whole('format')}, which needs a newer pgshim-report")
    size = max(report.whole("ranks"), 1)
    comms = [(row.text("name"), _totals(row)) for row in report.each("communicators")]
    ending = f"rank {report.rank('ended_by_rank')}: {report.text('ended_by', '')}"
    return Run(
        file=printable(file),
        program=report.text("program", "") or printable(Path(file).stem),
        mpi=report.text("mpi", "MPI"),
        version=report.text("pgshim", ""),
        size=size,
        disabled=report.flag("disabled", False),
        complete=report.flag("complete", True),
        ended_by=ending if report.has("ended_by") else "",
        seconds=report.number("run_seconds", 0),
        calls=sorted(map(_call, report.each("calls")), key=lambda call: -call.totals.seconds),
        communicators=sorted(comms, key=lambda comm: -comm[1].seconds),
        sites=_sites(report),
        ranks=[
            Rank(row.whole("rank"), row.text("host"), row.number("run_seconds"), _totals(row))
            for row in report.each("per_rank")
        ],
        waiting=report.part("late").number("seconds", 0),
        blame=_blame(report.part("late")),
        pending=[
            (row.whole("rank"), row.text("call"), row.number("seconds"))
            for row in report.each("pending")
        ],
        sizes=_sizes(report),
        group=max(report.whole("traffic_group", 1), 1),
        traffic={
            (row.whole("from"), row.whole("to")): _totals(row) for row in report.each("traffic")
        },
    )


def load(file: str) -> Run:
    try:
        data = Path(file).read_bytes()
        if not data.strip():
            raise Problem("it is empty; the job has ended before it had anything to report")
        return _run(file, Members(json.loads(data), ""))
    except OSError as error:
        raise Problem(f"cannot read {printable(file)}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise Problem(f"cannot use {printable(file)}: it is not JSON: {error}") from None
    except Problem as error:
        raise Problem(f"cannot use {printable(file)}: {error}") from None
