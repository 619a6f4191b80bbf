"""The text of a pull request, from the board's records. No model writes it."""

from collections.abc import Sequence

from liza.delivery import feedback, markdown, shipping
from liza.delivery.forges import tickets
from liza.execution.masking import Mask
from liza.landing.commit_messages import CommitMessages
from liza.model.evidence import Evidence
from liza.model.requirements import Row
from liza.operations.workspace import Workspace
from liza.reports import digest, overview, requirements, usage_text
from liza.reports.usage import GoalRecords
from liza.util.text import one_line, plural

FILE = "pull_request.md"
_BEGIN, _END = "<!-- liza:begin -->", "<!-- liza:end -->"
_FIRST_HEADING = "## What changed"
_LONGEST = 60_000  # GitHub takes 65,536 characters, and a person may add some.
_ITEMS_SHOWN = (100, 30, 10, 3)  # Of each list. The first number with which the text fits is used.
_GOAL_CHARACTERS = 3000


def title(workspace: Workspace, shipment: shipping.Shipment) -> str:
    """A forge makes it the subject of a squash merge, so it follows the repository's convention too."""
    paths = workspace.repo.changed(shipment.base, shipment.commit)
    return CommitMessages(workspace).subject(workspace.board.goal.description, paths)


def description(present: str, ours: str) -> str:
    """What people wrote above and below our part stays."""
    before, _, rest = present.partition(_BEGIN)
    after = rest.partition(f"\n{_END}")[2]  # On a line of its own, since a ticket may quote the mark.
    if not rest and present.startswith(_FIRST_HEADING):  # It was opened by hand, with the file that `ship` wrote.
        before = ""
    parts = (before.strip(), f"{_BEGIN}\n{ours.strip()}\n{_END}", after.strip())
    return "\n\n".join(part for part in parts if part)


def text(workspace: Workspace, shipment: shipping.Shipment, checked: Evidence) -> str:
    found = overview.read(workspace, shipment.base, shipment.commit, checked)
    goal, cost = _goal(workspace), _cost(workspace)
    size = [f"{found.size}, on top of {shipment.base_branch or 'HEAD'} at {shipment.base:.8}."]
    if shipment.left_out:
        size.append(f"Left out: {plural(len(shipment.left_out), 'planning document')}.")
    foreign = [
        f"Not this goal's work, and not checked as such: {one_line(commit)}"
        for commit in shipping.foreign_commits(workspace, shipment)
    ]
    for shown in _ITEMS_SHOWN:
        sections = {
            _FIRST_HEADING: [*goal, _bullets(found.changes, shown), " ".join(size)],
            "## What proves it": [_bullets(found.proof, shown) or "Nothing.", _table(found.requirements, shown)],
            "## Known to be wrong or unchecked": [_bullets([*found.problems, *foreign], shown) or "Nothing was found."],
            "## Where to look": [_bullets(found.where_to_look, shown)],
            "### Accepted findings": [_bullets(found.accepted, shown) or "None."],
            "## Cost": [cost],
        }
        blocks = [block for heading, body in sections.items() for block in (heading, *body) if block]
        whole = markdown.as_text(Mask(workspace.root).keeping_names("\n\n".join(blocks))) + "\n"
        if len(whole) <= _LONGEST:
            break
    return whole


def _goal(workspace: Workspace) -> list[str]:
    """Quoted, so that its headings and an open code fence end with it."""
    goal = workspace.board.goal
    words = goal.description
    if len(words) > _GOAL_CHARACTERS:
        words = f"{words[:_GOAL_CHARACTERS]}…"
    blocks = [feedback.quoted(words)]
    if goal.spec_ref:
        blocks.append(f"The spec is `{goal.spec_ref}`.")
    if goal.issue:
        blocks.append(f"Closes {tickets.reference(workspace.repo, goal.issue)}")
    return blocks


def _bullets(items: Sequence[str], shown: int) -> str:
    return "\n".join(digest.bullets(items, shown))


def _table(rows: Sequence[Row], shown: int) -> str:
    if not rows:
        return ""
    more = f"\n\nAnd {len(rows) - shown:,} more." if len(rows) > shown else ""
    return f"{requirements.summary(rows)}\n\n{requirements.as_markdown(rows[:shown])}{more}"


def _cost(workspace: Workspace) -> str:
    lines = []
    for label, figure, note in usage_text.headlines(GoalRecords(workspace).usage()):
        lines.append(f"- {label}: {figure} ({note})" if note else f"- {label}: {figure}")
    return "\n".join(lines)
