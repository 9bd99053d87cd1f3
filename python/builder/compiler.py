"""The C compiler, with CC, CPPFLAGS, CFLAGS and LDFLAGS from the environment."""

import os
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from setuptools.errors import ExecError

from builder.automake import Compilation


def from_environment(variable: str, default: str = "") -> list[str]:
    return shlex.split(os.environ.get(variable) or default)


def run(*command: str | Path, source: str = "", directory: Path | None = None) -> str:
    """Run a command, and return its output."""
    words = [str(word) for word in command]
    if not shutil.which(words[0]):
        raise ExecError(f"pgshim's build needs {words[0]}, but found none")
    result = subprocess.run(
        words, cwd=directory, input=source, capture_output=True, text=True, check=False
    )
    if result.returncode:
        raise ExecError(f"`{shlex.join(words)}` failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def compiler() -> list[str]:
    command = from_environment("CC", "cc")
    if not shutil.which(command[0]):
        raise ExecError(
            f"pgshim's build needs a C compiler, but found no {command[0]}. "
            "Install one (Debian: apt install gcc libc6-dev), or set CC"
        )
    return [*command, *from_environment("CPPFLAGS"), *from_environment("CFLAGS", "-O2")]


def build_shared(
    output: Path, compilations: list[Compilation], link_flags: list[str], directory: Path
) -> None:
    """Compile in a build directory, on all CPUs, and link a shared library."""

    def compile_one(number: int) -> str:
        source, flags = compilations[number]
        target = f"{output.name}-{number}.o"
        run(*compiler(), "-fPIC", *flags, "-c", source, "-o", target, directory=directory)
        return target

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        objects = list(pool.map(compile_one, range(len(compilations))))
    flags = ["-shared", "-pthread", *from_environment("LDFLAGS"), *link_flags]
    run(*compiler(), *objects, *flags, "-o", output, directory=directory)


def header_says(header: str, condition: str, flags: list[str]) -> bool:
    """Whether the header is there, and the preprocessor's condition holds after it."""
    command = [*compiler(), *flags, "-fsyntax-only", "-xc", "-"]
    try:
        run(*command, source=f"#include <{header}>\n#if !({condition})\n#error\n#endif\n")
    except ExecError:
        return False
    return True
