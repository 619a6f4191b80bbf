"""Which source files each test of a CMake build comes from, by the files that CMake generated.

A narrowed run starts this as a program between the build and ctest, since only then are the tests known.
"""

import json
import os
import re
import sys
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path

from liza.languages.c import cmake_script
from liza.util.files import text_or_nothing

# A rule of make, or a build statement of Ninja. A space in a path is escaped, with `\` or with `$`.
_RULE = re.compile(r"^(?:build )?([^\s#:][^:\n]*): (.*)", re.MULTILINE)
_WORD = re.compile(r"(?:[\\$] |\S)+")
_LONGEST_PATTERN = 20_000  # CTest cannot compile one that is much longer.


class Build:
    def __init__(self, folder: Path) -> None:
        """`folder` is where ctest runs: the build folder, or one inside it."""
        self._folder = folder
        self._top = next((path for path in (folder, *folder.parents) if (path / "CMakeCache.txt").is_file()), folder)
        self.has_ordered_tests = False
        self._commands = dict(self._read_tests(folder / "CTestTestfile.cmake", folder, set()))

    @property
    def tests(self) -> Collection[str]:
        return self._commands.keys()

    def sources(self, test: str) -> list[str]:
        """Those of the programs that its command names, in the order in which they are linked."""
        objects = [path for word in self.command(test) for path in self._inputs.get(word, ()) if path.endswith(".o")]
        return [source for path in objects for source in self._inputs.get(path, ())]

    def command(self, test: str) -> list[str]:
        """Each word as an absolute path, whether or not it is one."""
        return self._commands.get(test, [])

    def _read_tests(self, script: Path, folder: Path, seen: set[Path]) -> Iterator[tuple[str, list[str]]]:
        if script in seen:
            return
        seen.add(script)
        for name, arguments in cmake_script.commands(text_or_nothing(script)):
            if not arguments:
                continue
            if name == "add_test":
                yield arguments[0], [os.path.normpath(folder / word) for word in arguments[1:]]
            elif name == "subdirs":
                inner = (folder / arguments[0]).resolve()
                yield from self._read_tests(inner / "CTestTestfile.cmake", inner, seen)
            elif name == "include":  # The tests that were discovered in a program.
                yield from self._read_tests(folder / arguments[0], folder, seen)
            elif "DEPENDS" in arguments:
                self.has_ordered_tests = True

    @cached_property
    def _inputs(self) -> dict[str, list[str]]:
        """What each file is made from."""
        targets = text_or_nothing(self._top / "CMakeFiles/TargetDirectories.txt").splitlines()
        inputs: dict[str, list[str]] = {}
        for file in (self._top / "build.ninja", *(Path(target, "build.make") for target in targets)):
            for outputs, sources in _RULE.findall(text_or_nothing(file)):
                for output in self._paths(outputs):
                    inputs.setdefault(output, []).extend(self._paths(sources))
        return inputs

    def _paths(self, words: str) -> list[str]:
        paths = [re.sub(r"[\\$] ", " ", word) for word in _WORD.findall(words)]
        return [os.path.normpath(self._top / path) for path in paths]

    def pattern_for(self, files: Collection[str]) -> str:
        """For `ctest -R`: the tests that use these files, or all if there is no telling."""
        uses = {test: {*self.sources(test), *self.command(test)}.intersection(files) for test in self.tests}
        unexplained = set(files).difference(*uses.values())  # A header, say.
        escaped = [re.sub(r"([][^$.*+?()|\\])", r"\\\1", test) for test, used in uses.items() if used]
        pattern = "|".join(f"^{name}$" for name in escaped)
        if unexplained or self.has_ordered_tests or len(pattern) > _LONGEST_PATTERN:
            return "."
        return pattern


def main(request_file: str, folder: str) -> None:
    request = json.loads(Path(request_file).read_bytes())
    files = [os.path.join(request["checkout"], path) for path in request["only"]]
    print(Build(Path(folder).resolve()).pattern_for(files))


if __name__ == "__main__":
    main(*sys.argv[1:])
