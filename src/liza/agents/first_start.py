"""Letting a CLI set up its state alone, before several turns start it at once."""

import time
from collections.abc import Mapping
from pathlib import Path

from liza.agents import confinement
from liza.agents.providers.base import Provider
from liza.checkouts.checkout import Checkout
from liza.execution import process
from liza.util import files

_LONGEST = 300  # Seconds.


def run_if_needed(checkout: Checkout, provider: Provider, env: Mapping[str, str], scratch: Path) -> None:
    """A failure here is not reported: the turn then meets it too, and has a transcript."""
    if not provider.first_start:
        return
    # The question is asked under the lock, since state that is half made looks ready.
    with files.locked(Path.home() / ".liza" / "first-start.lock"):
        if not provider.needs_first_start():
            return
        give_up = time.monotonic() + _LONGEST

        def reason_to_end() -> str | None:
            return "stop" if checkout.stop.is_set() or time.monotonic() > give_up else None

        with confinement.turn_command(checkout, provider, provider.first_start, env, scratch) as command:
            process.run(command, on_stdout=lambda line: None, interrupt=reason_to_end)
