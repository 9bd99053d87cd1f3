"""The web page of one run, or of two."""

from __future__ import annotations

from pgshim_report import charts, comparison, findings
from pgshim_report.markup import Html, document, join, tag
from pgshim_report.run import Call, Run, Site, Totals
from pgshim_report.words import change, counted, duration, percent, ratio, size

_NAMES = {
    "computing": "computing",
    "moving": "moving data",
    "host": "in the host MPI, moving or waiting",
    "waiting": "waiting for a late rank",
}
_ROWS_IN_SIGHT = 8


def _section(name: str, title: str, hint: str, *content: str) -> Html:
    return tag("section", tag("h2", title), tag("p.hint", hint), *content, id=name)


def _figure(words: str, value: float, title: str | None = None) -> Html:
    return tag("td.figure", words, data_value=float(value), title=title)


def _time(seconds: float, title: str | None = None) -> Html:
    return _figure(duration(seconds), seconds, title)


def _share(part: float, whole: float) -> Html:
    return _figure(percent(part, whole), ratio(part, whole))


def _table(heads: list[str], rows: list[list[Html]]) -> Html:
    """A head that starts with > stands over figures. The box shows the rows past the first few."""
    head = [
        tag(
            "th.figure" if name[:1] == ">" else "th",
            tag("button", name.lstrip(">")) if name else "",
        )
        for name in heads
    ]
    body = tag("tbody", *(tag("tr", *row) for row in rows))
    table = tag("div.scroll", tag("table", tag("thead", tag("tr", *head)), body))
    if len(rows) <= _ROWS_IN_SIGHT:
        return table
    box = tag("label", Html('<input type="checkbox">'), f" Show all {len(rows):,}")
    return tag("div.long", table, box)


def _split_bar(totals: Totals, longest: float, kind: str = "moving") -> Html:
    parts = ((kind, totals.moving), ("waiting", totals.waiting))
    named = [(kind, seconds, _NAMES[kind]) for kind, seconds in parts]
    return tag("td.wide", charts.bar(longest, *named), data_value=float(totals.seconds))


def _amounts(totals: Totals) -> list[Html]:
    mean = ratio(totals.bytes, totals.count)
    return [_figure(f"{totals.count:,}", totals.count), _figure(size(mean) if mean else "", mean)]


# ---- The head ----


def _card(label: str, value: str, remark: str) -> Html:
    return tag("div.card", tag("span", label), tag("strong", value), tag("small", remark))


def _cards(run: Run) -> Html:
    def of_a_rank(seconds: float) -> str:
        return f"{duration(seconds / run.reporters)} on each rank"

    in_mpi = percent(run.mpi_seconds, run.whole) if run.seconds else duration(run.mpi_seconds)
    waiting = percent(run.waiting, run.whole) if run.seconds else duration(run.waiting)
    cards = [
        _card("In MPI", in_mpi, of_a_rank(run.mpi_seconds)),
        _card("Waiting for late ranks", waiting, of_a_rank(run.waiting)),
    ]
    if run.seconds:
        cards.insert(0, _card("Run time", duration(run.seconds), "from MPI_Init on"))
    if run.latest is not None:
        remark = f"others waited {duration(run.blame[run.latest])} for it"
        cards.append(_card("Late most", f"rank {run.latest}", remark))
    if run.traffic:
        sent = sum(run.traffic.values(), Totals())
        cards.append(_card("Sent rank to rank", size(sent.bytes), counted(sent.count, "message")))
    return tag("div.cards", *cards)


def _parts_of_run(run: Run) -> list[tuple[str, float, str]]:
    """In seconds on each rank."""
    host = sum(c.totals.moving for c in run.calls if c.path == "host" and not c.in_background)
    seconds = {
        "computing": run.whole - run.mpi_seconds,
        "moving": run.mpi_seconds - run.waiting - host,
        "host": host,
        "waiting": run.waiting,
    }
    return [(kind, max(sum_, 0) / run.reporters, _NAMES[kind]) for kind, sum_ in seconds.items()]


def _key(*entries: tuple[str, str]) -> Html:
    return tag("p.key", *(tag("span", tag(f"i.{kind}"), words) for kind, words in entries))


def _sentences(sentences: list[str]) -> Html:
    return tag("ul", *(tag("li", sentence) for sentence in sentences))


def _overview(run: Run) -> Html:
    parts = _parts_of_run(run)
    whole = sum(seconds for _, seconds, _ in parts)
    visible = [part for part in parts if ratio(part[1], whole) >= 0.0005]
    key = [(kind, f"{name} {percent(part, whole)}") for kind, part, name in visible]
    ending = findings.describe_ending(run)
    return join(
        tag("p.warning", " ".join(ending), id="ending") if ending else "",
        _cards(run),
        tag(
            "section",
            charts.bar(whole, *parts),
            _key(*key),
            _sentences(findings.describe_run(run)),
            id="overview",
        ),
    )


# ---- The sections ----


def _charts(run: Run) -> Html:
    sections = []
    if run.ranks:
        hint = "A rank that waits little is one that the others wait for."
        sections.append(_section("ranks", "Time in MPI by rank", hint, charts.time_by_rank(run)))
    if run.traffic:
        hint = "Messages, one-sided access and alltoalls."
        sections.append(_section("traffic", "Who sends to whom", hint, charts.heat_map(run)))
    if any(run.sizes):
        hint = "A rank's time in the calls that name data."
        sections.append(_section("sizes", "Message sizes", hint, charts.time_by_size(run)))
    return tag("div.charts", *sections)


def _spread(call: Call, key: str) -> Html:
    spread = call.spreads[key]
    if key == "waiting" and call.path == "host" and not spread.most:
        return _figure("?", 0, "the host does not tell")
    if not spread.most:
        return _time(0)
    return tag(
        "td.figure",
        tag("small", f"{duration(spread.least)} – "),
        duration(spread.mean),
        tag("small", f" – {duration(spread.most)}"),
        data_value=spread.mean,
        title=f"most on rank {spread.most_rank}",
    )


def _call_row(run: Run, call: Call, spreads: list[str]) -> list[Html]:
    longest = run.calls[0].totals.seconds
    path = f"{call.path}, in the background" if call.in_background else call.path
    return [
        tag("td", tag("code", call.name), tag("small", f" {path}"), title="; ".join(call.details)),
        _split_bar(call.totals, longest, "host" if call.path == "host" else "moving"),
        _share(call.totals.seconds, run.whole),
        *([_spread(call, key) for key in spreads] or [_time(call.totals.seconds / run.reporters)]),
        *_amounts(call.totals),
    ]


def _calls(run: Run) -> Html:
    spreads = [
        key for key in ("all", "waiting", "moving") if all(key in c.spreads for c in run.calls)
    ]
    times = [">Time" if key == "all" else f">{key.title()}" for key in spreads] or [">Time"]
    heads = ["Call and path", "", ">Of run" if run.seconds else ">Of MPI", *times]
    hint = "Times are the least, the mean and the most over the ranks."
    return _section(
        "calls",
        "Calls",
        (hint if spreads else "Times are a rank's mean.") + " Hover over a call to see how it ran.",
        _table([*heads, ">Calls", ">Mean size"], [_call_row(run, c, spreads) for c in run.calls]),
    )


def _site_row(run: Run, site: Site, on_host: set[str]) -> list[Html]:
    kind = "host" if site.call in on_host else "moving"
    return [
        tag("td", tag("code", site.call)),
        tag("td.name", tag("code", site.function)),
        tag("td.name", tag("code", site.place), title=site.source or None),
        _split_bar(site.totals, run.sites[0].totals.seconds, kind),
        _share(site.totals.seconds, run.whole),
        _time(site.totals.seconds / run.reporters),
        *_amounts(site.totals),
    ]


def _sites(run: Run, notes: list[str]) -> Html:
    if not run.sites:
        return Html()
    on_host = {c.name for c in run.calls} - {c.name for c in run.calls if c.path != "host"}
    heads = ["Call", "Function", "Where", "", ">Of run", ">Per rank", ">Calls", ">Mean size"]
    table = _table(heads, [_site_row(run, site, on_host) for site in run.sites])
    hint = "; ".join(["Where in the program the time in MPI is spent", *notes]) + "."
    return _section("sites", "Call sites", hint, table)


def _communicators(run: Run) -> Html:
    if [name for name, _ in run.communicators] in ([], ["MPI_COMM_WORLD"]):
        return Html()
    rows = [
        [
            tag("td.name", tag("code", name)),
            _split_bar(totals, run.communicators[0][1].seconds),
            _time(totals.seconds / run.reporters),
            *_amounts(totals),
        ]
        for name, totals in run.communicators
    ]
    table = _table(["Name", "", ">Per rank", ">Calls", ">Mean size"], rows)
    return _section("communicators", "Communicators", "Those that have a name.", table)


def _body(run: Run, notes: list[str]) -> list[Html]:
    return [_overview(run), _charts(run), _sites(run, notes), _calls(run), _communicators(run)]


def _header(title: str, *lines: str) -> Html:
    return tag("header", tag("h1", title), *(tag("p", line) for line in lines))


def of_run(run: Run, notes: list[str]) -> Html:
    header = _header(run.program, findings.describe_job(run))
    return document(f"{run.program}: pgshim report", header, *_body(run, notes))


# ---- Two runs ----


def _changes(name: str, title: str, pairs: list[tuple[str, float, float]]) -> Html:
    if not pairs:
        return Html()
    longest = max(pairs[0][1:])
    rows = [
        [
            tag("td.name", tag("code", what)),
            tag(
                "td.wide.pair",
                charts.bar(longest, ("before", old, "before")),
                charts.bar(longest, ("moving", new, "after")),
                data_value=max(old, new),
            ),
            _time(old),
            _time(new),
            _figure(change(old, new), old - new),
        ]
        for what, old, new in pairs
    ]
    table = _table(["Call", "", ">Before", ">After", ">Change"], rows)
    hint = "Times are a rank's mean. Some may only have moved, as from a send to its wait."
    return _section(name, title, hint, table)


def of_comparison(before: Run, after: Run, notes: list[str]) -> Html:
    runs = {"Before": before, "After": after}
    longest = max(run.whole / run.reporters for run in runs.values())
    bars = [
        tag("div.labelled", tag("span", label), charts.bar(longest, *_parts_of_run(run)))
        for label, run in runs.items()
    ]
    sentences = _sentences(findings.describe_change(before, after))
    return document(
        f"{after.program}: pgshim comparison",
        _header(
            f"{after.program}: two runs",
            *(f"{label}: {run.file}, {findings.describe_job(run)}" for label, run in runs.items()),
        ),
        tag("section", *bars, _key(*_NAMES.items()), sentences, id="change"),
        _changes("changed-calls", "Calls, before and after", comparison.by_call(before, after)),
        _changes(
            "changed-sites", "Call sites, before and after", comparison.by_site(before, after)
        ),
        _header("What is left", f"The second run, {after.file}, by itself."),
        *_body(after, notes),
    )
