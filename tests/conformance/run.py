#!/usr/bin/env python3
"""Runs outside test suites without and with pgshim, and fails if pgshim breaks a test.

Run it in the build directory. Outcomes are kept in conformance/ there, so a run that was
interrupted goes on where it stopped.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import suites
from suites import ANY_CALL, JOB_FAILED, MESSAGE_CALL, Outcome

WORK = Path("conformance").absolute()
TIMED_OUT = 124
QUICK_LIMIT = 30


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(suites.NAMES)} (default: all)")
    add("--only", default="", metavar="REGEX", help="run only the jobs whose names match")
    add(
        "--lazy",
        action="store_true",
        help="where ranks outnumber CPUs, run without pgshim only what gives a wrong result with it",
    )
    add(
        "--quick",
        action="store_true",
        help="leave out the jobs that their suite calls long or large, draw fewer large "
        "datatypes, run without pgshim only what fails with it, and give each job "
        f"{QUICK_LIMIT} s",
    )
    add(
        "--report",
        action="store_true",
        help="run pgshim with its report, and total each suite's messages by path",
    )
    add("--limit", type=int, metavar="SECONDS", help="for each job, in place of the suite's own")
    add("--library", type=Path, default=".libs/libpgshim.so", help="default: %(default)s")
    add(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a setting of pgshim's, such as PGSHIM_TIMEOUT=600; may be repeated",
    )
    add("--wrap", type=shlex.split, default=[], metavar="COMMAND", help="put before each job")
    options = parser.parse_args()
    for suite in set(options.suites) - set(suites.NAMES):
        parser.error(f"no suite is called '{suite}'")
    if not options.library.is_file():
        parser.error(f"there is no {options.library}: build pgshim first")
    for setting in options.set:
        if not re.fullmatch(r"PGSHIM_\w+=.*", setting):
            parser.error(f"--set takes PGSHIM_NAME=VALUE, not '{setting}'")
    options.library = options.library.absolute()
    if options.report:
        options.set.append("PGSHIM_REPORT=1")
    if options.quick:
        options.limit = options.limit or QUICK_LIMIT
    return options


class Side:
    """Runs jobs with one build of pgshim, or without any, and remembers their outcomes."""

    def __init__(self, options, library=None):
        self.options = options
        self.settings, name = {}, "host"
        if library:
            self.settings = {"LD_PRELOAD": library, "PGSHIM_WARMUP": 0}
            self.settings.update(setting.split("=", 1) for setting in options.set)
            identity = library.read_bytes() + " ".join(sorted(options.set)).encode()
            name = hashlib.sha256(identity).hexdigest()[:12]
        self.directory = WORK / name
        self.directory.mkdir(parents=True, exist_ok=True)

    def log(self, case):
        return self.directory / (re.sub(r"[^\w.=-]+", "_", case.name) + ".log")

    def launch(self, case, log, **more):
        wrap = self.options.wrap
        if case.target:
            make = [*wrap, "make", "-s", "-C", case.directory, case.target]
            subprocess.run(make, check=True, stdout=subprocess.DEVNULL)
        settings = {"UCX_TLS": "self,sm", **case.environment, **self.settings, **more}
        limit = ["timeout", "--foreground", "--kill-after=5", str(self.limit(case))]
        job = [case.launcher, "-n", str(case.ranks), "env"]
        job += [f"{name}={value}" for name, value in settings.items()] + case.command
        with log.open("w") as file:
            print("#", f"cd {case.directory};", shlex.join(job), file=file, flush=True)
            streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
            status = subprocess.call([*wrap, *limit, *job], cwd=case.directory, **streams)
            print("# exit status", status, file=file)
        return log.read_text(errors="replace"), status

    def limit(self, case):
        return self.options.limit or case.seconds

    def outcome(self, case):
        record = self.log(case).with_suffix(".json")
        if record.exists():
            outcome = Outcome(**json.loads(record.read_text()))
            if not 0 < outcome.stopped_after < self.limit(case):
                return outcome
        output, status = self.launch(case, self.log(case))
        outcome = case.judge(output, status)
        if status == TIMED_OUT:
            outcome.stopped_after = self.limit(case)
        record.write_text(json.dumps(asdict(outcome)))
        return outcome

    def uses_shared_memory(self, case):
        """Runs the job again if it had no report, which takes calls off the fastest path."""
        log = self.log(case).with_suffix(".report")
        if any(calls_by_path(known, case.canary)["shm"] for known in (self.log(case), log)):
            return True
        self.launch(case, log, PGSHIM_REPORT=1)
        return calls_by_path(log, case.canary)["shm"] > 0


def calls_by_path(log, call):
    """From the report in a job's log: how many calls that match the pattern took each path."""
    text = log.read_text(errors="replace") if log.exists() else ""
    counts = Counter()
    for path, count in re.findall(rf"pgshim: {call} +([a-z-]+) +(\d+) ", text):
        counts[path] += int(count)
    return counts


def regressions(host, shim):
    return [] if JOB_FAILED in host.failed else sorted(set(shim.failed) - set(host.failed))


def compare(case, host_side, shim_side, totals):
    """Returns the verdict on one job, and adds it to the totals."""
    if not suites.fits_in_memory(case):
        totals["skipped"] += 1
        return f"skipped: needs {case.gigabytes} GiB"
    shim = shim_side.outcome(case)
    crowded = case.ranks > len(os.sched_getaffinity(0))
    options = host_side.options
    lazy = options.quick or (options.lazy and crowded)
    if lazy and crowded and shim.stopped_after:
        totals["undecided"] += 1
        return f"UNDECIDED: out of time after {shim.stopped_after} s; see {shim_side.log(case)}"
    if lazy and not shim.failed:
        host = Outcome()
        totals["not run without"] += shim.passed
    else:
        host = host_side.outcome(case)
    broken = regressions(host, shim)
    if case.canary and not shim_side.uses_shared_memory(case):
        broken.append(f"no {'call' if case.canary == ANY_CALL else 'message'} took the shm path")
    totals["pass with"] += shim.passed
    totals["pass without"] += host.passed
    totals["skipped"] += shim.skipped
    totals["regressions"] += len(broken)
    if broken:
        return f"REGRESSION: {', '.join(broken)}; see {shim_side.log(case)}"
    totals["fail in both"] += len(shim.failed)
    if shim.stopped_after and host.stopped_after:
        return "out of time with and without pgshim"
    if shim.failed:
        return "fails with and without pgshim"
    return "passes only with pgshim" if host.failed else "ok"


def chosen_cases(suite, options):
    cases = [case for case in suites.cases_of(suite, WORK) if re.search(options.only, case.name)]
    if options.quick:
        return [suites.shortened(case) for case in cases if not case.is_long]
    return cases


def print_table(table, columns, title=""):
    widths = {c: max(len(c), *(len(str(row[c])) for row in table.values())) for c in columns}
    print(f"\n{title:10}", *(f"{column:>{widths[column]}}" for column in columns), sep="  ")
    for suite, row in table.items():
        print(f"{suite:10}", *(f"{row[column]:{widths[column]}}" for column in columns), sep="  ")


def main():
    options = parse_arguments()
    host_side, shim_side = Side(options), Side(options, options.library)
    columns = ["pass with", "pass without", "not run without", "fail in both", "skipped"]
    columns += ["undecided", "regressions"]
    table, messages = {}, {}
    for suite in options.suites or suites.NAMES:
        cases = chosen_cases(suite, options)
        for number, case in enumerate(cases, 1):
            totals = table.setdefault(suite, dict.fromkeys(columns, 0))
            verdict = compare(case, host_side, shim_side, totals)
            if options.report:
                paths = calls_by_path(shim_side.log(case), MESSAGE_CALL)
                messages.setdefault(suite, Counter()).update(paths)
                verdict += "".join(f"; {count} on {path}" for path, count in paths.items())
            print(f"[{number}/{len(cases)}] {case.name}: {verdict}", flush=True)
    if not table:
        sys.exit(f"no job matches '{options.only}'")

    print_table(table, columns)
    if options.report:
        print_table(messages, ["shm", "host"], "messages")
    sys.exit(any(t["regressions"] or t["undecided"] or not t["pass with"] for t in table.values()))


if __name__ == "__main__":
    main()
