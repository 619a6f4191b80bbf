"""The report: one HTML page that needs no other file and no network."""

import base64
import hashlib
import re

import jinja2
from markupsafe import Markup, escape

from liza import assets
from liza.model.task import DELIVERED, DROPPED, Stage, Task
from liza.reports import human_time, overview, requirements, usage_text
from liza.reports.html import diff, graph, timeline
from liza.reports.usage import LAYERS, GoalRecords
from liza.util import times
from liza.util.text import one_line, plural, printable


def templates() -> jinja2.Environment:
    found = jinja2.Environment(
        loader=jinja2.FileSystemLoader(assets.path("report")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    found.filters |= {"one_line": one_line, "plural": plural, "span": times.span, "local": times.local}
    found.filters |= {"tone": _tone, "short_id": _short_id, "with_code": _with_code}
    return found


def render(records: GoalRecords) -> str:
    script = assets.path("report", "page.js").read_text(encoding="utf-8")
    usage = records.usage()
    waits = list(human_time.waits(records.events, records.pipeline, records.now))
    workspace, goal = records.workspace, records.goal
    opening = overview.read(workspace, goal.base_commit, goal.tip)
    template = templates().get_template("page.html")
    page = template.render(
        records=records,
        landed=sum(_is_landed_work(records, task) for task in records.tasks.values()),
        overview=opening,
        approval_reasons=overview.approval_reasons,
        requirements=requirements,
        diffs=diff.read(workspace.repo, goal.base_commit, goal.tip, opening.files),
        usage=usage,
        headlines=usage_text.headlines(usage),
        measure=usage_text.MEASURES[usage.total.measure],
        layers=LAYERS,
        waits=waits,
        graph=graph.Graph(records.tasks),
        children=graph.children_by_parent(records.tasks.values()),
        timeline=_timeline(records, waits),
        script=script,
        # Escaping keeps text from becoming markup. Were it ever to fail, no other script could run.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return printable(page)


def _timeline(records: GoalRecords, waits: list[human_time.Wait]) -> timeline.Timeline | None:
    if not records.entries:
        return None
    return timeline.Timeline(records.entries, waits, list(records.pipeline.roles))


def _is_landed_work(records: GoalRecords, task: Task) -> bool:
    """A scan examines the result, and adds nothing to it."""
    return task.stage in DELIVERED and not records.pipeline.pair(task.role_pair).starts_when


def _with_code(line: str) -> Markup:
    """Escaped, with what stands between backticks as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(line))))


def _tone(task: Task) -> str:
    """The CSS class that gives it its colour."""
    if task.stage in DELIVERED:
        return "rework" if task.review_cycles_total or task.iteration > 1 else "done"
    if task.stage in DROPPED:
        return "abandoned"
    return {Stage.BLOCKED: "failed", Stage.INITIAL: "open"}.get(task.stage, "active")


def _short_id(task: Task) -> str:
    """Its end, which is what tells it from the other tasks of its plan."""
    return task.id if len(task.id) <= 20 else f"…{task.id[-19:]}"
