"""What is stored stays whole: through upgrades, kills and a full disk."""

import json
import random
import subprocess
import sys
from contextlib import closing

import apsw
import pytest

from liza.board import schema
from liza.board.board import Board
from liza.util.refusal import Refusal
from support import STORED

WRITER = """
import itertools, pathlib, sys
from liza.board.board import Board
board = Board(pathlib.Path(sys.argv[1]))
for number in itertools.count():
    board.put("note", f"{sys.argv[2]}-{number}", "x" * 500)
    print(f"{sys.argv[2]}-{number}", flush=True)
"""


@pytest.fixture
def board(tmp_path):
    return Board(tmp_path / "board.db", create=True)


def test_a_migration_keeps_what_is_stored_and_a_failed_one_changes_nothing(board):
    board.put("note", "kept", "whole")
    db = apsw.Connection(str(board.path))

    with pytest.raises(apsw.SQLError):
        schema.migrate(db, (*schema.MIGRATIONS, "DELETE FROM records; NONSENSE"))
    assert db.pragma("user_version") == len(schema.MIGRATIONS)
    schema.migrate(db, (*schema.MIGRATIONS, "ALTER TABLE records ADD COLUMN extra"))

    assert board.get("note", "kept", str) == "whole"
    with pytest.raises(Refusal, match="upgrade Liza"):
        Board(board.path)


@pytest.mark.slow
def test_every_acknowledged_write_survives_twenty_killed_writers(board):
    command = [sys.executable, "-c", WRITER, board.path]
    writers = [subprocess.Popen([*command, str(name)], stdout=subprocess.PIPE, text=True) for name in range(20)]
    acknowledged, dice = set(), random.Random(1)
    for writer in dice.sample(writers, len(writers)):
        acknowledged |= {writer.stdout.readline().strip() for _ in range(dice.randint(1, 5))}
        writer.kill()
        acknowledged |= set(writer.communicate()[0].split("\n")[:-1])

    assert acknowledged <= set(board.all("note", str))
    assert board.column("PRAGMA integrity_check") == ["ok"]


def test_a_full_disk_is_reported_and_loses_nothing(board):
    board.put("note", "kept", "whole")
    board.rows(f"PRAGMA max_page_count = {board.column('PRAGMA page_count')[0]}")

    with pytest.raises(Refusal, match="free disk space"):
        board.put("note", "large", "x" * 100_000)

    assert board.all("note", str) == {"kept": "whole"}


@pytest.mark.slow
@pytest.mark.parametrize("content", [b"", b"not a database" * 500])
def test_a_damaged_board_is_reported_and_never_replaced(project, content):
    project.init(tasks="a")
    for path in project.root.glob(".liza/board.db-*"):
        path.unlink()
    (project.root / ".liza/board.db").write_bytes(content)

    for command in (["status"], ["run"], ["init", "Another goal"]):
        assert "damaged" in project.refused(*command)["message"]
    assert (project.root / ".liza/board.db").read_bytes() == content


def holds(now, then):
    """Later releases may add keys, and change none."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    return len(now) == len(then) and all(map(holds, now, then)) if isinstance(then, list) else now == then


@pytest.mark.parametrize("dump", sorted(STORED.glob("board-*.sql")), ids=lambda path: path.stem)
def test_a_board_of_each_released_version_opens_whole(project, dump):
    (project.root / ".liza").mkdir()
    with closing(apsw.Connection(str(project.root / ".liza/board.db"))) as db:
        db.execute(dump.read_text())

    assert holds(project.json("get", "tasks"), json.loads(dump.with_suffix(".json").read_text()))
    assert project.json("status")["waiting"]["c"] == "b to merge"
