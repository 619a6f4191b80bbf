"""The commands that a pipeline runs before and after a role's turn."""

from collections.abc import Iterator

from liza.checkouts.checkout import Checkout, CommandRun
from liza.model.turn import Turn
from liza.util.record import Record
from liza.util.refusal import Refusal


class RoleHooks(Record, frozen=True):
    commands: tuple[str, ...] = ()
    variables: dict[str, str] = {}

    @classmethod
    def of(cls, turn: Turn, commands: tuple[str, ...]) -> "RoleHooks":
        return cls(commands, {"LIZA_AGENT_ID": turn.agent, "LIZA_ROLE": turn.role, "LIZA_TASK_ID": turn.task or ""})

    def runs(self, checkout: Checkout) -> Iterator[CommandRun]:
        """In order, up to the first that fails. Nothing is cached, since a hook may be there for its effects."""
        for command in self.commands:
            run = checkout.shell(command, timeout=checkout.config.check_timeout, env=self.variables)
            yield run
            if not run.ok:
                return

    def require(self, checkout: Checkout, moment: str) -> None:
        for run in self.runs(checkout):
            if not run.ok:
                raise Refusal(failure(run, moment), remedy="fix the hook, or what it checks.")


def failure(run: CommandRun, moment: str) -> str:
    return f"The {moment} hook `{run.command}` {run.ending}.\n{run.tail}".strip()
