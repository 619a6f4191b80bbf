"""Taking in what a person changed in `state.yaml`: the difference from the revision that their editor loaded."""

import re
import time
from collections.abc import Collection
from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import asdict, replace

from liza.board import events, records
from liza.board.board import Board
from liza.model import config as configuration
from liza.model import graph
from liza.model.config import Config, Mode
from liza.model.goal import Need
from liza.model.pipeline import Pipeline
from liza.model.task import FOR_DOER, TERMINAL, Stage, Text
from liza.model.turn import HUMAN
from liza.operations.goal import settings
from liza.operations.task import tasks
from liza.operations.workspace import Workspace
from liza.util import documents
from liza.util.conversion import same_word, to_type
from liza.util.documents import InvalidValue, Place
from liza.util.record import Record
from liza.util.refusal import Refusal, suggestion
from liza.views import revisions, shapes, state_files
from liza.views.revisions import Rendered, Snapshot

_FIRST_TASK = re.compile(r"(?m)^tasks:\s*\n( *- +)")
_RECORDS = "history|checks|findings|output|objections"


class _Wording(Record, frozen=True):
    id: str
    status: str
    description: Text
    done_when: Text
    scope: str = ""
    priority: Annotated[int, Meta(ge=0, le=1_000_000)] = 1
    depends_on: tuple[str, ...] = ()


def apply(workspace: Workspace, data: bytes, rendered: Rendered) -> str | None:
    """Apply all of an edit or none. Returns what to tell its author, if anything."""
    board, pipeline = workspace.board, workspace.pipeline
    source = workspace.paths.state_file("state.yaml")
    liza = workspace.paths.liza
    try:
        content = _without_records(documents.text(data, source))
        tree = documents.load(content.encode(), source, max_yaml=documents.MAX_BYTES)
        is_sandboxed = _is_sandboxed(board.config)
        try:
            with board.transaction():
                held = _apply(board, pipeline, tree, rendered, is_sandboxed=is_sandboxed)
        except InvalidValue as invalid:
            raise documents.error_with_line(tree, invalid, source) from None
    except Refusal as refusal:
        aside = board.path.parent / f"state.yaml.rejected-{time.strftime('%Y%m%d-%H%M%S')}-{revisions.digest(data):.4}"
        aside.write_bytes(data)
        message = (
            f"Your edit changed nothing, and is kept as {workspace.paths.state_file(aside.name)}. {refusal.message}"
        )
        board.alert(aside.name, "INVALID STATE", message, urgent=True)
        remedy = f"make the edit again in {source}, use `{liza} config set KEY VALUE`, or `{liza} run` without it."
        records.REFUSED_EDIT.put(board, Need("edit", message, remedy))
        return f"{message}\n  next: {remedy}"
    cut_texts = documents.cut_texts(content.encode(), source)
    for warning in cut_texts:  # During a run no command is there to print it.
        board.alert(f"cut:{warning}", "TEXT CUT", warning)
    return "\n".join(filter(None, [*cut_texts, held])) or None


def _without_records(content: str) -> str:
    """They are most of the file, and none can be edited. Blanking them keeps the line numbers and spares the parser."""
    first = _FIRST_TASK.search(content)
    if not first:
        return content
    indent = " " * len(first[1])
    records = re.compile(rf"(?m)^{indent}(?:{_RECORDS}):\r?\n(?:(?:{indent}[ -].*| *#.*| *\r?)(?:\n|\Z))+")
    return records.sub(lambda found: "\n" * found[0].count("\n"), content)


def _apply(board: Board, pipeline: Pipeline, tree: Any, rendered: Rendered, *, is_sandboxed: bool) -> str | None:
    _require_known(tree, [*state_files.head(board, 0), "tasks"], ())
    revision = str(_part(tree, "revision")).strip()
    base = revisions.snapshot(board, revision)
    if base is None:
        raise InvalidValue(("revision",), "this is missing or too old, so the edit cannot be told from what was there.")
    listed = _part(tree, "tasks") or []
    if not isinstance(listed, list):
        raise InvalidValue(("tasks",), "this must be a list.")
    fields = [key for task in board.tasks(limit=1) for key in shapes.task(board, pipeline, task)]
    for index, entry in enumerate(listed):
        _require_known(entry, fields, ("tasks", index))
        _edit_task(board, base, entry, ("tasks", index))
    edited = _fit(_part(tree, "config"), Config, ("config",))
    given = [key for key in configuration.KEYS if any(same_word(key, typed) for typed in _part(tree, "config"))]
    changes = {key: getattr(edited, key) for key in given if getattr(edited, key) != getattr(base.config, key)}
    for key in changes:
        try:
            settings.require_valid(key, replace(board.config, **changes), pipeline)
        except Refusal as refusal:
            remedy = refusal.remedy_for(board.paths.liza)
            raise InvalidValue(("config", key), f"{refusal.message} Instead, {remedy}") from None
    may_be_an_agents = not is_sandboxed and _agents_ran(board, rendered)
    held = {key: changes.pop(key) for key in configuration.GUARDS if key in changes and may_be_an_agents}
    settings.change(board, HUMAN, **changes)
    return settings.hold(board, held) if held else None


def _require_known(tree: Any, keys: Collection[str], place: Place) -> None:
    """Or a misspelt key would read as one that was deleted."""
    if not keys or not isinstance(tree, dict):
        return
    for key in tree:
        if key not in keys and not any(same_word(key, known) for known in keys):
            raise InvalidValue((*place, str(key)), f"there is no such key.{suggestion(str(key), keys)}")


def _part(tree: Any, name: str) -> Any:
    return next((tree[key] for key in tree if same_word(key, name)), None) if isinstance(tree, dict) else None


def _fit(value: Any, shape: type[Any], place: Place) -> Any:
    try:
        return to_type(value, shape)
    except InvalidValue as invalid:
        raise InvalidValue((*place, *invalid.place), invalid.problem) from None


def _is_sandboxed(config: Config) -> bool:
    """It may run the sandbox's self-test: ask before a transaction."""
    from liza.execution import sandbox

    return config.sandbox != "off" and sandbox.available()


def _agents_ran(board: Board, rendered: Rendered) -> bool:
    return rendered.busy or board.next_turn_number() != rendered.next_turn


def _edit_task(board: Board, base: Snapshot, entry: Any, place: Place) -> None:
    fields = {key: _part(entry, key) for key in _Wording.__struct_fields__}
    edited: _Wording = _fit(fields, _Wording, place)
    liza = board.paths.liza
    if edited.id not in base.tasks:
        raise InvalidValue((*place, "id"), f"tasks cannot be added or renamed here; use `{liza} add-task`.")
    marks = zip(
        revisions.EDITABLE,
        base.tasks[edited.id],
        revisions.field_hashes(shapes.to_builtins(asdict(edited))),
        strict=True,
    )
    changes = {key: getattr(edited, key) for key, was, now in marks if was != now}
    if not changes:
        return
    place = (*place, next(iter(changes)))
    task = board.task(edited.id)
    if "status" in changes:
        raise InvalidValue(place, "a status changes only through commands; `liza --help` lists them.")
    if board.config.mode is Mode.RUNNING:
        raise InvalidValue(place, f"tasks can be edited only after `{liza} pause` or `{liza} stop`.")
    if task.stage in TERMINAL:
        raise InvalidValue(place, f"{task.id} is finished.")
    if "depends_on" in changes and task.stage not in (*FOR_DOER, Stage.BLOCKED):
        raise InvalidValue(place, f"{task.id} is under way, so its dependencies are fixed.")
    try:
        if "depends_on" in changes:
            changes["depends_on"] = tuple(dict.fromkeys(edited.depends_on))
            task = replace(task, catch_up=task.has_worktree)
            for dependency in edited.depends_on:
                tasks.require_dependable(board, dependency)
        board.save(replace(task, **changes), events.Edited(**changes), HUMAN)
        graph.require_acyclic(board.edges())
    except Refusal as refusal:
        raise InvalidValue(place, refusal.message) from None
