"""MPI jobs that stay up and run one test function after another, since starting is slow."""

import contextlib
import os
import shlex
import signal
import socket
import subprocess
import sys
import time
from multiprocessing.connection import Connection, wait
from pathlib import Path

import pytest

HERE = Path(__file__).parent
TIMEOUT = float(os.environ.get("TEST_TIMEOUT", "120"))
MPIEXEC = shlex.split(os.environ.get("TEST_MPIEXEC", "mpiexec"))


def mpiexec(ranks, *arguments):
    return [*MPIEXEC, "-n", str(ranks), sys.executable, *map(str, arguments)]


def start(command, variables, output):
    return subprocess.Popen(
        command,
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )


def end(process):
    """SIGTERM lets a launcher take its ranks along."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGTERM)
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)


def run(command, *, timeout=TIMEOUT, fails=False, **variables):
    """Run a command that must end by itself, and return what it printed."""
    process = start(command, variables, subprocess.PIPE)
    try:
        output = process.communicate(timeout=timeout)[0]
    except subprocess.TimeoutExpired:
        end(process)
        pytest.fail(f"{command} hung:\n{process.communicate()[0]}")
    assert (process.returncode != 0) == fails, f"exit status {process.returncode}:\n{output}"
    return output


class Job:
    def __init__(self, directory, path, ranks, variables):
        self.path, self.ranks, self.variables = path, ranks, variables
        self.address, self.log = directory / "socket", directory / "log"
        self.process = None

    def __repr__(self):
        return f"<{self.ranks} ranks on the path {self.path}>"

    def start(self):
        self.address.unlink(missing_ok=True)
        with socket.socket(socket.AF_UNIX) as listener, self.log.open("w") as log:
            listener.bind(str(self.address))
            listener.listen()
            listener.settimeout(TIMEOUT)
            command = mpiexec(self.ranks, HERE / "rank.py", self.address, self.path)
            self.process = start(command, {"PGSHIM_REPORT": "1"} | self.variables, log)
            self.connections = []
            try:
                for _ in range(self.ranks):
                    self.connections.append(Connection(listener.accept()[0].detach()))
            except TimeoutError:
                self.fail("the job did not start")

    def call(self, function, arguments):
        """Run the function on every rank. A failure ends the job; the next call starts another."""
        if not self.process:
            self.start()
        busy, deadline = list(self.connections), time.monotonic() + TIMEOUT
        for connection in busy:
            connection.send((function, arguments))
        while busy:
            for connection in wait(busy, deadline - time.monotonic()) or self.fail("a rank hung"):
                try:
                    failure = connection.recv()
                except (EOFError, ConnectionError):
                    failure = "a rank died"
                if failure:
                    self.fail(failure)
                busy.remove(connection)

    def fail(self, reason):
        output = self.log.read_text()
        end(self.process)
        self.process = None
        pytest.fail(f"{reason}\n{output}", pytrace=False)

    def stop(self):
        """The ranks must finalize and leave without an error."""
        if not self.process:
            return
        for connection in self.connections:
            connection.close()
        try:
            if status := self.process.wait(TIMEOUT):
                self.fail(f"{self} ended with status {status}")
        except subprocess.TimeoutExpired:
            self.fail(f"{self} hung at exit")
