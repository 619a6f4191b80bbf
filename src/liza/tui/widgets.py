"""The widgets. A list draws only the lines in view, so that its length costs nothing."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.timer import Timer
from textual.widgets import Static

from liza.util.text import one_line

GOOD, BUSY, WARN, BAD, QUIET, KEY = "#7ec97e", "#62c0e8", "#f0c060", "#ff7b72", "#9098a0", "bold #f0c060"


class Row(NamedTuple):
    kind: str
    name: str
    draw: Callable[[int], Text]  # Given the width.

    @property
    def key(self) -> tuple[str, str]:
        """What Enter opens, and what the cursor holds on to."""
        return self.kind, self.name


def plain(text: str, style: str = "", width: int | None = None) -> Text:
    """One line of anyone's words, never read as markup or escapes. With a width, exactly that wide."""
    line = Text(one_line(text, 400), style)
    if width is not None:
        line.truncate(width, overflow="ellipsis", pad=True)
    return line


def fixed(kind: str, name: str, *parts: Text | str | tuple[str, str]) -> Row:
    line = Text.assemble(*parts)
    return Row(kind, name, lambda _: line.copy())


def in_order(actions: dict[str, str]) -> list[BindingType]:
    """With priority, each key has its effect before the next is routed, so text typed ahead reaches its form."""
    return [Binding(keys, action, priority=True) for keys, action in actions.items()]


def id_in_width(task_id: str, width: int) -> str:
    """Ids differ at the end, so the start is what gives way."""
    return task_id.ljust(width) if len(task_id) <= width else f"…{task_id[1 - width :]}"


class Footer(Static):
    """The keys, and for a moment the answer to one."""

    def __init__(self, keys: Text) -> None:
        super().__init__(keys)
        self._keys = keys
        self._timer: Timer | None = None

    def flash(self, text: str) -> None:
        if self._timer:
            self._timer.stop()
        self.update(plain(text, GOOD))
        self._timer = self.set_timer(4, lambda: self.update(self._keys))


class Lines(ScrollView, can_focus=True):
    def line(self, index: int, width: int) -> Text:
        raise NotImplementedError

    def render_line(self, y: int) -> Strip:
        index, width = self.scroll_offset.y + y, self.scrollable_content_region.width
        line = self.line(index, width) if index < self.virtual_size.height else Text()
        line.truncate(width, overflow="ellipsis", pad=True)
        console = self.app.console
        return Strip(line.render(console)).apply_style(self.rich_style + console.get_style(line.style))


class Rows(Lines):
    """A panel of the first screen. Its cursor passes on to the next panel at either end."""

    BINDINGS = in_order(
        {
            "up,k": "move(-1)",
            "down,j": "move(1)",
            "pageup": "move_pages(-1)",
            "pagedown": "move_pages(1)",
            "home": "first",
            "end": "last",
            "tab": "app.focus_next",
            "shift+tab": "app.focus_previous",
            "enter": "app.open",
            "escape": "app.show_all",
            "q": "app.leave",
        }
    )

    class Moved(Message):
        pass

    rows: Sequence[Row] = ()
    cursor = 0

    @property
    def current(self) -> Row | None:
        return self.rows[self.cursor] if self.rows else None

    def show(self, rows: Sequence[Row]) -> None:
        """A cursor that has been moved stays with its row, wherever that is now."""
        if rows is not self.rows:
            held = self.current.key if self.current and self.cursor else None
            self.rows, self.virtual_size = rows, Size(0, len(rows))
            is_in_place = self.cursor < len(rows) and rows[self.cursor].key == held
            if not is_in_place:
                self._point(next((at for at, row in enumerate(rows) if row.key == held), self.cursor))
        self.refresh()

    def line(self, index: int, width: int) -> Text:
        line = self.rows[index].draw(width)
        if index == self.cursor and self.has_focus:
            line.style = "on #2c3e55"
        return line

    def action_move(self, step: int) -> None:
        if 0 <= self.cursor + step < len(self.rows):
            self._point(self.cursor + step)
            return
        panels = self.screen.focus_chain
        neighbour = panels.index(self) + step
        if 0 <= neighbour < len(panels):
            self.screen.set_focus(panels[neighbour])

    def action_move_pages(self, pages: int) -> None:
        self._point(self.cursor + pages * self.size.height)

    def action_first(self) -> None:
        self._point(0)

    def action_last(self) -> None:
        self._point(len(self.rows) - 1)

    async def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset:
            self._point(self.scroll_offset.y + offset.y)
            if event.chain > 1:
                await self.run_action("app.open")

    def on_focus(self) -> None:
        self.post_message(self.Moved())

    def _point(self, index: int) -> None:
        self.cursor = max(0, min(index, len(self.rows) - 1))
        self.scroll_to_region(Region(0, self.cursor, 1, 1), animate=False, force=True)
        self.refresh()
        self.post_message(self.Moved())
