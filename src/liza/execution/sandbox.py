"""Which sandbox confines turns and checks on this machine, if any. The back ends are in `sandboxes/`."""

import sys
from functools import cache

from liza.execution.sandboxes import self_test
from liza.execution.sandboxes.base import Sandbox
from liza.execution.sandboxes.bubblewrap import Bubblewrap
from liza.execution.sandboxes.landlock import Landlock
from liza.execution.sandboxes.seatbelt import Seatbelt
from liza.model.config import Config
from liza.util.record import Record
from liza.util.refusal import Refusal

BACK_ENDS: tuple[Sandbox, ...] = (Bubblewrap(), Landlock(), Seatbelt())  # The strongest first.


class Failure(Record, frozen=True):
    name: str
    error: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.name} cannot be used ({self.error})"


class Choice(Record, frozen=True):
    sandbox: Sandbox | None
    failures: tuple[Failure, ...]  # Of the back ends that would have been preferred.

    @property
    def why(self) -> str:
        return ", and ".join(map(str, self.failures)) or f"there is no sandbox for {sys.platform}"

    @property
    def remedy(self) -> str:
        return f"for {self.failures[0].name}, {self.failures[0].remedy}" if self.failures else "use Linux or macOS."


@cache
def choose(network: bool) -> Choice:
    """The first back end that passes its self-test. Without `network`, it must be able to cut that off too."""
    failures: list[Failure] = []
    for sandbox in BACK_ENDS:
        if sandbox.platform != sys.platform:
            continue
        error = self_test.error_of(sandbox, network=network)
        if error is None:
            return Choice(sandbox, tuple(failures))
        failures.append(Failure(sandbox.name, error, sandbox.remedy(error)))
    return Choice(None, tuple(failures))


def available() -> bool:
    return choose(network=True).sandbox is not None


def in_force(config: Config) -> Sandbox | None:
    """Refuses if the settings need a sandbox and there is none."""
    if config.sandbox == "off" and config.check_network:
        return None
    if config.sandbox == "off":
        raise Refusal(
            "check_network is false, which only the sandbox can enforce, and sandbox is off.",
            remedy="set sandbox to auto, or check_network to true.",
            code="sandbox",
        )
    choice = choose(network=config.check_network)
    if choice.sandbox is None and config.sandbox == "required":
        remedy = f"set sandbox to auto, or {choice.remedy}"
        raise Refusal(f"The sandbox is required, and {choice.why}.", remedy=remedy, code="sandbox")
    if choice.sandbox is None and not config.check_network:
        remedy = f"set check_network to true, or {choice.remedy}"
        problem = f"check_network is false, which needs a sandbox, and {choice.why}."
        raise Refusal(problem, remedy=remedy, code="sandbox")
    return choice.sandbox


def is_active(config: Config) -> bool:
    return in_force(config) is not None


def status(config: Config) -> str:
    """For the lines that start a run."""
    sandbox = in_force(config)
    if config.sandbox == "off":
        return "off, by your setting: agents can write wherever you can"
    choice = choose(network=config.check_network)
    if sandbox is None:
        return f"off, because {choice.why}: agents can write wherever you can. `liza doctor` has the remedy"
    text = f"on ({sandbox.name})"
    if not config.check_network:
        text += ", and checks reach only loopback"
    if choice.failures:
        text += f". {choice.why}; `liza doctor` has the remedy"
    return text
