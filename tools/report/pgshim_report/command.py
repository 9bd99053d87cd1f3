"""The command line."""

from __future__ import annotations

import argparse
import contextlib
import io
import re
import signal
import sys
from pathlib import Path

from pgshim_report import page, symbols, text
from pgshim_report.run import Problem, load
from pgshim_report.words import printable


def _parse(version: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="pgshim-report",
        description="Shows where a run's time went, as text and as one self-contained web page.",
        epilog="A job writes its report under PGSHIM_REPORT_JSON=FILE.",
    )
    parser.add_argument("report", metavar="FILE", help="a report in JSON")
    parser.add_argument("later", metavar="LATER", nargs="?", help="a report to compare it with")
    parser.add_argument(
        "-o", "--output", metavar="PAGE", help="the page (default: the last report, with .html)"
    )
    parser.add_argument(
        "--objects",
        metavar="FOLDER",
        action="append",
        default=[],
        help="look here first for the program and its libraries",
    )
    parser.add_argument("--version", action="version", version=f"pgshim-report {version}")
    return parser.parse_args()


def _page_beside(report: str, suffix: str) -> Path:
    # A descriptor's name may lead to a plain file, but nothing belongs beside that name.
    if not Path(report).is_file() or re.match(r"/dev/(stdin$|fd/)|/proc/[^/]+/fd/", report):
        raise Problem(f"{printable(report)} is a stream, so name the page with -o")
    return Path(report).with_suffix(suffix)


def _print(lines: list[str]) -> None:
    try:
        print(*lines, sep="\n", flush=True)
    except OSError as error:
        with contextlib.suppress(OSError):
            sys.stdout.close()  # or Python tries again when it exits
        raise Problem(f"cannot write the output: {error.strerror}") from None


def _write(html: str, output: Path, reports: list[str]) -> None:
    try:
        if output.exists() and any(output.samefile(report) for report in reports):
            raise Problem(f"the page would replace {printable(str(output))}; name another with -o")
        output.write_text(html, "utf-8")
    except OSError as error:
        raise Problem(f"cannot write {printable(str(output))}: {error.strerror}") from None


def _report(options: argparse.Namespace) -> None:
    files = [options.report] if options.later is None else [options.report, options.later]
    runs = [load(file) for file in files]
    notes = list(dict.fromkeys(n for run in runs for n in symbols.resolve(run, options.objects)))
    if len(runs) == 1:
        lines, html, suffix = text.of_run(runs[0]), page.of_run(runs[0], notes), ".html"
    else:
        lines, html = text.of_comparison(*runs), page.of_comparison(runs[0], runs[1], notes)
        suffix = ".compared.html"
    output = Path(options.output or _page_beside(files[-1], suffix))
    _write(html, output, files)
    for note in notes:
        print(f"pgshim-report: {note}", file=sys.stderr)
    _print([*lines, "", f"The page is {printable(str(output))}"])


def main(version: str) -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _report(_parse(version))
    except Problem as problem:
        print(f"pgshim-report: {problem}", file=sys.stderr)
        return 1
    return 0
