"""CTest, read from its output."""

import re
import shlex
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

from liza.languages.paths import is_source, is_test_code, is_test_file
from liza.languages.runners import cmake_build
from liza.languages.runners.base import Case, Run, Runner

_INVOCATION = re.compile(r"(?:^|(?<=[;&(]))( *ctest)((?: +[\w=,./+:@-]+)*)(?= *(?:$|[;&|)]))")
_CHOOSES_TESTS = re.compile(r" (-[RISDT]|--(tests-regex|tests-information|preset|rerun-failed|build-and-test|union))")
_TEST_FOLDER = re.compile(r"--test-dir[ =](\S+)")
_STARTED = re.compile(r"Test project (/.*)")
# The time is on a later line if the failure quotes a pattern, as for PASS_REGULAR_EXPRESSION.
_RESULT = re.compile(r"\s*(?:\d+/\d+ )?\s*Test +#\d+: (.+) \.+ *(?:\*\*\*)?([A-Z].*?)(?: +[\d.]+ sec)?$")
_COMPILER_ERROR = re.compile(r"(.+?):\d+(?::\d+)?: (?:fatal )?error: .*")
_OTHER_ERROR = re.compile(r"CMake Error|undefined reference to|Undefined symbols")
_BUILD_FAILED = re.compile(r"g?make(\[\d+\])?: \*\*\* |ninja: (build stopped|error)|-- Configuring incomplete")
_TELLING = re.compile(r"(?i)fail(?!ures? *[:=]? *0)|error|assert|expected")
_MAIN = re.compile(r"\bmain\s*\(|_MAIN\b")


class CTest(Runner):
    name = "ctest"
    language = "c"
    says_no_tests = re.compile(r"No tests were found!!!")

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._results: list[tuple[Path, Case]] = []  # Each with the folder in which ctest ran.
        self._folder: Path | None = None
        self._builds = bool(re.search(r"\bcmake\b", run.typed))
        self._in_test_output = False
        self._first_error: Case | None = None
        self._build_failure: Case | None = None
        self._text = cache(run.text)

    def install(self) -> None:
        if self.run.only and self.can_narrow():
            self.run.command = _INVOCATION.sub(self._narrowed, self.run.command)

    def can_narrow(self) -> bool:
        invocations = _INVOCATION.findall(self.run.typed)
        return bool(invocations) and not any(_CHOOSES_TESTS.search(options) for _, options in invocations)

    def _narrowed(self, invocation: re.Match[str]) -> str:
        folder = _TEST_FOLDER.search(invocation[2])
        request = str(self.run.scratch / "request.json")
        chooser = [sys.executable, "-I", "-m", cmake_build.__name__, request, folder[1] if folder else "."]
        return f'{invocation[0]} -R "$({shlex.join(chooser)} || echo .)"'

    def watch(self, line: str) -> None:
        started = _STARTED.match(line)
        result = _RESULT.match(line)
        if started and not self._in_test_output:
            self._folder = Path(started[1])
        elif result and self._folder:
            case = _case(result[1], result[2])
            self._results.append((self._folder, case))
            self._in_test_output = case.outcome == "failed"
        elif re.match(r"\d+% tests passed|\s+Start +\d+: ", line):
            self._in_test_output = False
        elif self._in_test_output:
            self._explain_failure(line)
        elif self._builds and not self._folder:
            self._watch_build(line)

    def _explain_failure(self, line: str) -> None:
        folder, case = self._results[-1]
        if _TELLING.search(line) and " - " not in case.reason:
            self._results[-1] = folder, case._replace(reason=f"{case.reason} - {line.strip()}")

    def _watch_build(self, line: str) -> None:
        error = _COMPILER_ERROR.match(line)
        if not self._first_error and (error or _OTHER_ERROR.search(line)):
            files = self._tracked([error[1]] if error else [])
            self._first_error = Case(files[0] if files else "CMakeLists.txt", "failed", line)
        if not self._build_failure and _BUILD_FAILED.match(line) and not line.endswith("(ignored)"):
            self._build_failure = self._first_error or Case("CMakeLists.txt", "failed", line)

    def found_no_tests(self, code: int, output_end: str) -> bool:
        return not self._build_failure and super().found_no_tests(code, output_end)

    def report(self) -> list[Case] | None:
        ours = self._folder and self._folder.is_relative_to(self.run.checkout)
        # A test is not always named after the file that was asked for, so there the exit code must speak for it.
        if self._build_failure and (self._results or not self.run.only):
            return [*self._cases(), self._build_failure]
        return list(self._cases()) if self._results or ours else None

    def _cases(self) -> Iterator[Case]:
        build_in = cache(cmake_build.Build)
        latest: dict[tuple[Path, str], Case] = {}
        for folder, case in self._results:
            earlier = latest.get((folder, case.name))
            passed_when_repeated = earlier and earlier.outcome == "failed" and case.outcome == "passed"
            latest[folder, case.name] = Case(case.name, "flaky") if passed_when_repeated else case
        for (folder, name), case in latest.items():
            yield case._replace(name=f"{self._file_of(build_in(folder), name)}::{name}")

    def _file_of(self, build: cmake_build.Build, test: str) -> str:
        sources = [path for path in self._tracked(build.sources(test)) if is_source(path)]
        arguments = self._tracked(build.command(test))
        files = list(filter(is_test_code, sources)) or list(filter(is_test_code, arguments)) or sources or arguments
        if len(files) < 2:
            return files[0] if files else "CMakeLists.txt"
        return max(files, key=lambda file: self._likeness(file, test))

    def _likeness(self, file: str, test: str) -> tuple[bool, ...]:
        """Signs that this file of a program holds the test, the surest first."""
        text = self._text(file)
        # GoogleTest calls TEST(Suite, Case) `Suite.Case`, or `Prefix/Suite.Case/0` if it has parameters.
        parts = re.search(r"(\w+)(?:/\d+)?\.(?:DISABLED_)?(\w+)", test)
        declares = parts and re.search(rf"\(\s*{parts[1]}\s*,\s*(DISABLED_)?{parts[2]}\s*\)", text)
        is_named_alike = PurePosixPath(file).stem == test
        return bool(declares), is_named_alike, f'("{test}"' in text, bool(_MAIN.search(text)), is_test_file(file)

    def _tracked(self, paths: list[str]) -> list[str]:
        relative = [path.removeprefix(f"{self.run.checkout}/") for path in paths]
        return [path for path in relative if path in self.run.tracked]


def _case(name: str, status: str) -> Case:
    if status == "Passed":
        return Case(name, "passed")
    if status == "Skipped":
        return Case(name, "skipped", "the test said to skip it")
    if status == "Not Run (Disabled)":
        return Case(name, "skipped", "disabled")
    return Case(name, "failed", " ".join(status.split()))
