"""What the first screen says, besides the tasks."""

import textwrap
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from rich.text import Text

from liza.board import events
from liza.board.events import Event
from liza.commands import narration
from liza.model.goal import Need
from liza.model.task import DELIVERED, DROPPED, LIVE, Stage
from liza.tui.snapshot import Snapshot
from liza.tui.widgets import BAD, BUSY, GOOD, KEY, QUIET, WARN, Row, fixed, id_in_width, plain
from liza.util import times
from liza.util.text import one_line, plural

Keys = Iterable[tuple[str, str]]

_BAR = 12
_NEED_PARTS = 2  # Of a message in several lines: a reason and its first question.
_ALERTS_ON_TOP = 2
_UNDER_NEEDS = ("BLOCKED", "CIRCUIT BREAKER", "AWAITING HUMAN", "STALLED")  # Shown there while they hold.
_EVENTS_SHOWN = 50
_NO_TASK = "the board"  # What the orchestrator works on.
# The keys that settle each kind of need. For other kinds its own remedy is shown.
KEYS: dict[str, Keys] = {
    "blocked": (("u", "answer"), ("x", "cancel the task"), ("enter", "details")),
    "checkpoint": (("enter", "read the digest"), ("g", "approve and go on")),
    "breaker": (("enter", "read the report"), ("g", "go on, once the cause is fixed")),
    "paused": (("r", "resume"),),
    "stopped": (("g", "start again"),),
    "idle": (("g", "run the goal"), ("s", "start one agent")),
}
_STATES = {"breaker": "BREAKER TRIPPED", "checkpoint": "CHECKPOINT", "paused": "PAUSED", "stopped": "STOPPED"}


def hints(keys: Keys) -> Text:
    return Text("  ").join(Text.assemble((key, KEY), (f" {meaning}", QUIET)) for key, meaning in keys)


def header(seen: Snapshot, width: int) -> Text:
    state = Text.assemble((_sprint(seen), QUIET), _state(seen))
    progress = _progress(seen)
    spending = narration.describe_spending(seen.spent, seen.now)
    is_too_wide = progress.cell_len + len(" · ".join(spending)) >= width
    if is_too_wide and len(spending) > 2:
        tokens, cost = 2, 3  # Their places in the list. The cost says more, if there is one.
        del spending[tokens if seen.spent.usage.cost_usd else cost]
    first_line = _left_and_right(plain(seen.goal.title, "bold"), state, width)
    second_line = _left_and_right(progress, Text(" · ".join(spending), QUIET), width)
    return Text("\n").join([first_line, second_line])


def _progress(seen: Snapshot) -> Text:
    stages = Counter(task.stage for task in seen.tasks.values())
    done = sum(stages[stage] for stage in DELIVERED)
    total = len(seen.tasks) - sum(stages[stage] for stage in DROPPED)
    filled = _BAR * done // max(total, 1)
    progress = Text.assemble(("━" * filled, GOOD), ("━" * (_BAR - filled), "#3a4048"), f" {done:,} of {total:,} done")
    if stages[Stage.BLOCKED]:
        progress.append(f", {stages[Stage.BLOCKED]:,} blocked", BAD)
    return progress


def _sprint(seen: Snapshot) -> str:
    text = f"{seen.sprint.id} "
    if seen.sprint.number > 1:
        stages = [task.stage for task in seen.tasks.values() if task.sprint == seen.sprint.number]
        done = sum(stage in DELIVERED for stage in stages)
        total = sum(stage not in DROPPED for stage in stages)
        text += f"({done:,}/{total:,}) "
    return f"auto-resume · {text}" if seen.config.auto_resume else text


def _left_and_right(left: Text, right: Text, width: int) -> Text:
    left.truncate(max(1, width - right.cell_len - 1), overflow="ellipsis", pad=True)
    return Text.assemble(left, " ", right)


def _state(seen: Snapshot) -> Text:
    halted = next((_STATES[need.kind] for need in seen.needs if need.kind in _STATES), None)
    if seen.complete:
        word, colour = "COMPLETE", GOOD
    elif halted or not seen.supervised:
        word, colour = halted or "NOT RUNNING", WARN
    else:
        word, colour = "RUNNING", BUSY
    return Text(f" {word} ", f"bold #101418 on {colour}")


def needs_by_urgency(seen: Snapshot) -> list[Need]:
    """What waits for the human, the most urgent first."""
    of_goal = [need for need in reversed(seen.needs) if not need.task]
    of_tasks = [need for need in seen.needs if need.task]
    needs = of_goal + of_tasks
    if seen.complete or of_goal:
        return needs
    if not seen.supervised:
        last = seen.events[-1] if seen.events else None
        cause = f" {narration.sentence(last)}" if last and last.details.get("urgent") else ""
        needs.append(Need("idle", f"Nothing is running.{cause}", f"{seen.paths.liza} run"))
    elif seen.unstaffed:
        message = f"There is work and no agent for: {', '.join(seen.unstaffed)}."
        needs.append(Need("idle", message, f"{seen.paths.liza} run"))
    return needs


def needs(seen: Snapshot, width: int) -> tuple[str, list[Row]]:
    if seen.complete:
        return "Done", list(_done(seen))
    waiting = needs_by_urgency(seen)
    rows = []
    for index, need in enumerate(waiting):
        kind, name = ("task", need.task) if need.task else ("need", need.kind)
        for number, line in enumerate(_wrapped(need.message, width)):
            mark = "! " if number == 0 else "  "
            rows.append(fixed(kind, name, (mark, WARN), plain(line)))
        is_first_of_its_kind = index == 0 or need.kind != waiting[index - 1].kind
        if need.kind not in KEYS:
            rows.append(fixed(kind, name, ("  next: ", QUIET), plain(need.remedy, WARN)))
        elif is_first_of_its_kind:
            rows.append(fixed(kind, name, "  ", hints(KEYS[need.kind])))
    return f"Needs you ({len(waiting)})", rows


def _wrapped(message: str, width: int) -> Iterator[str]:
    for part in message.splitlines()[:_NEED_PARTS]:
        yield from textwrap.wrap(one_line(part, 1000), width=max(20, width - 2), max_lines=2, placeholder=" …")


def _done(seen: Snapshot) -> Iterator[Row]:
    tasks = seen.tasks.values()
    accepted = sum(bool(finding.accepted_by) for task in tasks for finding in task.evidence.findings)
    given_up = sum(task.stage in DROPPED and not task.superseded_by for task in tasks)
    counts = {"accepted finding": accepted, "dropped task": given_up, "open discovery note": seen.discoveries}
    yield fixed("need", "complete", ("✓ ", GOOD), plain(f"The goal is complete, on {seen.config.integration_branch}."))
    remarks = [plural(count, noun) for noun, count in counts.items() if count]
    if not any(task.evidence.checks for task in tasks):
        remarks.append("no test was run")
    if remarks:
        yield fixed("need", "complete", (f"  Worth a look: {', '.join(remarks)}.", WARN))
    yield fixed("need", "complete", "  ", hints([("enter", "read the summary"), ("q", "leave")]))
    yield fixed("need", "complete", ("  next: ", QUIET), plain(f"{seen.paths.liza} ship"))


def agents(seen: Snapshot, width: int) -> tuple[str, list[Row]]:
    everyone = [*(turn.agent for turn, _ in seen.doing), *(seat.id for seat in seen.idle)]
    name_width = max(map(len, everyone), default=0) + 2
    longest_subject = max((len(turn.task or _NO_TASK) for turn, _ in seen.doing), default=0)
    subject_width = min(longest_subject, width // 4)
    rows = []
    for turn, step in seen.doing:
        name = plain(turn.agent, BUSY, name_width)
        subject = id_in_width(turn.task or _NO_TASK, subject_width)
        duration = f" {times.span(seen.now - turn.started):>7}  "
        place = f"on {one_line(turn.where, 30)}: " if turn.where else ""
        rows.append(fixed("agent", turn.agent, name, subject, (duration, QUIET), (place, BUSY), plain(step, QUIET)))
    for outage in seen.outages:
        text = f"{outage.name} is {outage.state}, and paused until {times.local(outage.until or 0)}"
        rows.append(fixed("log", "", plain(text, WARN)))
    for seat in seen.idle:
        rows.append(fixed("agent", seat.id, plain(seat.id, QUIET, name_width), ("idle", QUIET)))
    idle = f", {len(seen.idle)} idle" if seen.idle else ""
    return f"Agents ({len(seen.doing)} at work{idle})", rows


def recent(seen: Snapshot) -> tuple[str, list[Row]]:
    """The newest alerts that may still matter stay on top, however much has happened since."""
    alerts = (alert for alert in reversed(seen.alerts) if _may_matter(alert, seen))
    pinned = list(islice(alerts, _ALERTS_ON_TOP))
    newest = reversed(seen.events[-_EVENTS_SHOWN:])
    others = [event for event in newest if event not in pinned]
    title = f"Alerts ({len(seen.alerts):,}) and activity" if seen.alerts else "Activity"
    return title, [_event_row(event, seen) for event in [*pinned, *others]]


def _may_matter(alert: Event, seen: Snapshot) -> bool:
    if seen.complete or alert.details["category"] in _UNDER_NEEDS:
        return False
    task = seen.tasks.get(alert.details.get("about", ""))
    return task is None or task.stage in LIVE


def _event_row(event: Event, seen: Snapshot) -> Row:
    is_today = time.localtime(event.time)[:3] == time.localtime()[:3]
    moment = time.strftime("%H:%M " if is_today else "%a %H:%M ", time.localtime(event.time))
    sentence = narration.sentence(event) or ""
    if not event.is_a(events.Alert):
        return fixed("log", "", (moment, QUIET), plain(sentence))
    colour = BAD if event.details.get("urgent") else WARN
    return fixed("log", "alert", (moment, QUIET), plain(sentence, colour))
