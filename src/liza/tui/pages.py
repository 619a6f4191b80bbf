"""What Enter opens. A page is a function, called again for as long as it is in view."""

import time
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from liza.agents import transcript
from liza.agents.providers import catalog
from liza.board import events, health
from liza.commands import narration
from liza.model.evidence import Strength
from liza.model.goal import Need
from liza.model.task import LIVE, Task
from liza.model.turn import Turn
from liza.operations.workspace import Workspace
from liza.reports import digest, task_waits, work_in_progress
from liza.tui.widgets import BAD, BUSY, GOOD, KEY, QUIET, WARN
from liza.util import times
from liza.views import shapes, state_files

Paragraphs = Iterable[tuple[str, str]]  # Text and style. The text is anyone's, and the reader makes it printable.
Pages = dict[str, Callable[[], Paragraphs]]

TRANSCRIPT = "Transcript"
DIFF = "Diff"
_DIFF_SECONDS = 5  # Between two readings of a worktree.
_GAP = ("", "")
_DIFF_LINES = 20_000
_DIFF_STYLES = {"diff ": "bold", "+++": QUIET, "---": QUIET, "index ": QUIET, "@@": BUSY, "+": GOOD, "-": BAD}
_STRENGTHS = {Strength.REFUSE: BAD, Strength.ANSWER: WARN, Strength.NOTE: BUSY}

KEYS = {
    "g": "Go: run the whole goal, also past a pause, a stop or a checkpoint",
    "s": "Start one agent of a role, on its configured CLI",
    "S": "The same, choosing the CLI",
    "p": "Pause: turns in progress finish, and no new one starts",
    "r": "Resume: lift a pause, or take one step past a checkpoint",
    "c": "Call a checkpoint",
    "y": "Turn auto-resume on or off",
    "a": "Add a task",
    "u": "Unblock the selected task with your answer",
    "x": "Cancel the selected task; its work is saved",
    "t": "Tell the selected task's agent something, at once",
    "T": "Take the selected task to work on it yourself, or give it back",
    "d": "Show the selected task's work so far, with uncommitted files",
    "o": "List the other goals and pairings, and open one",
    "f": "Filter the tasks by id, state or description",
    "l": "All alerts, activity, anomalies and discoveries",
    "Q": "Stop the system: agents exit, and their work is kept",
    "q": "Leave the dashboard; the run goes on",
    "enter": "Open a task, an agent or what needs you; fold a phase",
    "↑ ↓ tab": "Move; also j, k, page up, page down, home and end",
}


def keys() -> Pages:
    return {"Keys": lambda: [(f"{key:>7}  {meaning}", "") for key, meaning in KEYS.items()]}


def task(workspace: Workspace, task_id: str) -> Pages:
    board = workspace.board
    return {
        "Task": lambda: _overview(workspace, board.task(task_id)),
        "History": lambda: _history(workspace, task_id),
        "Findings": lambda: _findings(board.task(task_id)),
        "Evidence": lambda: _evidence(workspace, board.task(task_id)),
        DIFF: _read_seldom(lambda: _diff(work_in_progress.of_task(workspace, board.task(task_id)), workspace)),
        TRANSCRIPT: lambda: _transcript(workspace, board.turns(task_id)[-3:]),
    }


def all_work(workspace: Workspace) -> Pages:
    def open_tasks() -> Iterator[tuple[str, str]]:
        for task, diff in work_in_progress.of_open_tasks(workspace):
            yield from [(f"{task.id}: {task.headline}", KEY), *_diff(diff, workspace), _GAP]

    pages: Pages = {}
    if workspace.board.any_task(LIVE):
        pages["Open tasks"] = _read_seldom(open_tasks)
    pages["Landed"] = _read_seldom(lambda: _diff(work_in_progress.landed(workspace), workspace))
    return pages


def _read_seldom(page: Callable[[], Paragraphs]) -> Callable[[], Paragraphs]:
    in_period = lru_cache(maxsize=1)(lambda period: list(page()))
    return lambda: in_period(time.monotonic() // _DIFF_SECONDS)


def agent(workspace: Workspace, name: str) -> Pages:
    return {TRANSCRIPT: lambda: _transcript(workspace, filter(None, [workspace.board.last_turn_of(name)]))}


def need(workspace: Workspace, waiting: Need | None) -> Pages:
    """With none, the summary of a goal that is complete."""
    pages: Pages = {}
    report = workspace.state / health.REPORT
    if health.open_trip(workspace.board) and report.exists():
        pages["Report"] = lambda: _markdown(report.read_text(encoding="utf-8"))
    elif waiting and waiting.kind != "checkpoint":
        pages["Why"] = lambda: [(waiting.message, ""), _GAP, (f"next: {waiting.remedy}", WARN)]
    return pages | {"Digest": lambda: _markdown(digest.text(workspace))} | log(workspace)


def log(workspace: Workspace) -> Pages:
    board = workspace.board

    def activity() -> Paragraphs:
        for event in reversed(board.events(after=board.last_event() - 2000)):
            sentence = narration.sentence(event)
            if sentence:
                yield f"{times.local(event.time)}  {sentence}", WARN if event.is_a(events.Alert) else ""

    def alerts() -> Paragraphs:
        for alert in reversed(board.events(events.Alert)):
            yield state_files.alert_line(alert), ""

    def discoveries() -> Paragraphs:
        for found in reversed(health.discoveries(board).values()):
            yield f"{found.id} ({found.severity}, {found.converted_to_task or 'open'}) from {found.by}", "bold"
            yield f"  {found.description} {found.recommendation}", ""

    return {
        "Alerts": alerts,
        "Activity": activity,
        "Anomalies": lambda: [
            (f"{times.local(found.timestamp)}  {found.task or found.reporter} {found.type}: {found.summary}", "")
            for found in reversed(health.anomalies(board))
        ],
        "Discoveries": discoveries,
    }


def _markdown(text: str) -> Paragraphs:
    return [(line.lstrip("# "), KEY) if line.startswith("#") else (line, "") for line in text.splitlines()]


def _overview(workspace: Workspace, task: Task) -> Paragraphs:
    rounds = f"try {task.iteration}, {task.review_cycles_total} rejected" if task.iteration else "not begun"
    yield f"{workspace.pipeline.status(task)} since {times.local(task.since)} ({rounds})", "bold"
    wait = task_waits.describe(workspace, [task]).get(task.id)
    if wait and not task.blocked_reason:
        yield f"It waits for {wait}", WARN
    sections = {
        "Blocked": "\n".join([task.blocked_reason, *task.blocked_questions]).strip(),
        "Could not be merged": task.integration_failure,
        "Dropped because": task.rescope_reason,
        "Task": task.description,
        "Done when": task.done_when,
        "Scope": task.scope,
        "Documents": "\n".join(task.references),
        "Depends on": ", ".join(task.depends_on),
        "Replaced by": ", ".join(task.superseded_by),
        "The doer's intent": task.checkpoint.intent if task.checkpoint else "",
        "Leads to": "\n".join(f"- {entry.desc}" for entry in task.output),
    }
    for title, text in sections.items():
        if text:
            yield from (_GAP, (title, KEY), (text, ""))


def _history(workspace: Workspace, task_id: str) -> Paragraphs:
    for event in workspace.board.history(task_id):
        yield f"{times.local(event.time)}  {event.name.replace('_', ' ')} ({event.agent})", ""
        gist = shapes.summary_line(event)
        if gist:
            yield f"    {gist}", QUIET


def _findings(task: Task) -> Paragraphs:
    for finding in task.evidence.findings:
        yield f"{finding.kind} ({finding.strength})", f"bold {_STRENGTHS[finding.strength]}"
        yield finding.detail, ""
        yield from _remarks({"The doer explains": finding.explanation, "Accepted by": ", ".join(finding.accepted_by)})
    for objection in task.objections:
        ruling = objection.ruling
        yield f"Objection {objection.number} from {objection.reviewer} ({objection.status})", "bold"
        yield objection.text, ""
        yield from _remarks(
            {
                "Closed by": objection.closes_when,
                "The doer contests": objection.harm,
                "The ruling": f"{ruling.answer}. {ruling.why}" if ruling else "",
            }
        )


def _remarks(remarks: dict[str, str]) -> Iterator[tuple[str, str]]:
    yield from ((f"  {label}: {text}", QUIET) for label, text in remarks.items() if text)
    yield _GAP


def _evidence(workspace: Workspace, task: Task) -> Paragraphs:
    for check in task.evidence.checks:
        yield f"$ {check.command}", "bold"
        yield f"exit {check.exit_code} after {check.duration:.1f} s. {check.summary}", BAD if check.exit_code else GOOD
        yield check.output.rstrip(), QUIET
        yield from _remarks({"All of its output": check.log and workspace.paths.state_file(check.log)})
    if task.submission and not task.evidence.checks:
        yield "No command was run on this submission.", WARN
    for approval in task.approvals:
        yield f"Approved by {approval.agent} at {approval.commit:.8}", GOOD


def _diff(diff: work_in_progress.Diff, workspace: Workspace) -> Paragraphs:
    lines = diff.text().splitlines()
    for line in lines[:_DIFF_LINES]:
        style = next((style for start, style in _DIFF_STYLES.items() if line.startswith(start)), "")
        yield line[:2000], style
    if len(lines) > _DIFF_LINES:
        yield f"`{workspace.paths.liza} diff` prints the rest.", WARN


def _transcript(workspace: Workspace, turns: Iterable[Turn]) -> Paragraphs:
    for turn in turns:
        place = f" on {turn.where}" if turn.where else ""
        yield f"{turn.agent}{place}, {turn.task or 'the board'}, {times.local(turn.started)}", KEY
        if turn.owner:
            file = transcript.path(workspace.state, turn.id)
            for step in transcript.readable(file, catalog.provider(turn.provider), last_bytes=256 << 10):
                yield step[:4000], BUSY if step.startswith("$ ") else ""
        if turn.result:
            yield f"The turn has ended: {turn.result.outcome}. {turn.result.detail}", QUIET
            yield _GAP
