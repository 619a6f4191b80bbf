"""What each test runner tells Liza. To add one, subclass `Runner` in a new file and list it in `registry.py`."""

import shutil
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from liza import assets
from liza.languages.base import NOTHING
from liza.languages.project import Project
from liza.util.files import text_or_nothing

Outcome = Literal["passed", "flaky", "skipped", "failed"]


class Case(NamedTuple):
    """The result of one test."""

    name: str  # `file::name`, with the file's path in the repository. A file alone stands for tests that did not load.
    outcome: Outcome
    reason: str = ""  # Why it was skipped, or the first line of its failure.
    subtest: str = ""  # Set where this is the result of one subtest, in a test that failed.


class ProofOptions(NamedTuple):
    """For a run of instrumented code, which linters would refuse."""

    timeout: float
    server: Path | None = None  # The folder of a `ForkServer`.
    stop_at_failure: bool = False  # Only a wish: a runner may go on.


@dataclass
class Run:
    """One run of a command. All runners share it, and each may add to `command` and `env` before it starts."""

    project: Path  # The user's own checkout.
    checkout: Path
    scratch: Path  # Outside the checkout, and writable by the command.
    tracked: Collection[str]
    typed: str  # The command as it was given.
    only: tuple[str, ...] | None  # The test files to run, if not all.
    junit_xml: str | None  # The setting.
    command: str
    env: dict[str, str]
    proof: ProofOptions | None = None

    @cached_property
    def files(self) -> Project:
        """The tracked ones, to search and to read."""
        return Project(self.tracked, self.text)

    def text(self, path: str) -> str:
        return text_or_nothing(self.checkout / path)

    def add_options(self, variable: str, options: str) -> None:
        self.env[variable] = f"{self.env.get(variable, '')} {options}".strip()

    def copy_probe(self, name: str) -> Path:
        """Put a file of `assets/probes` where the command can load it."""
        return Path(shutil.copyfile(assets.path("probes", name), self.scratch / name))


class Runner:
    """Made anew for each run. It does not know whether the command will start it, so it must be harmless if not."""

    name: str
    language: str = ""  # Empty if it serves any.
    shares_process = False  # One test file can then patch what the others see.
    can_fork = False  # Its probe can wait as a `ForkServer`.
    own_variables: tuple[str, ...] = ()  # What it sets for its tests, which a check must not inherit from ours.
    named_in = NOTHING  # A command that is sure to start it, and so owes a report.
    says_no_tests = NOTHING  # Its words for having found none.
    says_cut_short = NOTHING  # Its words for giving up at a failure.
    says_options_refused = NOTHING  # The command is then run again with nothing added.

    def __init__(self, run: Run) -> None:
        self.run = run

    def install(self) -> None:
        """Ask for a report, and for `run.only` to be obeyed."""

    def watch(self, line: str) -> None:
        """See one line of the output, without its colours."""

    def repair(self, output: str) -> bool:
        """After a failure that our own options caused: correct them, and return True to have it run again."""
        return False

    def report(self) -> list[Case] | None:
        """None if it did not run. Raises ValueError, LookupError or OSError if its report is damaged."""
        raise NotImplementedError

    def can_narrow(self) -> bool:
        """Whether `run.only` is obeyed under this command."""
        return True

    def found_no_tests(self, code: int, output_end: str) -> bool:
        return bool(self.says_no_tests.search(output_end))

    def was_cut_short(self, output: str) -> bool:
        return bool(self.says_cut_short.search(output))

    def files_that_exited_early(self, cases: list[Case]) -> set[str]:
        """Test files whose process ended with success before it reported a test."""
        return set()
