"""The SQLite connection: transactions, change notice, and small records by kind and key."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import apsw
import msgspec

from liza.board import schema
from liza.board.notifications import ChangeNotifier
from liza.util.refusal import Refusal

T = TypeVar("T")


class _Connection:
    """Shared by the threads of a process, one at a time."""

    def __init__(self, path: Path) -> None:
        self.lock = threading.RLock()
        self.db = apsw.Connection(str(path))
        self.db.set_busy_timeout(60_000)
        self.db.pragma("journal_mode", "wal")
        self.db.pragma("synchronous", "full")  # An acknowledged change survives a power cut.


class _Thread(threading.local):
    in_transaction_on: _Connection | None = None


class Store:
    """Writes and reads have a connection each, so that a slow write holds up no reader."""

    def __init__(self, path: Path, *, create: bool = False) -> None:
        self.path = path
        self.notifier = ChangeNotifier(path)
        self._thread = _Thread()
        if not create and not path.stat().st_size:
            raise self.damaged("the file is empty")
        with self._guarded():
            self._writer = _Connection(path)
            schema.migrate(self._writer.db)
            self._reader = _Connection(path)
        self._inode = path.stat().st_ino

    def file_exists(self) -> bool:
        """An open file outlives `rm -rf .liza`, and its process must not go on as if the goal did too."""
        try:
            return self.path.stat().st_ino == self._inode
        except FileNotFoundError:
            return False

    def require_file(self) -> None:
        if not self.file_exists():
            raise Refusal(
                "This goal's board has been removed or replaced.",
                remedy=lambda liza: (
                    f"after a move of the project or `git clean`, `{liza} run` in its folder carries on."
                ),
                code="not_found",
            )

    def close(self) -> None:
        for connection in (self._reader, self._writer):
            with connection.lock:
                connection.db.close()

    def is_being_written(self) -> bool:
        """By another thread of this process."""
        if not self._writer.lock.acquire(blocking=False):
            return True
        self._writer.lock.release()
        return False

    @contextmanager
    def transaction(self, *, write: bool = True, notify: bool = True) -> Iterator[None]:
        """All or nothing. A nested one joins the outer; without `write` it is a consistent read.

        Without `notify`, nobody is woken for it.
        """
        if self._thread.in_transaction_on:
            yield
            return
        connection = self._writer if write else self._reader
        db = connection.db
        with connection.lock, self._guarded():
            before = db.total_changes()
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            self._thread.in_transaction_on = connection
            try:
                yield
                if write:  # Or a task is charged for the loss of its project's folder, on a board that nobody reads.
                    self.require_file()
                db.execute("COMMIT")
            finally:
                self._thread.in_transaction_on = None
                if db.in_transaction:
                    db.execute("ROLLBACK")
            changed = db.total_changes() != before
        if changed and notify:
            self.notifier.notify()

    def rows(self, sql: str, *values: Any) -> list[Any]:
        outside_a_transaction = self._reader if sql.startswith("SELECT") else self._writer
        connection = self._thread.in_transaction_on or outside_a_transaction
        with connection.lock, self._guarded():
            return connection.db.execute(sql, values).fetchall()

    def column(self, sql: str, *values: Any) -> list[Any]:
        return [row[0] for row in self.rows(sql, *values)]

    def decoded(self, shape: type[T], sql: str, *values: Any) -> list[T]:
        return [msgspec.json.decode(data, type=shape) for data in self.column(sql, *values)]

    def version(self) -> int:
        """Grows with every commit, by this process or another."""
        with self._reader.lock, self._guarded():  # Each connection counts in its own way.
            return int(self._reader.db.pragma("data_version")) + self._reader.db.total_changes()

    def get(self, kind: str, key: str, shape: type[T]) -> T | None:
        found = self.decoded(shape, "SELECT data FROM records WHERE kind = ? AND key = ?", kind, key)
        return found[0] if found else None

    def all(self, kind: str, shape: type[T]) -> dict[str, T]:
        rows = self.rows("SELECT key, data FROM records WHERE kind = ? ORDER BY seq", kind)
        return {key: msgspec.json.decode(data, type=shape) for key, data in rows}

    def put(self, kind: str, key: str, value: object) -> None:
        with self.transaction():
            self.rows(
                "INSERT INTO records (kind, key, data) VALUES (?, ?, ?)"
                " ON CONFLICT (kind, key) DO UPDATE SET data = excluded.data WHERE data != excluded.data",
                *(kind, key, msgspec.json.encode(value)),
            )

    def delete(self, kind: str, key: str) -> None:
        with self.transaction():
            self.rows("DELETE FROM records WHERE kind = ? AND key = ?", kind, key)

    def damaged(self, cause: object) -> Refusal:
        return Refusal(
            f"The board {self.path} is damaged: {cause}.",
            remedy="restore it from a backup, or move .liza aside and start the goal again."
            " Merged work is on the integration branch, and unmerged work under refs/liza/.",
            code="state_schema",
        )

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (apsw.CorruptError, apsw.NotADBError) as error:
            raise self.damaged(error) from error
        except apsw.BusyError as error:
            raise Refusal(
                "Another process has held the board for a minute.",
                remedy="look for a suspended `liza` process and continue or end it.",
                code="lock_timeout",
            ) from error
        except (apsw.FullError, apsw.IOError, apsw.CantOpenError, apsw.ReadOnlyError) as error:
            raise Refusal(
                f"The board {self.path} cannot be written: {error}.",
                remedy="free disk space or correct the permissions, then repeat the command.",
                code="filesystem",
            ) from error
