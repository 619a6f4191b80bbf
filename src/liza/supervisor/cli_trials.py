"""Trying each CLI of a run at its start."""

import asyncio
import threading
from contextlib import ExitStack, suppress

from liza.agents import trial
from liza.agents.providers import catalog
from liza.model import routing
from liza.operations.agent import outages
from liza.operations.workspace import Workspace
from liza.util.refusal import Refusal


async def any_fails(workspace: Workspace) -> bool:
    """One that fails is set aside, as after a failed login."""
    board = workspace.board
    providers = [catalog.provider(name) for name in routing.clis_in_use(workspace.pipeline, board.config)]
    providers = [provider for provider in providers if not provider.is_plain_program]
    if not providers:
        return False
    stop = threading.Event()
    with suppress(Refusal), ExitStack() as held:  # A base that cannot be checked out is for its own check to report.
        borrowing = trial.project_checkout(workspace.checkouts, board.config, board.goal.tip, stop)
        held.callback(stop.set)
        checkout = await asyncio.to_thread(held.enter_context, borrowing)
        failures = await asyncio.gather(*(trial.failure_before_turn(provider, checkout) for provider in providers))
        for provider, failure in zip(providers, failures, strict=True):
            if failure:
                outages.mark_unusable(board, provider.name, failure)
        return any(failures)
    return False
