"""The list of a project's goals, from which one is chosen for the dashboard."""

import asyncio
from pathlib import Path

from rich.text import Text
from textual import work
from textual.app import App, ComposeResult
from textual.widgets import Static

from liza.pairing import listing
from liza.reports.goal_list import Entry, State
from liza.tui import panels
from liza.tui.widgets import BAD, BUSY, GOOD, QUIET, WARN, Footer, Row, Rows, fixed, in_order, plain

_COLOURS = {State.NEEDS_YOU: WARN, State.DAMAGED: BAD, State.RUNNING: BUSY, State.COMPLETE: GOOD}
_WIDEST_NAME = 34


class GoalChooser(App[str]):
    """It ends with the name of the goal that was chosen, or with None."""

    CSS_PATH = "dashboard.tcss"
    TITLE = "Liza"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS = in_order({"ctrl+c": "leave"})

    def __init__(self, root: Path, interval: float = 1) -> None:
        super().__init__()
        self._root, self._interval = root, interval
        self._entries: dict[tuple[str, str], Entry] = {}
        self._header = Static(id="header")
        self._rows = Rows(id="tasks")
        self._footer = Footer(panels.hints([("enter", "open"), ("o", "returns here from a goal"), ("q", "leave")]))

    def compose(self) -> ComposeResult:
        yield from (self._header, self._rows, self._footer)

    def on_mount(self) -> None:
        self._rows.border_title = "Goals"
        self._rows.focus()
        self._show(listing.goals_and_pairings(self._root))  # At once, so that keys typed ahead find their rows.
        self._follow()

    @work
    async def _follow(self) -> None:
        while True:
            await asyncio.sleep(self._interval)
            entries = await asyncio.to_thread(listing.goals_and_pairings, self._root)
            if not self._rows.is_attached:  # It closed meanwhile.
                return
            self._show(entries)

    def _show(self, entries: list[Entry]) -> None:
        self._entries = {(entry.kind, entry.name): entry for entry in entries}
        width = min(_WIDEST_NAME, max((len(entry.name) for entry in entries), default=0))
        self._rows.show([_row(entry, width) for entry in entries])
        self._header.update(_header(self._root, entries))

    def action_open(self) -> None:
        row = self._rows.current
        if row is None:
            return
        entry = self._entries[row.key]
        if entry.kind == "goal" and entry.state is not State.DAMAGED:
            self.exit(entry.name)
        else:
            self._footer.flash(f"{entry.waits_for} Next: {entry.next}" if entry.next else "This pairing is over.")

    def action_leave(self) -> None:
        self.exit()

    def action_show_all(self) -> None:
        """Esc in a list of rows. This one has no filter."""


def _header(root: Path, entries: list[Entry]) -> Text:
    counts = {state: sum(entry.state is state for entry in entries) for state in State}
    states = ", ".join(f"{count} {state}" for state, count in counts.items() if count)
    return Text("\n").join([plain(root.name, "bold"), plain(states, QUIET)])


def _row(entry: Entry, name_width: int) -> Row:
    about = entry.title if entry.kind == "goal" else f"({entry.kind}) {entry.title}"
    return fixed(
        entry.kind,
        entry.name,
        plain(entry.name, "bold", name_width),
        "  ",
        plain(entry.state, _COLOURS.get(entry.state, QUIET), len(State.NEEDS_YOU)),
        "  ",
        plain(entry.waits_for if entry.state is State.NEEDS_YOU else about),
    )
