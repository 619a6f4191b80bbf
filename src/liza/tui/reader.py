"""A screen of pages to read."""

import asyncio
from functools import lru_cache

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.geometry import Size
from textual.screen import Screen
from textual.widgets import Static

from liza.tui import panels
from liza.tui.pages import TRANSCRIPT, Pages
from liza.tui.panels import Keys
from liza.tui.widgets import BAD, BUSY, QUIET, Footer, Lines, in_order, plain
from liza.util.refusal import Refusal
from liza.util.text import printable

Wrapped = list[tuple[str, str]]

_REFRESH = 1.0


class Page(Lines, inherit_bindings=False):
    BINDINGS = [
        Binding("up,k", "scroll_up"),
        Binding("down,j", "scroll_down"),
        Binding("pageup", "page_up"),
        Binding("pagedown,space", "page_down"),
        Binding("home", "scroll_home"),
        Binding("end", "scroll_end"),
    ]

    lines: Wrapped = []

    def show(self, lines: Wrapped) -> None:
        self.lines, self.virtual_size = lines, Size(0, len(lines))
        self.refresh()

    def line(self, index: int, width: int) -> Text:
        return Text(*self.lines[index])


class Reader(Screen[None]):
    BINDINGS = in_order({"escape,q,backspace": "dismiss", "right,tab": "turn(1)", "left,shift+tab": "turn(-1)"})

    def __init__(self, heading: str, pages: Pages, *, first: str = "", task_id: str = "", keys: Keys = ()) -> None:
        super().__init__()
        self.heading, self.pages, self.task_id, self._keys = heading, pages, task_id, keys
        self.open = first or next(iter(pages))
        self._shown = ""

    def compose(self) -> ComposeResult:
        yield Static(id="header")
        yield Page()
        keys = [("esc", "back"), ("↑ ↓", "scroll")]
        if len(self.pages) > 1:
            keys.insert(1, ("← →", "page"))
        yield Footer(panels.hints([*keys, *self._keys]))

    def on_mount(self) -> None:
        self.action_turn(0)

    def action_turn(self, step: int) -> None:
        names = list(self.pages)
        self.open = names[(names.index(self.open) + step) % len(names)]
        tabs = (Text(f" {name} ", f"bold #101418 on {BUSY}" if name == self.open else QUIET) for name in names)
        self.query_one("#header", Static).update(Text("\n").join([plain(self.heading, "bold"), Text().join(tabs)]))
        self.call_after_refresh(self._follow)

    @work(exclusive=True)
    async def _follow(self) -> None:
        page, name = self.query_one(Page), self.open
        while True:
            lines = await asyncio.to_thread(self._read, name, max(20, page.size.width - 1))
            if not page.is_attached:  # It closed meanwhile.
                return
            fresh, at_end = name != self._shown, page.is_vertical_scroll_end
            self._shown = name
            page.show(lines or [("Nothing here.", QUIET)])
            if name == TRANSCRIPT and (fresh or at_end):
                page.scroll_end(animate=False)
            elif fresh:
                page.scroll_home(animate=False)
            await asyncio.sleep(_REFRESH)

    def _read(self, name: str, width: int) -> Wrapped:
        try:
            paragraphs = list(self.pages[name]())
        except Refusal as refusal:
            paragraphs = [(str(refusal), BAD)]
        return [(line, style) for text, style in paragraphs for line in _wrap(text, width, self.app.console)]


@lru_cache(30_000)
def _wrap(text: str, width: int, console: Console) -> tuple[str, ...]:
    lines = []
    for line in printable(text).expandtabs(4).splitlines() or [""]:
        if cell_len(line) <= width:
            lines.append(line)
        else:
            indent = " " * min(len(line) - len(line.lstrip("- ")), width // 2)
            first, *rest = Text(line).wrap(console, width - len(indent), overflow="fold")
            lines += [first.plain.rstrip(), *(indent + part.plain.rstrip() for part in rest)]
    return tuple(lines)
