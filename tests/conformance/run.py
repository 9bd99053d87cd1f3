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
from dataclasses import asdict
from pathlib import Path

import suites
from suites import JOB_FAILED, Outcome

WORK = Path("conformance").absolute()
TIMED_OUT = 124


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
        """The jobs themselves run without the report, which takes calls off the fastest path."""
        log = self.log(case).with_suffix(".report")
        line = re.compile(r"MPI_\w+ +shm")
        if log.exists() and line.search(log.read_text(errors="replace")):
            return True
        output, _ = self.launch(case, log, PGSHIM_REPORT=1)
        return bool(line.search(output))


def regressions(host, shim):
    return [] if JOB_FAILED in host.failed else sorted(set(shim.failed) - set(host.failed))


def compare(case, host_side, shim_side, totals):
    """Returns the verdict on one job, and adds it to the totals."""
    if not suites.fits_in_memory(case):
        totals["skipped"] += 1
        return f"skipped: needs {case.gigabytes} GiB"
    shim = shim_side.outcome(case)
    crowded = case.ranks > len(os.sched_getaffinity(0))
    lazy = host_side.options.lazy and crowded
    if lazy and shim.stopped_after:
        totals["undecided"] += 1
        return f"UNDECIDED: out of time after {shim.stopped_after} s; see {shim_side.log(case)}"
    if lazy and not shim.failed:
        host = Outcome()
        totals["not run without"] += shim.passed
    else:
        host = host_side.outcome(case)
    broken = regressions(host, shim)
    if case.canary and not shim_side.uses_shared_memory(case):
        broken.append("no call took the shm path")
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


def main():
    options = parse_arguments()
    host_side, shim_side = Side(options), Side(options, options.library)
    columns = ["pass with", "pass without", "not run without", "fail in both", "skipped"]
    columns += ["undecided", "regressions"]
    table = {}
    for suite in options.suites or suites.NAMES:
        cases = [c for c in suites.cases_of(suite, WORK) if re.search(options.only, c.name)]
        for number, case in enumerate(cases, 1):
            totals = table.setdefault(suite, dict.fromkeys(columns, 0))
            verdict = compare(case, host_side, shim_side, totals)
            print(f"[{number}/{len(cases)}] {case.name}: {verdict}", flush=True)
    if not table:
        sys.exit(f"no job matches '{options.only}'")

    print(f"\n{'':10}", *columns, sep="  ")
    for suite, totals in table.items():
        print(f"{suite:10}", *(f"{totals[column]:{len(column)}}" for column in columns), sep="  ")
    sys.exit(any(t["regressions"] or t["undecided"] or not t["pass with"] for t in table.values()))


if __name__ == "__main__":
    main()
