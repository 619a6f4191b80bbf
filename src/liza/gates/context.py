"""What every gate needs to know about the commit under judgment."""

import threading
from functools import cached_property

from liza.checkouts.manager import CheckoutManager
from liza.gates.change import Change
from liza.gates.findings import not_run
from liza.gates.results import Result
from liza.gates.run_cache import RunCache
from liza.gates.spec import CheckSpec
from liza.gates.suite import Suite
from liza.languages.detection import Commands, Part
from liza.languages.paths import is_prose, is_test_file
from liza.languages.registry import LANGUAGES
from liza.model.evidence import Finding


class Context:
    def __init__(self, checkouts: CheckoutManager, spec: CheckSpec, stop: threading.Event | None) -> None:
        self.checkouts = checkouts
        self.spec = spec
        self.stop = stop
        self.change = Change(checkouts.repo, spec.base, spec.commit)
        self.commands = checkouts.commands(spec.config, spec.base, spec.commit)
        self.base_commands = checkouts.commands(spec.config, spec.base)
        self.test_command = self.commands.test or spec.config.quick_test_cmd
        self.runs = RunCache(checkouts, spec.config, self._setup_of, stop)

    @cached_property
    def only_plans(self) -> bool:
        """Whether this is a planning task that only added documents, and that no merge has sent back."""
        only_adds_documents = all(is_prose(path) and self.change.is_new(path) for path in self.change.paths)
        return only_adds_documents and not self.spec.writes_code and not self.spec.thorough

    def _setup_of(self, commit: str) -> str | None:
        return self.base_commands.setup if commit == self.spec.base else self.commands.setup

    def suite(self, command: str) -> Suite:
        base_has_it = command in (self.base_commands.test, self.spec.config.quick_test_cmd)
        return Suite(self.runs, self.change, command, base_has_it=base_has_it)

    @cached_property
    def new_parts(self) -> list[Part]:
        """The languages and folders that get their first test command from this change, beside those of the base."""
        if self.spec.config.test_cmd or not self.base_commands.test:
            return []
        of_base = [part for part in self.base_commands.parts if part.test]
        of_commit = [part for part in self.next_commands.parts if part.test]
        return [part for part in of_commit if not any(_overlap(part, old) for old in of_base)]

    @cached_property
    def next_commands(self) -> Commands:
        """Those that will judge later changes, once this one is their base."""
        return self.checkouts.commands(self.spec.config, self.spec.commit)

    def replaces_test_command(self) -> bool:
        following = {part.test for part in self.next_commands.parts}
        is_dropped = any(part.test not in following for part in self.base_commands.parts if part.test)
        return is_dropped and bool(self.next_commands.test)

    def new_suite(self, commands: Part | Commands) -> tuple[RunCache, Suite]:
        """One that the base lacks, with its own setup."""
        setup = self.spec.config.post_worktree_cmd or commands.setup
        runs = RunCache(self.checkouts, self.spec.config, lambda commit: setup, self.stop)
        runs.checks = self.runs.checks
        return runs, Suite(runs, self.change, commands.test or "", base_has_it=False)

    def try_setup(self) -> None:
        """Raises `SetupFailed`. For a project without tests, where no run would show that."""
        if self.commands.setup:
            with self.runs.checkout(self.spec.commit):
                pass

    def tests_not_run(self, result: Result) -> list[Finding]:
        """What a run that passed says nothing about."""
        found = [
            not_run.skipped(result, self._install_hint),
            not_run.none_passed(result),
            not_run.languages([self._with_a_test_file(part) for part in self.untested]),
        ]
        return [finding for finding in found if finding]

    @cached_property
    def untested(self) -> list[Part]:
        return [part for part in self.commands.untested if not any(_overlap(part, new) for new in self.new_parts)]

    def _with_a_test_file(self, part: Part) -> str:
        paths = filter(part.covers, self.checkouts.files(self.spec.commit))
        example = min(filter(is_test_file, paths), default="no test files")
        return f"{part.name} ({example})"

    def _install_hint(self, skip_reason: str) -> str | None:
        project = self.checkouts.project(self.spec.commit)
        in_use = {part.language for part in self.commands.parts}
        hints = (lang.install_hint(skip_reason, project) for lang in LANGUAGES if not in_use or lang.name in in_use)
        return next(filter(None, hints), None)


def _overlap(one: Part, other: Part) -> bool:
    same_place = one.folder == other.folder or not one.folder or not other.folder
    return one.id == other.id or (one.language == other.language and same_place)
