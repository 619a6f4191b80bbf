from msgspec.structs import asdict

from liza.commands import formats
from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.pairing import listing
from liza.reports.goal_list import Entry, State
from liza.util import times
from liza.util.text import one_line

_WAITING = (State.NEEDS_YOU, State.DAMAGED, State.IDLE, State.PAUSED)


@verb("ls", Section.WATCH)
def command(call: Call) -> Reply:
    """List the goals and pairings, those that need you first."""
    entries = listing.goals_and_pairings(call.root)
    if not entries:
        return Reply([], 'There is no goal yet.\n  next: liza do "TEXT"')
    rows = [[entry.name, _state_in_words(entry), entry.branch, one_line(entry.title, 60)] for entry in entries]
    lines = [formats.table(["NAME", "STATE", "BRANCH", "TITLE"], rows)]
    for entry in entries:
        if entry.state in _WAITING:
            lines += ["", f"{entry.name}: {entry.waits_for}", f"  next: {entry.next}"]
    return Reply([_as_json(entry) for entry in entries], "\n".join(lines))


def _state_in_words(entry: Entry) -> str:
    if entry.unchanged:
        return f"{entry.state} (nothing built)"
    if entry.archived:
        return f"{entry.state} (archived)"
    return entry.state if entry.kind == "goal" else f"{entry.state} ({entry.kind})"


def _as_json(entry: Entry) -> dict[str, object]:
    created = times.stamp(entry.created) if entry.created else None
    return asdict(entry) | {"created": created}
