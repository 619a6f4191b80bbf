"""Running commands on commits, and keeping the results so that a check which passed is not repeated."""

import hashlib
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import msgspec

from liza.checkouts.checkout import Checkout, Interrupted
from liza.checkouts.manager import CheckoutManager
from liza.gates import evidence_limit, failure_groups, retries, test_run
from liza.gates.overlap import Overlap
from liza.gates.results import Result, format_list
from liza.languages.runners.base import Outcome
from liza.model.config import Config
from liza.model.evidence import Check
from liza.util import files, storage
from liza.util.record import load_cached

_KILLED = (-9, 137)
_TRIES_IF_KILLED = 3
_FORMAT = 6  # Part of each key, so that a result which an earlier version stored with fewer facts is not reused.


class RunCache:
    def __init__(
        self,
        checkouts: CheckoutManager,
        config: Config,
        setup: Callable[[str], str | None],
        stop: threading.Event | None,
    ) -> None:
        """`setup` gives the command that prepares a commit."""
        self.checkouts, self.config, self.setup_of = checkouts, config, setup
        self.checks: list[Check] = []
        self._stop = stop or threading.Event()
        self._folder = checkouts.state / "evidence"
        self._overlap = Overlap(self._folder, self._stop)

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
        """A stored result if `reuse` accepts it, else a new one, in which the failures that `retry` picks ran again.

        Where there are no per-test results, `retry` may pick the command itself. It joins `checks` under its label,
        unless that is None.
        """
        narrowed = self._narrowed(commit, only)
        path = self._path(commit, command, narrowed)
        with self._only_once(path):
            result = load_cached(path, Result)
            cached = bool(result and not result.timed_out and reuse(result))
            if not cached:
                result, output = self._run_and_retry(commit, command, narrowed, retry)
                files.replace(path.with_suffix(".log"), output)
                files.replace(path, msgspec.json.encode(result).decode())
                evidence_limit.trim_now_and_then(self._folder)
            evidence_limit.mark_used(path)
        assert result
        if label is not None:
            log = str(path.with_suffix(".log").relative_to(self.checkouts.state))
            outcome = _outcome(result)
            summary = f"{label}: {outcome}" if label else outcome
            check = Check(command, result.code, result.duration, summary, result.tail, log, cached, outcome=outcome)
            self.checks.append(msgspec.structs.replace(check, purpose=label, failures=failure_groups.of(result)))
        return result

    def checkout(self, commit: str) -> AbstractContextManager[Checkout]:
        return self.checkouts.borrow("gate", commit, self.config, setup=self.setup_of(commit), stop=self._stop)

    @contextmanager
    def checkout_for_tests(self, commit: str) -> Iterator[Checkout]:
        """For runs that are not made through `run`. Like those, they wait while another must be alone."""
        with self.checkout(commit) as checkout, self._overlap.running(alone=False):
            yield checkout

    def file_for(self, commit: str, *key: object) -> Path:
        """Where to keep something that holds for this commit's tree and setup."""
        digest = hashlib.sha256(msgspec.json.encode([self.setup_of(commit), *key])).hexdigest()
        return self._folder / f"{self.checkouts.tree(commit)}-{digest[:12]}.json"

    def _narrowed(self, commit: str, only: Collection[str] | None) -> tuple[str, ...] | None:
        """A failure that names no file of the commit takes the whole suite to run again."""
        return tuple(sorted(only)) if only and set(only) <= self.checkouts.files(commit).keys() else None

    def _path(self, commit: str, command: str, only: tuple[str, ...] | None) -> Path:
        key = msgspec.json.encode([_FORMAT, command, self.setup_of(commit), self.config.junit_xml, only])
        return self._folder / f"{self.checkouts.tree(commit)}-{hashlib.sha256(key).hexdigest()[:12]}.json"

    @contextmanager
    def _only_once(self, path: Path) -> Iterator[None]:
        """Tasks that share a base wait for one run of it."""
        while True:
            with files.locked(path.with_suffix(".lock"), wait=False) as free:
                if free:
                    yield
                    return
            if self._stop.wait(0.05):
                raise Interrupted

    def _run_and_retry(
        self, commit: str, command: str, only: tuple[str, ...] | None, retry: Callable[[Result], Collection[str]]
    ) -> tuple[Result, str]:
        first, output, overlapped = self._execute(commit, command, only, alone=False)
        if overlapped and (first.unexplained or retry(first)):
            first, output = self._repeat_alone(commit, first)
        to_retry = () if first.timed_out else retry(first)
        if not to_retry:
            return first, output
        outputs = [output]

        def run_again(some_files: Collection[str] | None) -> Result:
            result, more, _ = self._execute(commit, command, self._narrowed(commit, some_files) or only, alone=True)
            outputs.append(more)
            return result

        retried = retries.retry_failures(first, to_retry, self.known_flaky(), run_again)
        self._record_flaky({command} if retried.passed_on_retry else retried.having("flaky"))
        return retried, f"\n\nRun again for {format_list(to_retry)}:\n".join(outputs)

    def _repeat_alone(self, commit: str, overlapped: Result) -> tuple[Result, str]:
        """The other run may have held a port, a database or the processors."""
        result, output, _ = self._execute(commit, overlapped.command, overlapped.only, alone=True)
        if overlapped.failed & result.passed or (overlapped.unexplained and not result.unexplained):
            self._overlap.forbid()
        return result, output

    def _execute(
        self, commit: str, command: str, only: tuple[str, ...] | None, *, alone: bool
    ) -> tuple[Result, str, bool]:
        """The result, the output, and whether another run overlapped it."""
        for _ in range(_TRIES_IF_KILLED):
            with self.checkout(commit) as checkout, self._overlap.running(alone=alone) as state:
                result, output = test_run.run(checkout, self.checkouts.files(commit), command, only)
            was_killed_from_outside = result.code in _KILLED and not result.timed_out
            if not was_killed_from_outside:
                break
        if not result.ok:  # On a full disk that says nothing of the commit, and must not be stored.
            storage.require_room(self.checkouts.folder, files.TMP)
        return result, output, state.overlapped

    def known_flaky(self) -> set[str]:
        """The tests that have both failed and passed on some tree, and such commands with no per-test results."""
        return _load_names(self._folder / "flaky")

    def _record_flaky(self, tests: set[str]) -> None:
        with files.locked(self._folder / "flaky.lock"):
            known = self.known_flaky()
            if not tests <= known:
                files.replace(self._folder / "flaky", "\0".join(known | tests))


def _load_names(path: Path) -> set[str]:
    return set(path.read_text(encoding="utf-8").split("\0")) if path.exists() else set()


def _outcome(result: Result) -> str:
    outcomes: tuple[Outcome, ...] = ("passed", "flaky", "skipped", "failed")
    counts = ", ".join(f"{len(tests)} {outcome}" for outcome in outcomes if (tests := result.having(outcome)))
    told = (counts or "no tests") if result.runners else "no per-test results, so judged by exit code and diff"
    scope = f" in {format_list(result.only)}" if result.only else ""
    return f"{told}{scope}."
