from itertools import zip_longest
from typing import Any

import click
from msgspec.structs import replace

from liza.commands import formats
from liza.commands.call import Call, Reply
from liza.commands.queries import Queries
from liza.commands.verb import Section, split_commas, verb
from liza.model.task import LIVE
from liza.reports import requirements
from liza.util.refusal import unknown
from liza.util.text import one_line
from liza.views.shapes import Shape

_SUMMARY = ("id", "status", "role_pair", "priority", "assigned_to", "depends_on", "blocked_reason", "description")
_OUTPUT_SUMMARY = ("id", "status", "role_pair", "output")
# Each heading with its field.
_TASK_COLUMNS = {
    "ID": "id",
    "STATUS": "status",
    "ATTEMPT": "iteration",
    "PRIORITY": "priority",
    "ASSIGNED_TO": "assigned_to",
    "REVIEWING_BY": "reviewing_by",
    "DEPS": "depends_on",
    "AGE": "age",
    "TIME_IN_STATUS": "time_in_status",
    "DESCRIPTION": "description",
}
_AGENT_COLUMNS = {
    "ID": "id",
    "ROLE": "role",
    "PROVIDER": "provider",
    "STATUS": "status",
    "HEALTH": "health",
    "PID": "pid",
    "CURRENT_TASK": "current_task",
    "TIME_ON_TASK": "time_on_task",
    "HEARTBEAT": "time_since_heartbeat",
}


@verb("get", Section.WATCH, operation=None)
@click.argument("query")
@click.argument("name", required=False)
@click.option(
    "--format",
    "form",
    type=click.Choice(["json", "yaml", "table", "value"], case_sensitive=False),
    help="How to print the answer.",
)
@click.option("--active/--all", help="Leave out finished tasks, or not.  [default: --all]")
@click.option("--field", multiple=True, metavar="A,B", help="Only these fields.")
@click.option("--summary", is_flag=True, help="Only a task's main fields.")
@click.option("--output-summary", is_flag=True, help="Only what a task plans.")
@click.option("--zombies", is_flag=True, help="Only agents whose process is dead.")
def command(call: Call, query: str, name: str | None, form: str | None, field: tuple[str, ...], **flags: bool) -> Reply:
    """Read the board: tasks, tasks ID, requirements, agents, metrics, or a path such as config.mode.

    Also: goal, sprint, config, anomalies, discovered, circuit_breaker, human_notes, ID.FIELD, sprint.elapsed,
    sprint.progress_percent, tasks.completion_rate and agents.active_count.
    """
    queries = Queries(call)
    if name:
        query = f"{query}.{name}"
    fields = split_commas(field) or _preset_fields(flags)
    columns = {"tasks": _TASK_COLUMNS, "agents": _AGENT_COLUMNS}.get(query)
    as_table = not call.json and (form == "table" or (form is None and columns is not None))
    if query == "requirements" and form in (None, "table") and not (fields or call.json):
        return _requirements_table(call)
    board = call.workspace.board
    with board.transaction(write=False):
        value: Any
        if query == "tasks":
            tasks = board.tasks(LIVE if flags["active"] else ())
            if as_table or fields:
                value = [queries.task(task, history="history" in fields) | queries.ages(task) for task in tasks]
            else:  # With no ages, an unchanged board gives the same answer, which scripts compare.
                value = [queries.task(task, history=True) for task in tasks]
        elif query == "agents":
            value = list(queries.agents().values())
            if flags["zombies"]:
                value = [agent for agent in value if agent["health"] != "OK"]
        else:
            value = queries.answer(query)
    if fields:
        value = [_only(item, fields) for item in value] if isinstance(value, list) else _only(value, fields)
    if call.json:
        return Reply(value)
    if as_table:
        return Reply(value, _table(value, None if fields else columns))
    if form == "value" and fields:
        return Reply(value, _tab_separated(value))
    if form == "json":
        return Reply(value, formats.as_json(value))
    if form == "yaml":
        return Reply(value, formats.as_yaml(value))
    return Reply(value, formats.as_value(value))


def _preset_fields(flags: dict[str, bool]) -> tuple[str, ...]:
    if flags["summary"]:
        return _SUMMARY
    if flags["output_summary"]:
        return _OUTPUT_SUMMARY
    return ()


def _tab_separated(value: Shape | list[Shape]) -> str:
    rows = value if isinstance(value, list) else [value]
    lines = ["\t".join(_cell(cell, 20_000) for cell in row.values()) for row in rows]
    return "\n".join(lines)


def _requirements_table(call: Call) -> Reply:
    rows = requirements.table(call.workspace.board)
    if not rows:
        return Reply(rows, requirements.NONE_FOUND)
    headings = [heading.upper() for heading in requirements.HEADINGS]
    lines: list[tuple[str, ...]] = []
    for row in rows:
        text, _, _, result = requirements.cells(replace(row, text=one_line(row.text, 36)))
        # One task and one test to a line, or their long ids would make the table too wide to read.
        lines += zip_longest([text], row.tasks or ["-"], row.tests or ["-"], [result], fillvalue=" ")
    table = formats.table(headings, lines)
    return Reply(rows, f"{table}\n\n{requirements.summary(rows)}")


def _only(item: object, fields: tuple[str, ...]) -> Shape:
    known = item if isinstance(item, dict) else {}
    missing = [name for name in fields if name not in known]
    if missing:
        raise unknown("field", missing[0], known, remedy="" if known else "leave out --field.")
    return {name: known[name] for name in fields}


def _table(value: Any, columns: dict[str, str] | None) -> str:
    if isinstance(value, dict):
        return formats.table(["FIELD", "VALUE"], [[key, _cell(item, 100)] for key, item in value.items()])
    if not (isinstance(value, list) and all(isinstance(item, dict) for item in value)):
        return formats.as_value(value)
    columns = columns or {key.upper(): key for item in value for key in item}
    rows = [[item[key] if key == "id" else _cell(item.get(key), 60) for key in columns.values()] for item in value]
    return formats.table(list(columns), rows)


def _cell(value: object, width: int) -> str:
    if value is None:
        return ""
    if isinstance(value, list):
        value = ",".join(map(str, value))
    return one_line(str(value), width)
