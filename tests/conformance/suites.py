"""The outside suites, each as a list of MPI jobs with a way to judge their output."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

JOB_FAILED = "the job"

# Patterns for calls in the report.
ANY_CALL = r"MPI_\w+"
MESSAGE_CALL = r"MPI_(?i:i?[sbr]?send|i?m?recv|i?sendrecv(?:_replace)?|start(?:all)?)"


@dataclass
class Outcome:
    passed: int = 0
    skipped: int = 0
    failed: list = field(default_factory=list)  # names, or JOB_FAILED
    stopped_after: int = 0  # seconds, if it ran out of time


@dataclass
class Case:
    name: str
    ranks: int
    command: list
    directory: Path
    judge: Callable  # (output, exit status) -> Outcome
    launcher: str = "mpiexec.mpich"
    environment: dict = field(default_factory=dict)
    seconds: int = 180
    gigabytes: float = 0
    target: str = ""  # to make first
    canary: str = ""  # a pattern for a call that its report must show in shared memory

    @property
    def is_long(self):
        """Whether its suite grants it extra time or memory."""
        return self.seconds > Case.seconds or self.gigabytes > 0


def fetch(suite):
    script = Path(__file__).with_name("fetch.sh")
    return Path(subprocess.check_output([script, suite], text=True).strip())


def judge_mpich(output, status):
    if status == 0 and re.search(r"^\s*No Errors$", output, re.MULTILINE):
        return Outcome(passed=1)
    return Outcome(failed=[JOB_FAILED])


MPICH_CANARIES = {
    "coll/allred2": ANY_CALL,
    "comm/cmfree": MESSAGE_CALL,
    "datatype/sendrecvt2": MESSAGE_CALL,
    "pt2pt/anyall": MESSAGE_CALL,
    "rma/test3": MESSAGE_CALL,
    "threads/pt2pt/threaded_sr": MESSAGE_CALL,
    "f08/pt2pt/isendf08": MESSAGE_CALL,
}

MPICH_LEFT_OUT = (
    "/spawn",  # Debian's MPICH cannot
    "/c2f2ciof90",  # it does not compile
    "part/pingping",  # too slow, and its messages stay with the host
    "errors/coll/ibcastlength",  # these two want an error for a mistake that pgshim lets pass
    "errors/pt2pt/truncmsg2",
)


def is_left_out(part, name):
    return f"{part}/{name}".endswith(MPICH_LEFT_OUT)


def mpich_case(root, part, line):
    program, ranks, *words = line.split()
    options = [word.split("=", 1) for word in words if "=" in word]
    arguments = [value for key, value in options if key == "arg"]
    settings = [value for key, value in options if key == "env"]
    return Case(
        name=" ".join([f"{part}/{program}", ranks, *arguments, *settings]),
        ranks=int(ranks),
        command=[f"./{program}", *arguments],
        directory=root / part,
        judge=judge_mpich,
        environment=dict(setting.split("=", 1) for setting in settings),
        seconds=int(dict(options).get("timeLimit", Case.seconds)),
        gigabytes=float(dict(options).get("mem", 0)),
        target=program,
        canary=MPICH_CANARIES.get(f"{part}/{program}", ""),
    )


def mpich(root, part):
    """The listed tests, and the generated ones that draw random datatypes. A line without ranks
    names a subdirectory."""
    lists = [root / part / "testlist", root / part / "testlist.dtp"]
    lines = [line for path in lists if path.exists() for line in path.read_text().splitlines()]
    cases = []
    for test in (line.partition("#")[0].strip() for line in lines):
        # A job with a resultTest is meant to abort.
        if not test or "resultTest=" in test or is_left_out(part, test.split()[0]):
            continue
        if len(test.split()) > 1:
            cases.append(mpich_case(root, part, test))
        else:
            cases += mpich(root, f"{part}/{test}")
    return cases


def shortened(case):
    """A generated job on long messages, with two random datatypes in place of up to 32."""
    if not re.search(r"-(sendcnt|count)=\d{5}", case.name):
        return case
    name, *command = (
        re.sub(r"-testsize=\d+", "-testsize=2", s) for s in (case.name, *case.command)
    )
    return replace(case, name=name, command=command)


def judge_unittest(output, status):
    """Every rank prints its own summary, in pieces that may interleave."""
    ran = re.search(r"Ran (\d+) test", output)
    failed = sorted(set(re.findall(r"(?:FAIL|ERROR): \w+ \(([\w.]+)\)", output)))
    if not ran or (status != 0 and not failed):
        return Outcome(failed=[JOB_FAILED])
    skipped = max(map(int, re.findall(r"skipped=(\d+)", output)), default=0)
    return Outcome(int(ran[1]) - skipped - len(failed), skipped, failed)


def mpi4py():
    directory = fetch("mpi4py")
    prefix = directory.parent.parent / "mpich5"
    # These start further processes, or test documentation.
    left_out = {"test_spawn", "test_dynproc", "test_util_pool", "test_doc"}
    modules = sorted({path.stem for path in directory.glob("test_*.py")} - left_out)
    return [
        Case(
            name=f"mpi4py/{module} 2",
            ranks=2,
            command=[str(prefix / "bin/python"), "main.py", "--no-builddir", "-q", module],
            directory=directory,
            judge=judge_unittest,
            launcher=str(prefix / "bin/mpiexec"),
            canary={"test_cco_buf": ANY_CALL, "test_p2p_buf": MESSAGE_CALL}.get(module, ""),
        )
        for module in modules
    ]


def judge_blacs(output, status):
    """The tester exits with 0 whatever happens, and prints one line for each kind of test."""
    totals = re.findall(r"(\d+) TESTS;\s*(\d+) PASSED,\s*(\d+) SKIPPED,\s*(\d+) FAILED", output)
    passed, skipped, failed = (sum(int(row[i]) for row in totals) for i in (1, 2, 3))
    passed += sum(map(int, re.findall(r"PASSED ALL\s*(\d+) TESTS", output)))
    if status != 0 or failed or "THERE WERE NO FAILURES" not in output:
        return Outcome(passed, skipped, [JOB_FAILED])
    return Outcome(passed, skipped)


def write_blacs_input(source, directory, two_ranks):
    directory.mkdir(parents=True, exist_ok=True)
    for path in source.glob("*.dat"):
        shutil.copyfile(path, directory / path.name)
    # The auxiliary tests end with a deliberate abort.
    edits = [("bt.dat", r"'T'(?=\s+Run AUX)", "'F'")]
    if two_ranks:
        for name in ("sdrv.dat", "bsbr.dat", "comb.dat"):
            edits.append((name, r"\d+\s+Number of grids\n.*\n.*", "2\n1 2\n2 1"))
    for name, pattern, replacement in edits:
        path = directory / name
        path.write_text(re.sub(pattern, replacement, path.read_text()))


def blacs(work):
    """The C and the Fortran interface, on grids of two ranks and on the tester's own of four."""
    source = fetch("scalapack") / "BLACS"
    cases = []
    for ranks in (2, 4):
        directory = work / f"blacs-{ranks}"
        write_blacs_input(source, directory, two_ranks=ranks == 2)
        cases += [
            Case(f"blacs/{program} {ranks}", ranks, [str(source / program)], directory, judge_blacs)
            for program in ("xCbtest", "xFbtest")
        ]
    cases[0].canary = MESSAGE_CALL
    return cases


MPICH_PARTS = (
    *("attr", "coll", "comm", "datatype", "errhan", "errors", "group", "info", "init", "io"),
    *("mpi_t", "part", "pt2pt", "rma", "threads", "topo", "f77", "f90", "f08"),
)
NAMES = (*MPICH_PARTS, "mpi4py", "blacs")


def cases_of(suite, work):
    if suite in MPICH_PARTS:
        cases = mpich(fetch("mpich"), suite)
    else:
        cases = mpi4py() if suite == "mpi4py" else blacs(work)
    return list({case.name: case for case in cases}.values())


def fits_in_memory(case):
    return case.gigabytes * 2**30 < os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") / 2
