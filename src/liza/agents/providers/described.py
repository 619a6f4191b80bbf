"""A CLI that is described in YAML, with no code of its own."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from liza.agents.providers.base import AgentText, Event, Invocation, Launch, Provider, fill_placeholders
from liza.util.record import Record

Words = tuple[Annotated[str, Meta(min_length=1, pattern=r"^[^\x00]*$")], ...]


class Entry(Record, frozen=True):
    command: Annotated[Words, Meta(min_length=1)]
    title: str = ""
    model: Words = ("--model", "{model}")
    resume: Words = ()
    interactive: Words = ()
    output: Literal["text", "claude", "codex", "gemini", "opencode", "qwen"] = "text"
    state: Words = ()
    api_keys: Words = ()
    install: str = ""
    login: str = ""
    experimental: bool = False


class Described(Provider):
    reports_tokens = False  # Events that resemble another CLI's need not have its counters.

    def __init__(self, name: str, entry: Entry, reader: Provider | None, verified: str) -> None:
        """`reader` is the adapter whose events this CLI's resemble."""
        self._entry, self._reader = entry, reader
        self.name, self.title, self.verified = name, entry.title or name, verified
        self.executable = os.path.expanduser(entry.command[0])
        self.install_command, self.login_command = entry.install, entry.login
        self.key_variables, self.experimental = entry.api_keys, entry.experimental
        self.model_option, self.interactive = entry.model, entry.interactive
        self.reports_end = reader is not None

    def invocation(self, launch: Launch) -> Invocation:
        words = [self.executable, *self._entry.command[1:], *(self._entry.resume if launch.session else ())]
        by_file = any("{prompt}" in word or "{prompt_file}" in word for word in words)
        return Invocation(
            [*fill_placeholders(words, launch), *self.model_arguments(launch)], "" if by_file else launch.briefing
        )

    def parse(self, line: str) -> Iterable[Event]:
        return self._reader.parse(line) if self._reader else [AgentText(line)]

    def state_paths(self) -> list[Path]:
        return [Path.home() / os.path.expanduser(path) for path in self._entry.state]
