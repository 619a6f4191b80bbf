"""Running commands on commits, and keeping the results so that a check which passed is not repeated."""

import hashlib
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from liza.checkouts.checkout import Checkout, Interrupted
from liza.checkouts.manager import CheckoutManager
from liza.gates import test_run
from liza.gates.results import Result, files_of, format_list
from liza.languages.runners.base import Outcome
from liza.model.config import Config
from liza.model.evidence import Check
from liza.util import files

_KILLED = (-9, 137)
_FORMAT = 2  # Part of each key, so that a result which an earlier version stored with fewer facts is not reused.


class RunCache:
    def __init__(
        self,
        checkouts: CheckoutManager,
        config: Config,
        setup: Callable[[str], str | None],
        stop: threading.Event | None,
    ) -> None:
        """`setup` gives the command that prepares a commit."""
        self.checkouts, self.config, self._setup = checkouts, config, setup
        self.checks: list[Check] = []
        self._stop = stop or threading.Event()

    def run(
        self,
        commit: str,
        command: str,
        *,
        only: Collection[str] | None = None,
        reuse: Callable[[Result], bool],
        retry: Callable[[Result], Collection[str]] = lambda result: (),
        label: str | None = "",
    ) -> Result:
        """A stored result if `reuse` accepts it, else a new one, in which the failures that `retry` picks ran twice.

        Where there are no per-test results, `retry` may pick the command itself. It joins `checks` under its label,
        unless that is None.
        """
        narrowed = self._narrowed(commit, only)
        path = self._path(commit, command, narrowed)
        with self._alone(path):
            result = _load(path)
            if not (cached := bool(result and not result.timed_out and reuse(result))):
                result, output = self._execute(commit, command, narrowed)
                if result.code in _KILLED and not result.timed_out:  # From outside, which says nothing of the code.
                    result, output = self._execute(commit, command, narrowed)
                if not result.timed_out and (doubted := retry(result)):
                    result, more = self._retry(commit, result, doubted)
                    output += f"\n\nRun again for {format_list(doubted)}:\n{more}"
                files.replace(path.with_suffix(".log"), output)
                files.replace(path, msgspec.json.encode(result).decode())
        assert result
        if label is not None:
            log, summary = str(path.with_suffix(".log").relative_to(self.checkouts.state)), _summary(result, label)
            self.checks.append(Check(command, result.code, result.duration, summary, result.tail, log, cached))
        return result

    def checkout(self, commit: str) -> AbstractContextManager[Checkout]:
        return self.checkouts.borrow("gate", commit, self.config, setup=self._setup(commit), stop=self._stop)

    def carry_over(self, base: str, commit: str, command: str) -> None:
        """Let the base's result stand for a commit that changes only planning documents."""
        known, path = self._path(base, command, None), self._path(commit, command, None)
        if known.exists() and not path.exists():
            for suffix in (".log", ".json"):
                files.replace(path.with_suffix(suffix), known.with_suffix(suffix).read_text(encoding="utf-8"))

    def unconfirmed_failures(self, base: str, tests: Collection[str]) -> set[str]:
        """The failures that no merge onto this base has confirmed yet. Bisection meets the same ones often."""
        path = self.checkouts.state / "evidence" / f"{base}.failing"
        return set(tests) - set(path.read_text(encoding="utf-8").split("\0") if path.exists() else ())

    def record_confirmed_failures(self, base: str, tests: Collection[str]) -> None:
        files.replace(self.checkouts.state / "evidence" / f"{base}.failing", "\0".join(tests))

    def _narrowed(self, commit: str, only: Collection[str] | None) -> tuple[str, ...] | None:
        """A failure that names no file of the commit takes the whole suite to run again."""
        return tuple(sorted(only)) if only and set(only) <= self.checkouts.files(commit).keys() else None

    def _path(self, commit: str, command: str, only: tuple[str, ...] | None) -> Path:
        key = msgspec.json.encode([_FORMAT, command, self._setup(commit), self.config.junit_xml, only])
        return (
            self.checkouts.state
            / "evidence"
            / f"{self.checkouts.tree(commit)}-{hashlib.sha256(key).hexdigest()[:12]}.json"
        )

    @contextmanager
    def _alone(self, path: Path) -> Iterator[None]:
        """Tasks that share a base wait for one run of it."""
        while True:
            with files.locked(path.with_suffix(".lock"), wait=False) as free:
                if free:
                    yield
                    return
            if self._stop.wait(0.05):
                raise Interrupted

    def _execute(self, commit: str, command: str, only: tuple[str, ...] | None) -> tuple[Result, str]:
        with self.checkout(commit) as checkout:
            return test_run.run(checkout, self.checkouts.files(commit), command, only)

    def _retry(self, commit: str, first: Result, doubted: Collection[str]) -> tuple[Result, str]:
        if not first.runners:
            second, output = self._execute(commit, first.command, first.only)
            return replace(second, duration=first.duration + second.duration, passed_on_retry=second.ok), output
        narrow = first.can_narrow and not first.cut_short
        only = self._narrowed(commit, files_of(doubted)) if narrow else None
        second, output = self._execute(commit, first.command, only or first.only)
        if second.only != first.only and second.passed & set(doubted):  # It may pass only when it runs alone.
            second, output = self._execute(commit, first.command, first.only)
        flaky: dict[str, Outcome] = dict.fromkeys(second.passed & set(doubted), "flaky")
        result = replace(first, tests=second.tests | first.tests | flaky, duration=first.duration + second.duration)
        if not result.failed:
            result = replace(
                result, code=second.code, ending=second.ending, timed_out=second.timed_out, cut_short=False
            )
        return result, output


def _load(path: Path) -> Result | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Result)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def _summary(result: Result, label: str) -> str:
    outcomes: tuple[Outcome, ...] = ("passed", "flaky", "skipped", "failed")
    counts = ", ".join(f"{len(tests)} {outcome}" for outcome in outcomes if (tests := result.having(outcome)))
    told = (counts or "no tests") if result.runners else "no per-test results, so judged by exit code and diff"
    scope = f" in {format_list(result.only)}" if result.only else ""
    return f"{label}{label and ': '}{told}{scope}."
