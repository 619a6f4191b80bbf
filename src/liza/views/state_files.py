"""The files under `.liza/` that show the board to people."""

import os
import re
import time
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from liza.board import events, records
from liza.board.board import Board
from liza.board.events import Event
from liza.model.pipeline import Pipeline
from liza.model.task import TERMINAL
from liza.util import files, yaml_text
from liza.util.text import printable
from liza.util.times import stamp
from liza.views import health_shapes, revisions, shapes, task_entries
from liza.views.revisions import Rendered, Snapshot

SHOWN_TASKS = 200


ApplyEdit = Callable[[bytes, Rendered], None]
_HEADER = "# A view of the board. You may edit `config`, and while paused a task's wording, priority and depends_on.\n"


def refresh(board: Board, pipeline: Pipeline, apply_edit: ApplyEdit) -> None:
    folder = board.path.parent
    with files.locked(folder / "views.lock"):
        while True:
            rendered = _read_edit(board, apply_edit)
            with board.transaction(write=False):
                agents = shapes.agents(board)
                shows = revisions.digest(repr([board.last_event(), agents]).encode())
                if shows == rendered.shows:
                    return
                tasks = task_entries.current(board, pipeline, SHOWN_TASKS)
                next_turn = board.next_turn_number()
                top = head(board, len(tasks))
                config = board.config
            listed = "".join(entry.text for entry in tasks.values())
            text = f"{_HEADER}{yaml_text.dump(top)}tasks:{'' if listed else ' []'}\n{listed}"
            marks = {name: task.marks for name, task in tasks.items()}
            revisions.save_snapshot(board, top["revision"], Snapshot(config, marks))
            if _edit(board, rendered) is None:  # Otherwise it was saved while we rendered.
                break
        files.replace(folder / "state.yaml", text)
        _extend_log(board, folder / "log.yaml")
        _extend_alerts(board, folder / "alerts.log")
        _archive_sprints(board, pipeline, folder / "archive")
        busy = any("turn" in agent for agent in agents.values())
        revisions.save_last(board, Rendered(revisions.digest(text.encode()), shows, next_turn, busy))


def read_edit(board: Board, apply_edit: ApplyEdit) -> None:
    if _edit(board, revisions.last(board)) is not None:
        with files.locked(board.path.parent / "views.lock"):
            _read_edit(board, apply_edit)


def _edit(board: Board, rendered: Rendered) -> bytes | None:
    try:
        data = (board.path.parent / "state.yaml").read_bytes()
    except FileNotFoundError:
        return None
    return None if revisions.digest(data) == rendered.digest else data


def _read_edit(board: Board, apply_edit: ApplyEdit) -> Rendered:
    rendered = revisions.last(board)
    data = _finished_edit(board, rendered)
    if data is not None:
        apply_edit(data, rendered)
        rendered = replace(rendered, digest=revisions.digest(data), shows="")
        revisions.save_last(board, rendered)
    if not (board.path.parent / "state.yaml").exists():
        return replace(rendered, shows="")
    return rendered


def _finished_edit(board: Board, rendered: Rendered) -> bytes | None:
    """An editor may be in the middle of saving, so the file must read the same twice."""
    seen = None
    while True:
        data = _edit(board, rendered)
        if data == seen:
            return data
        seen = data
        time.sleep(0.03)


def head(board: Board, shown: int) -> shapes.Shape:
    sprint = shapes.sprint(board)
    return {
        "version": 1,
        "revision": board.last_event(),
        "goal": shapes.goal(board),
        "config": shapes.to_builtins(board.config),
        "sprint": sprint,
        "agents": shapes.agents(board),
        **health_shapes.sections(board, limit=SHOWN_TASKS),
        "tasks_omitted": sprint["metrics"]["tasks_total"] - shown,
    }


def alert_line(event: Event) -> str:
    alert = event.read(events.Alert)
    return alert_text(event.time, alert.category, alert.message, alert.urgent)


def alert_text(moment: float, category: str, message: str, urgent: bool) -> str:
    return f"[{stamp(moment)}] {'🚨' if urgent else '⚠️'} {category}: {' '.join(printable(message).split())}"


def _extend_log(board: Board, path: Path) -> None:
    # The file itself says how far it has got, so a crash can neither skip an entry nor repeat one.
    with path.open("a+b") as log:
        size = log.seek(0, os.SEEK_END)
        start = log.seek(max(0, size - 65536))
        last_written = 0
        whole_entries_end = 0
        for entry in re.finditer(rb"^  seq: (\d+)\n", log.read(), re.MULTILINE):
            last_written = int(entry[1])
            whole_entries_end = start + entry.end()
        log.truncate(whole_entries_end)
        entries = [shapes.log_entry(event) for event in board.events(after=last_written)]
        if entries:
            log.write(yaml_text.dump(entries).encode())


def _extend_alerts(board: Board, path: Path) -> None:
    with path.open("a+b") as log:
        log.seek(0)
        written = log.read().count(b"\n")
        log.write("".join(f"{alert_line(event)}\n" for event in board.events(events.Alert)[written:]).encode())


def _archive_sprints(board: Board, pipeline: Pipeline, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for sprint in records.PAST_SPRINTS.all(board).values():
        path = folder / f"{sprint.id}.yaml"
        if not path.exists():
            tasks = [task for task in board.tasks(TERMINAL) if task.sprint == sprint.number]
            content = {
                "sprint": {
                    "id": sprint.id,
                    "started": stamp(sprint.started),
                    "ended": shapes.optional_timestamp(sprint.ended),
                },
                "tasks": [shapes.without_blanks(shapes.task(board, pipeline, task)) for task in tasks],
            }
            files.replace(path, yaml_text.dump(content))
