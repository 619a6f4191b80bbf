"""`exec:PROGRAM ARG...`: any program that reads its instructions on standard input."""

import shlex
from collections.abc import Iterable
from pathlib import Path

from liza.agents.providers.base import AgentText, Event, Invocation, Launch, Provider
from liza.util.refusal import Refusal


class Program(Provider):
    reports_end = reports_tokens = False
    shell_timeout: float | None = None
    idle_after_settling: float = 10

    def __init__(self, name: str, known: Iterable[Provider] = ()) -> None:
        """A program that is one of the `known` CLIs has that one's login and folders."""
        try:
            self.argv = shlex.split(name.partition(":")[2])
            self.name, self.executable = name, self.argv[0]
        except (ValueError, IndexError):
            raise Refusal(
                f"'{name}' does not name a program.", remedy="write it as 'exec:PROGRAM ARG...', with balanced quotes."
            ) from None
        self._same = next((cli for cli in known if cli.executable == Path(self.executable).name), Provider())
        self.login_command, self.key_variables = self._same.login_command, self._same.key_variables
        if self._same.first_start:
            self.first_start = (self.executable, *self._same.first_start[1:])

    def invocation(self, launch: Launch) -> Invocation:
        return Invocation(self.argv, launch.briefing)

    def parse(self, line: str) -> Iterable[Event]:
        return [AgentText(line)]

    def needs_first_start(self) -> bool:
        return self._same.needs_first_start()

    def state_paths(self) -> list[Path]:
        return self._same.state_paths()

    def settings_paths(self) -> list[Path]:
        return self._same.settings_paths()
