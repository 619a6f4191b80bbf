"""Asking for a few lines of text."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.suggester import SuggestFromList
from textual.widgets import Input, Static

from liza.tui import panels
from liza.tui.widgets import BAD, QUIET, in_order, plain
from liza.util.refusal import Refusal
from liza.util.text import one_line, printable


class Field(NamedTuple):
    label: str
    choices: Sequence[str] = ()
    value: str = ""
    optional: bool = False

    def matching(self, typed: str) -> list[str]:
        """Shortest first, so that `code` offers `coder`."""
        return sorted((choice for choice in self.choices if choice.startswith(typed.strip().lower())), key=len)


class Form(ModalScreen[None]):
    """It stays open, with what was typed, if `submit` refuses."""

    BINDINGS = in_order({"escape": "dismiss", "tab": "complete", "shift+tab": "app.focus_previous", "enter": "accept"})

    def __init__(self, heading: str, fields: Sequence[Field], submit: Callable[..., Awaitable[None]], note: str = ""):
        super().__init__()
        self._heading, self._fields, self._submit, self._note = heading, fields, submit, note

    def compose(self) -> ComposeResult:
        with Vertical() as box:
            box.border_title = plain(self._heading)
            if self._note:
                yield Static(Text(one_line(self._note, 500)))
            for field in self._fields:
                yield Static(Text(field.label, QUIET))
                suggester = SuggestFromList(field.matching(""), case_sensitive=False)
                yield Input(field.value, suggester=suggester, compact=True)
            yield Static(id="advice")
            keys = [("enter", "accept"), ("esc", "back")]
            if any(field.choices for field in self._fields):
                keys.insert(1, ("tab", "complete"))
            yield Static(panels.hints(keys))

    def _at(self) -> tuple[Field, Input]:
        return next(pair for pair in zip(self._fields, self.query(Input), strict=True) if pair[1] is self.focused)

    async def _typed(self) -> tuple[Field, Input]:
        """The field with the cursor, once it has taken in the keys that came before."""
        field, entry = self._at()
        caught_up = asyncio.Event()
        entry.call_later(caught_up.set)
        await caught_up.wait()
        return field, entry

    def on_mount(self) -> None:
        self.set_focus(self.query(Input).first())

    def on_input_changed(self) -> None:
        self.on_descendant_focus()

    def on_descendant_focus(self) -> None:
        if self.focused:
            field, entry = self._at()
            self.query_one("#advice", Static).update(Text("  ".join(field.matching(entry.value)), QUIET))

    async def action_complete(self) -> None:
        field, entry = await self._typed()
        if not self._fill(field, entry):
            self.focus_next()

    def _fill(self, field: Field, entry: Input) -> bool:
        """Take the suggestion, if there is one that adds something."""
        matches = field.matching(entry.value) if entry.value.strip() else []
        if not matches or matches[0] == entry.value:
            return False
        entry.value = matches[0]
        entry.action_end()
        return True

    async def action_accept(self) -> None:
        field, entry = await self._typed()
        self._fill(field, entry)
        entries = list(self.query(Input))
        if not (entry.value.strip() or field.optional):
            return
        if entry is not entries[-1]:
            self.focus_next()
            return
        try:
            await self._submit(*(entry.value.strip() for entry in entries))
        except Refusal as refusal:
            self.query_one("#advice", Static).update(Text(printable(str(refusal)), BAD))
        else:
            self.dismiss()
