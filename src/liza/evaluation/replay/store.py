"""What an evaluation keeps under `.liza/eval/`, so that the same command goes on where it stopped."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from liza.checkouts import location
from liza.evaluation import hiding
from liza.evaluation.history import Selection
from liza.evaluation.replay.attempt import Attempt, Side
from liza.git.repo import Repo
from liza.model.config import Config, Route
from liza.model.tally import Tally, tally
from liza.util import files
from liza.util.record import load_cached
from liza.util.refusal import Refusal


class Store:
    """Results belong to one CLI, model and set of settings. Only the budget may change between two runs."""

    def __init__(self, repo: Repo, route: Route, config: Config) -> None:
        self._repo = repo
        self._top = repo.paths.state / "eval"
        defaults = Config()
        # Only what differs from the defaults, or a release with a new setting would lose all paid results.
        settings = {
            key: value
            for key, value in msgspec.structs.asdict(replace(config, max_cost_usd=None)).items()
            if value != getattr(defaults, key)
        }
        self.folder = self._top / _digest(route, settings)
        how_tests_run = (config.post_worktree_cmd, config.test_cmd, config.junit_xml, config.services)
        self._cases = self._top / f"cases-{_digest(how_tests_run)}.json"
        self._unfinished = self.folder / "unfinished"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Refuses if another evaluation is running in this repository."""
        self._repo.exclude("/.liza/")
        with files.locked(self._top / "lock", wait=False) as free:
            if not free:
                raise Refusal(
                    "Another `liza eval` is running in this repository.",
                    remedy="wait for it, or end it with Ctrl-C.",
                    code="illegal_transition",
                )
            yield

    def selection(self) -> Selection | None:
        return load_cached(self._cases, Selection)

    def save_selection(self, selection: Selection) -> None:
        files.replace_bytes(self._cases, msgspec.json.encode(selection))

    def tip(self) -> str:
        """An evaluation that was stopped keeps its cases, even if HEAD has moved on."""
        if not self._unfinished.exists():
            return self._repo.head()
        return self._repo.resolve(self._unfinished.read_text()) or self._repo.head()

    def begin(self, tip: str) -> None:
        files.replace(self._unfinished, tip)

    def finish(self) -> None:
        self._unfinished.unlink(missing_ok=True)

    def attempt(self, commit: str, side: Side) -> Attempt:
        blank = Attempt(commit, side)
        return load_cached(self.records_of(blank) / "attempt.json", Attempt) or blank

    def save(self, attempt: Attempt) -> None:
        files.replace_bytes(self.records_of(attempt) / "attempt.json", msgspec.json.encode(attempt))

    def attempts(self) -> list[Attempt]:
        """Also those of cases that are not chosen now."""
        found = (load_cached(path, Attempt) for path in sorted(self.folder.glob("*/attempt.json")))
        return list(filter(None, found))

    def total(self) -> Tally:
        """All that was paid for, also where it led to no score."""
        return tally(entry for attempt in self.attempts() for entry in (*attempt.entries, *attempt.discarded))

    def records_of(self, attempt: Attempt) -> Path:
        return self.folder / f"{attempt.commit:.12}-{attempt.side}"

    def work_folder(self, attempt: Attempt) -> Path:
        """The folder of an attempt's repository and cache. Agents see this path, so it does not name the commit."""
        return hiding.attempts_folder() / _digest(str(self.records_of(attempt)))

    def project_of(self, attempt: Attempt) -> Path:
        return self.work_folder(attempt) / "repository" / self._repo.root.name

    def remove_work_folder(self, attempt: Attempt) -> None:
        files.remove(location.named_after(self.project_of(attempt)))
        files.remove(self.work_folder(attempt))

    def clear(self) -> None:
        for attempt in self.attempts():
            self.remove_work_folder(attempt)
        files.remove(self.folder)


def _digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:12]
