"""What `cargo test` prints, line by line."""

import re
from dataclasses import dataclass, field

from liza.languages.runners.base import Case

_RUNNING = re.compile(r"\s+Running (?:unittests )?(.+\.rs) \((.+-[0-9a-f]{16})\)$")
_RUNNING_VERBOSE = re.compile(r"\s+Running `(?:\S+=\S* )*(\S+/deps/\w+-[0-9a-f]{16})[ `]")
_DOC_TESTS = re.compile(r"\s+Doc-tests (\S+)$")
_TEST = re.compile(r"test (.+?) \.\.\. (.*)")
_FAILURE_HEADING = re.compile(r"---- (.+) stdout ----$")
_PANIC = re.compile(r"thread '.*panicked at .*:$")
_PROGRAM_FAILED = re.compile(r"error: (doc)?test failed")
_CRASH = re.compile(r"has overflowed its stack|\((signal|exit status): .*\)$")
_ERROR = re.compile(r"error(\[E\d+\])?: ")
_ERROR_PLACE = re.compile(r"\s*--> (.+):\d+:\d+$")
_NOT_BUILT = re.compile(r"error: (could not compile|failed to run custom build command)")


@dataclass
class Program:
    """One test program, or the doc tests of one crate."""

    source: str
    executable: str = ""
    is_doc: bool = False
    cases: dict[str, Case] = field(default_factory=dict)
    uses_harness: bool = False  # Otherwise it has a `main` of its own, and only its exit code speaks.
    finished: bool = False
    failed: bool = False
    crash: str = ""

    @property
    def crashed(self) -> bool:
        return self.uses_harness and self.failed and not self.finished

    @property
    def failed_unexplained(self) -> bool:
        return self.failed and all(case.outcome != "failed" for case in self.cases.values())


class CargoOutput:
    def __init__(self) -> None:
        self.programs: list[Program] = []
        self.build_failures: dict[str, str] = {}  # The first error, by its file.
        self._error = ""  # The compiler's first since the last failure of a build, and where it is.
        self._error_file = ""
        self._in_failures = False  # What failed tests printed is being shown, and is no result.
        self._explaining = ""  # The test whose output that is.
        self._undecided: list[str] = []  # Tests whose result was parted from their name by other output.
        self._previous_line = ""

    def read(self, line: str) -> None:
        program = _program_started(line)
        if program and not self._in_failures:
            self.programs.append(program)
            self._undecided = []
            self._error = self._error_file = ""
        elif self.programs:
            self._read_test_line(self.programs[-1], line)
        if not self._in_failures:
            self._read_build_line(line)
        self._previous_line = line

    def _read_build_line(self, line: str) -> None:
        place = _ERROR_PLACE.match(line)
        if _NOT_BUILT.match(line):
            is_repeat = self.build_failures and not self._error
            if not is_repeat:
                self.build_failures.setdefault(self._error_file or "Cargo.toml", self._error or line)
            self._error = self._error_file = ""
        elif place and not self._error and _ERROR.match(self._previous_line):
            self._error, self._error_file = self._previous_line, place[1]

    def _read_test_line(self, program: Program, line: str) -> None:
        test = _TEST.search(line)
        if _PROGRAM_FAILED.match(line):
            program.failed = True
            self._in_failures = False
        elif line.startswith("test result: "):
            self._finish(program)
        elif line == "failures:":
            self._in_failures = True
            self._explaining = ""
        elif self._in_failures:
            self._read_failure_line(program, line)
        elif re.fullmatch(r"running \d+ tests?", line):
            program.uses_harness = True
            program.finished = False
        elif test:
            self._read_result(program, test[1], test[2])
        elif _CRASH.search(line) and not program.crash:
            program.crash = line.strip()

    def _read_result(self, program: Program, name: str, result: str) -> None:
        if result == "ok":
            program.cases[name] = Case(name, "passed")
        elif result.startswith("FAILED"):
            program.cases[name] = Case(name, "failed")
        elif re.match(r"ignored($|, )", result):
            program.cases[name] = Case(name, "skipped", result.removeprefix("ignored, "))
        else:
            program.cases[name] = Case(name, "failed", "it did not finish")
            self._undecided.append(name)

    def _read_failure_line(self, program: Program, line: str) -> None:
        heading = _FAILURE_HEADING.match(line)
        if heading:
            self._explaining = heading[1]
            return
        # The closing list of failures has one name to a line. It omits " - should panic".
        name = self._explaining or line.strip()
        case = program.cases.get(name) or program.cases.get(f"{name} - should panic")
        if not case or not line.strip():
            return
        if case.name in self._undecided:
            self._undecided.remove(case.name)
            case = program.cases[case.name] = Case(case.name, "failed")
        is_panic_message = _PANIC.match(self._previous_line)
        if self._explaining and (is_panic_message or not case.reason):
            program.cases[case.name] = case._replace(reason=line.strip())

    def _finish(self, program: Program) -> None:
        for name in self._undecided:
            program.cases[name] = Case(name, "passed")
        self._undecided = []
        self._in_failures = False
        program.finished = True


def _program_started(line: str) -> Program | None:
    running = _RUNNING.match(line)
    if running:
        return Program(running[1], running[2])
    running = _RUNNING_VERBOSE.match(line)
    if running:
        return Program("", running[1])
    docs = _DOC_TESTS.match(line)
    return Program(docs[1], is_doc=True) if docs else None
