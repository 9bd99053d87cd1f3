"""Builds the library and the extension with Autotools; pyproject.toml has the rest."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import ExecError

ROOT = Path(__file__).resolve().parent
TOOLS = ("autoreconf", "automake", "libtoolize", "pkg-config", "make")
# Left behind by builds in the checkout; a configured source tree cannot be built again elsewhere.
NOT_SOURCE = shutil.ignore_patterns(
    *[
        ".*",
        "build*",
        "dist",
        "site",
        "autom4te.cache",
        "config.h",
        "config.status",
        "Makefile",
        "*.o",
        "*.lo",
        "*.la",
    ]
)


def version() -> str:
    found = re.search(r"AC_INIT\(\[pgshim\], \[(.+?)\]", (ROOT / "configure.ac").read_text())
    assert found
    return found[1]


def check_prerequisites() -> None:
    wrappers = shlex.split(os.environ.get("MPICC", ""))[:1] or ["mpicc.mpich", "mpicc"]
    if not any(map(shutil.which, wrappers)):
        raise ExecError(
            f"pgshim needs an MPI, but found no {' or '.join(wrappers)}. Install MPICH (Debian: "
            "apt install mpich libmpich-dev; conda: mpich), or set MPICC to your MPI's C compiler"
        )
    if missing := [tool for tool in TOOLS if not shutil.which(tool)]:
        raise ExecError(
            f"pgshim's build needs {', '.join(missing)} "
            "(Debian: apt install autoconf automake libtool pkg-config make libhwloc-dev)"
        )


def run(directory: Path, *command: str) -> None:
    if subprocess.run(command, cwd=directory, check=False).returncode:
        raise ExecError(f"`{shlex.join(command)}` failed; the reason is in its output above")


class BuildWithAutotools(build_ext):
    def run(self) -> None:
        check_prerequisites()
        package = Path(self.get_ext_fullpath("pgshim._native")).parent
        package.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            tree = Path(shutil.copytree(ROOT, Path(scratch, "pgshim"), ignore=NOT_SOURCE))
            jobs = self.parallel or len(os.sched_getaffinity(0))
            run(tree, "autoreconf", "--install", "--force")
            run(tree, "./configure", "--disable-dependency-tracking")
            run(tree, "make", f"-j{jobs}", "python-package", f"PYTHON={sys.executable}")
            for binary in (tree / "python/site/pgshim").glob("*.so*"):
                shutil.copy(binary, package)


setup(
    version=version(),
    ext_modules=[Extension("pgshim._native", [], py_limited_api=True)],
    cmdclass={"build_ext": BuildWithAutotools},
    options={"bdist_wheel": {"py_limited_api": "cp311"}, "build": {"build_base": "build-python"}},
)
