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


class Store:
    """One connection, shared by the threads of a process."""

    def __init__(self, path: Path, *, create: bool = False) -> None:
        self.path = path
        self.notifier = ChangeNotifier(path)
        self._lock = threading.RLock()
        if not create and not path.stat().st_size:
            raise self.damaged("the file is empty")
        with self._guarded():
            self._db = apsw.Connection(str(path))
            self._db.set_busy_timeout(60_000)
            self._db.pragma("journal_mode", "wal")
            self._db.pragma("synchronous", "full")  # An acknowledged change survives a power cut.
            schema.migrate(self._db)
        self._inode = path.stat().st_ino

    def file_exists(self) -> bool:
        """An open file outlives `rm -rf .liza`, and its process must not go on as if the goal did too."""
        try:
            return self.path.stat().st_ino == self._inode
        except FileNotFoundError:
            return False

    def require_file(self) -> None:
        if not self.file_exists():
            remedy = "`liza status` shows the goal that is here now, if any."
            raise Refusal("This goal's board has been removed or replaced.", remedy=remedy, code="not_found")

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def transaction(self, *, write: bool = True, news: bool = True) -> Iterator[None]:
        """All or nothing. A nested one joins the outer; without `write` it is a consistent read.

        Without `news`, nobody is woken for it.
        """
        with self._guarded():
            if self._db.in_transaction:
                yield
                return
            before = self._db.total_changes()
            self._db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            try:
                yield
                self._db.execute("COMMIT")
            finally:
                if self._db.in_transaction:
                    self._db.execute("ROLLBACK")
            changed = self._db.total_changes() != before
        if changed and news:
            self.notifier.notify()

    def rows(self, sql: str, *values: Any) -> list[Any]:
        with self._guarded():
            return self._db.execute(sql, values).fetchall()

    def column(self, sql: str, *values: Any) -> list[Any]:
        return [row[0] for row in self.rows(sql, *values)]

    def decoded(self, shape: type[T], sql: str, *values: Any) -> list[T]:
        return [msgspec.json.decode(data, type=shape) for data in self.column(sql, *values)]

    def version(self) -> int:
        """Grows with every commit, by this process or another."""
        return int(self.column("SELECT data_version + total_changes() FROM pragma_data_version")[0])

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
        with self._lock:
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
