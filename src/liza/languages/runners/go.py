"""`go test`."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePosixPath

from liza.languages.runners.base import Case, Outcome, Run, Runner

_LINE = re.compile(r"\s*--- (PASS|FAIL|SKIP): (\S+) \(|(ok  |FAIL)\t(\S+)")
_OUTCOMES: dict[str, Outcome] = {"PASS": "passed", "FAIL": "failed"}


class GoTest(Runner):
    name = language = "go"

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._printed: list[re.Match[str]] = []

    def watch(self, line: str) -> None:
        match = _LINE.match(line)
        if match:
            self._printed.append(match)

    def report(self) -> list[Case] | None:
        return list(self._cases()) or None

    def install(self) -> None:
        if any(path.endswith("go.mod") for path in self.run.tracked):
            wanted = [name for name, files in self._go_tests.items() if set(files) & set(self.run.only or ())]
            self.run.add_options("GOFLAGS", f"-v -run=^({'|'.join(wanted)})$" if wanted else "-v")

    @cached_property
    def _go_tests(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self.run.tracked:
            if path.endswith("_test.go"):
                for name in re.findall(r"^func ((?:Test|Example|Fuzz)\w*)", self.run.text(path), re.M):
                    found.setdefault(name, []).append(path)
        return found

    def _go_package(self, file: str) -> str | None:
        path = PurePosixPath(file)
        for folder in path.parents:
            if module := re.search(r'^module\s+"?([^\s"]+)', self.run.text(f"{folder}/go.mod"), re.M):
                return str(module[1] / path.parent.relative_to(folder))
        return None

    def _cases(self) -> Iterator[Case]:
        """Go names a package after its tests, and never their files."""
        pending: list[tuple[str, Outcome]] = []
        for match in self._printed:
            word, name, verdict, package = match.groups()
            if name:
                pending.append((name, _OUTCOMES.get(word, "skipped")))
                continue
            for name, outcome in pending:
                files = self._go_tests.get(name.partition("/")[0], [])
                file = next((file for file in files if self._go_package(file) == package), package)
                yield Case(f"{file}::{name}", outcome)
            if verdict == "FAIL" and self._go_tests and all(outcome != "failed" for _, outcome in pending):
                yield Case(package, "failed")
            pending = []
