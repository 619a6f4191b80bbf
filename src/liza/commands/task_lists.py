"""Reading the tasks that a person or an agent hands in."""

from collections.abc import Iterable
from typing import TypeVar

from liza.commands.call import Call
from liza.util import documents
from liza.util.refusal import Refusal

T = TypeVar("T")


def read(call: Call, file: str, shape: type[T]) -> T:
    data = call.read(file)
    tasks = documents.read(data, shape, file)
    call.warnings += documents.cut_texts(data, file)
    return tasks


def require_unmasked(call: Call, commands: Iterable[str]) -> None:
    """A secret in an agent's call arrives masked, and a command that was masked would do something else."""
    if not call.caller.turn:
        return
    from liza.execution.masking import MASKED  # Slow to load, and a person's command does without it.

    for command in commands:
        if MASKED in command:
            raise Refusal(
                f"This command has a secret at {MASKED}, so it cannot be stored: {command}",
                remedy="have the command read the secret from its variable or from the .env file.",
            )
