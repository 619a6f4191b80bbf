"""`go test`, however it is started. Go runs each package's tests through `assets/probes/go-exec.sh`."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from liza.languages.runners.base import Case, Outcome, Run, Runner
from liza.util.files import text_or_nothing

_TEST_FUNCTION = re.compile(r"^func ((?:Test|Example|Fuzz)\w*)", re.MULTILINE)
_MODULE = re.compile(r'^module\s+"?([^\s"]+)', re.MULTILINE)
# Not anchored, since a test may have printed half a line.
_RESULT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \(\d")
_NOW_RUNNING = re.compile(r"=== (?:RUN|CONT|NAME) +(\S+)")
_MESSAGE = re.compile(r"\s+\S+\.go:\d+: ?(.*)")
_CRASH = re.compile(r"^(?:panic|fatal error): .*", re.MULTILINE)
_END = re.compile(r"^\x16?(PASS|FAIL)$", re.MULTILINE)
# Under -json these are inside a string, where a tab is written \t.
_NOT_BUILT = re.compile(r"FAIL(?:\t|\\t)(\S+) \[(?:build|setup) failed\]")
_BUILD_HEADING = re.compile(r'(?:^|"Output":")# ([^\s\\]+)')
_BUILD_ERROR = re.compile(r'(?:^|"Output":")([^\s"]+\.go:\d+:\d+: (?!warning|note).*?)(?:\\n"}|$)')
_OUTCOMES: dict[str, Outcome] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}


class GoTest(Runner):
    name = language = "go"
    # As when a Makefile hands $(GOFLAGS) to `go build`.
    says_options_refused = re.compile(r"flag provided but not defined: -exec|go-exec\.sh: permission denied")

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._not_built: set[str] = set()
        self._build_errors: dict[str, str] = {}  # The first of each package.
        self._building = ""

    def install(self) -> None:
        if not self._modules:
            return
        probe = self.run.copy_probe("go-exec.sh")
        probe.chmod(0o755)
        if "GOFLAGS" in self.run.env:
            (self.run.scratch / "go-flags").write_text(self.run.env["GOFLAGS"])
        # The path is new in each run, so Go never answers from its cache of results.
        self.run.add_options("GOFLAGS", f"-exec={probe}")
        if self.run.proof:
            self.run.add_options("GOFLAGS", "-vet=off")
        if self.run.proof and self.run.proof.stop_at_failure:
            (self.run.scratch / "go-failfast").touch()
        if self.run.only is not None:
            self._narrow(self.run.only)

    def _narrow(self, only: tuple[str, ...]) -> None:
        """Write a pattern for each package that is to run, in a copy of the folders."""
        copy = self.run.scratch / "go-only"
        copy.mkdir()
        for folder, files in self._test_files.items():
            wanted = [self._tests_in(file) for file in files if file in only]
            if not wanted:
                continue
            names = [name for tests in wanted for name in tests]
            has_helper = not all(wanted)  # Any test of the package may use it.
            package = (self.run.checkout / folder).resolve()
            place = copy / package.relative_to("/")
            place.mkdir(parents=True, exist_ok=True)
            (place / ".pattern").write_text("" if has_helper else f"^({'|'.join(names)})$")

    def watch(self, line: str) -> None:
        heading = _BUILD_HEADING.search(line)
        if heading:
            self._building = heading[1].removesuffix("_test")
        error = _BUILD_ERROR.search(line)
        if error:
            self._build_errors.setdefault(self._building, error[1])
        self._not_built.update(_NOT_BUILT.findall(line))

    def report(self) -> list[Case] | None:
        reports = self._reports()
        if not self._modules or not (reports or self._not_built):
            return None
        cases = [case for report in reports for case in self._package_cases(report)]
        return [*cases, *self._build_failures()]

    def was_cut_short(self, output: str) -> bool:
        """A panic ends all the tests of its package."""
        outputs = [text_or_nothing(report / "verbose") for report in self._reports()]
        return any(_CRASH.search(text) and not _END.search(text) for text in outputs)

    def _reports(self) -> list[Path]:
        return sorted(self.run.scratch.glob("go-report.*"))

    def _package_cases(self, report: Path) -> Iterator[Case]:
        package = Path(text_or_nothing(report / "package"))
        checkout = self.run.checkout.resolve()
        if not package.is_relative_to(checkout):
            return
        if not (report / "verbose").exists():
            return  # It was not among those asked for.
        folder = package.relative_to(checkout).as_posix()
        output = text_or_nothing(report / "verbose")
        cases = read_output(output)
        if (report / "plain").exists():
            output = text_or_nothing(report / "plain")
            cases = _corrected(cases, output)
        files = self._test_files.get(folder, [])
        file_of_test = {name: file for file in reversed(files) for name in self._tests_in(file)}
        for case in cases:
            file = file_of_test.get(case.name.partition("/")[0], folder)
            yield case._replace(name=f"{file}::{case.name}")
        succeeded = text_or_nothing(report / "code").strip() == "0"
        if not succeeded and all(case.outcome != "failed" for case in cases):
            for file in files or [folder]:
                yield Case(file, "failed", _last_words(output))

    def _build_failures(self) -> Iterator[Case]:
        # A package with no error of its own imports one that has.
        first_error = next(iter(self._build_errors.values()), "it did not build")
        for package in sorted(self._not_built | set(filter(self._has_no_tests, self._build_errors))):
            files = self._test_files.get(self._folder_of(package), [package])
            for file in files:
                yield Case(file, "failed", self._build_errors.get(package, first_error))

    def _has_no_tests(self, package: str) -> bool:
        """Older versions of Go print no FAIL for such a package of ours, only its errors."""
        folder = self._folder_of(package)
        is_ours = folder != package and "testdata" not in folder
        return is_ours and folder not in self._test_files

    def _folder_of(self, package: str) -> str:
        for module in sorted(self._modules, key=len, reverse=True):
            if f"{package}/".startswith(f"{module}/"):
                return posixpath.normpath(self._modules[module] + package.removeprefix(module))
        return package

    @cached_property
    def _modules(self) -> dict[str, str]:
        """The folder of each, by its name."""
        manifests = self.run.files.named("go.mod")
        return {name: _folder(path) for path in manifests for name in _MODULE.findall(self.run.text(path))}

    @cached_property
    def _test_files(self) -> dict[str, list[str]]:
        """By folder."""
        found: dict[str, list[str]] = {}
        for path in sorted(self.run.tracked):
            if path.endswith("_test.go"):
                found.setdefault(_folder(path), []).append(path)
        return found

    def _tests_in(self, file: str) -> list[str]:
        return [name for name in _TEST_FUNCTION.findall(self.run.text(file)) if name != "TestMain"]


def read_output(output: str) -> list[Case]:
    """The tests of one package, by the names that Go gives them."""
    results: list[tuple[str, Outcome]] = []
    started: list[str] = []
    messages: dict[str, list[str]] = {}
    current = ""
    for line in output.splitlines():
        running = _NOW_RUNNING.search(line)
        result = _RESULT.search(line)
        message = _MESSAGE.match(line)
        if running:
            current = running[1]
            started.append(current)
        elif result:
            current = result[2]
            results.append((current, _OUTCOMES[result[1]]))
        elif message:
            messages.setdefault(current, []).append(message[1])
        elif messages.get(current) == [""]:  # The message begins on the next line.
            messages[current] = [line.strip()]

    crash = "".join(_CRASH.findall(output)[:1])
    cases = [Case(name, outcome, _reason(outcome, messages.get(name, []), crash)) for name, outcome in results]
    unfinished = set(started) - {name for name, _ in results}
    if current in unfinished and not _END.search(output):  # Others may only have been waiting for their turn.
        cases.append(Case(current, "failed", crash or "it did not finish"))
    return cases


def _reason(outcome: Outcome, messages: list[str], crash: str) -> str:
    if outcome == "skipped" and messages:
        return messages[-1]
    if outcome == "failed":
        return messages[0] if messages else crash
    return ""


def _corrected(verbose: list[Case], plain_output: str) -> list[Case]:
    """The cases of the verbose run, with the failures of the run as typed."""
    failures = {case.name: case for case in read_output(plain_output) if case.outcome == "failed"}
    ran_to_end = bool(_END.search(plain_output))
    cases = list(failures.values())
    for case in verbose:
        if case.name in failures:
            continue
        failed_only_when_verbose = case.outcome == "failed" and ran_to_end
        cases.append(Case(case.name, "passed") if failed_only_when_verbose else case)
    return cases


def _last_words(output: str) -> str:
    crash = _CRASH.search(output)
    return crash[0] if crash else output.strip().rpartition("\n")[2]


def _folder(path: str) -> str:
    return posixpath.dirname(path) or "."
