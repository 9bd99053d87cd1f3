"""Reads Makefile.am, so that the sources and their flags are listed only there."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from setuptools.errors import SetupError

Condition = tuple[str, bool]  # a name, and the value that it must have
Compilation = tuple[Path, list[str]]  # a source file and its flags


class Makefile:
    """The variables of Makefile.am, given what configure would have found."""

    def __init__(
        self, root: Path, conditions: dict[str, bool], substitutions: dict[str, list[str]]
    ) -> None:
        self._root, self._conditions = root, conditions
        self._substitutions = substitutions | {"srcdir": [str(root)]}
        self._parts: dict[str, list[tuple[list[Condition], str]]] = defaultdict(list)
        self._read("Makefile.am", [])

    def words(self, variable: str) -> list[str]:
        return shlex.split(self._expand(variable))

    def compilations(self, library: str) -> Iterator[Compilation]:
        """Each C file with its flags, of a Libtool library and of those that it takes in."""
        name = re.sub(r"\W", "_", library)
        flags = [*self._flags(name, "CPPFLAGS"), *self._flags(name, "CFLAGS")]
        for source in self.words(f"{name}_SOURCES"):
            if source.endswith(".c"):
                yield self._root / source, flags
        for part in self.words(f"{name}_LIBADD"):
            if part.endswith(".la"):
                yield from self.compilations(part)

    def _flags(self, name: str, kind: str) -> list[str]:
        return self.words(f"{name}_{kind}") or self.words(f"AM_{kind}")

    def _read(self, file: str, conditions: list[Condition]) -> None:
        for line in (self._root / file).read_text().replace("\\\n", " ").splitlines():
            if found := re.fullmatch(r"(\w+) *\+?=(.*)", line):
                self._parts[found[1]].append((conditions, found[2]))
            elif found := re.match(r"include (\S+)", line):
                self._read(found[1], conditions)
            elif found := re.match(r"if (!?)(\w+)", line):
                conditions = [*conditions, (found[2], not found[1])]
            elif re.match(r"else\b", line):
                name, wanted = conditions[-1]
                conditions = [*conditions[:-1], (name, not wanted)]
            elif re.match(r"endif\b", line):
                conditions = conditions[:-1]

    def _expand(self, variable: str) -> str:
        if variable in self._substitutions:
            return shlex.join(self._substitutions[variable])
        parts = [text for needs, text in self._parts[variable] if all(map(self._holds, needs))]
        return re.sub(r"\$\((\w+)\)", lambda found: self._expand(found[1]), " ".join(parts))

    def _holds(self, condition: Condition) -> bool:
        name, wanted = condition
        if name not in self._conditions:
            raise SetupError(f"python/builder/binaries.py must decide Automake's condition {name}")
        return self._conditions[name] == wanted
