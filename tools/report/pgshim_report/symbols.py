"""Names the function, file and line of each call site, with binutils."""

from __future__ import annotations

import dataclasses
import os
import re
import subprocess
from pathlib import Path

from pgshim_report.run import Problem, Run, Site
from pgshim_report.words import printable

_PATIENCE = 300  # seconds, for a program with gigabytes of debugging information


def _output_of(*command: str, given: str = "") -> str:
    try:
        return subprocess.run(
            command,
            input=given,
            capture_output=True,
            check=False,
            errors="replace",
            timeout=_PATIENCE,
            env={**os.environ, "LC_ALL": "C"},
        ).stdout
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Problem(f"cannot run {command[0]}, which is part of binutils: {error}") from None


def _find(path: str, build_id: str, folders: list[str]) -> str:
    """The file that has run. One that was built again would give wrong lines."""
    places = [os.path.join(folder, Path(path).name) for folder in folders] + [path]
    files = [os.path.abspath(place) for place in places if os.path.isfile(place)]
    for file in files:
        if not build_id or f"Build ID: {build_id}" in _output_of("readelf", "--notes", file):
            return file
    why = "has been built again since the run" if files else "is not here"
    raise Problem(f"{printable(path)} {why}; --objects names a folder with the one that ran")


def _functions(file: str) -> list[tuple[range, str]]:
    """Without debugging information, addr2line would name any function nearby."""
    command = ("nm", "--defined-only", "--print-size", "--demangle")
    table = _output_of(*command, file) or _output_of(*command, "--dynamic", file)
    return [
        (range(int(start, 16), int(start, 16) + int(length, 16)), name)
        for start, length, name in re.findall(r"^(\w+) (\w+) [TtWw] ([^@\n]+)", table, re.MULTILINE)
    ]


def _as_written(function: str) -> str:
    """Without C++'s parameters, and with Fortran's module in front."""
    function = re.sub(r"^__(\w+)_MOD_(\w+)", r"\1::\2", function)
    function = re.sub(r"(?<=[\w>])(?<!operator)\(.*", "", function)
    return "main program" if function == "MAIN__" else printable(function)


def _resolve_in(file: str, sites: list[Site]) -> list[Site]:
    calls = [max(site.address - 1, 0) for site in sites]  # a return address lies after its call
    command = ("addr2line", "--functions", "--demangle", "--exe", file)
    lines = _output_of(*command, given="".join(f"{call:x}\n" for call in calls)).split("\n")
    if len(lines) != 2 * len(sites) + 1:
        raise Problem(f"addr2line cannot read {printable(file)}")
    sources = [re.match(r"[^?].*:[1-9]\d*", line) for line in lines[1::2]]
    functions = [] if all(sources) else _functions(file)
    resolved = []
    for site, call, name, source in zip(sites, calls, lines[::2], sources):
        if not source:
            name = next((name for code, name in functions if call in code), "")
        where = printable(source[0]) if source else ""
        resolved.append(dataclasses.replace(site, function=_as_written(name), source=where))
    return resolved


def _merge_copies(sites: list[Site]) -> list[Site]:
    """A compiler may copy one line's call to several addresses."""
    merged: dict[tuple[str, str, str], Site] = {}
    for site in sites:
        key = (site.call, site.function, site.source or f"{site.object}+{site.address}")
        if key in merged:
            site = dataclasses.replace(site, totals=site.totals + merged[key].totals)
        merged[key] = site
    return sorted(merged.values(), key=lambda site: -site.totals.seconds)


def resolve(run: Run, folders: list[str]) -> list[str]:
    """Fills in the run's sites and sorts them. Returns what the user should know of the rest."""
    notes, without_lines = [], []
    resolved: list[Site] = []
    for path, build_id in sorted({(site.object, site.build_id) for site in run.sites}):
        sites = [site for site in run.sites if site.object == path]
        try:
            sites = _resolve_in(_find(path, build_id, folders), sites)
            if not any(site.source for site in sites):
                without_lines.append(printable(Path(path).name))
        except Problem as problem:
            notes.append(str(problem))
        resolved += sites
    if without_lines:
        notes.append(f"for line numbers, build {', '.join(without_lines)} with -g")
    run.sites = _merge_copies(resolved)
    return list(dict.fromkeys(notes))
