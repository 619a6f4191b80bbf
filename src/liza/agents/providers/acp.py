"""`acp:COMMAND`: any agent that speaks the Agent Client Protocol, reached through `acp_bridge.py`."""

import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from liza.agents.providers import base, failures
from liza.agents.providers.base import (
    AgentText,
    Ended,
    Event,
    Invocation,
    Launch,
    Provider,
    SessionOpened,
    ToolCall,
    UsageReported,
)
from liza.agents.providers.program import Program
from liza.model.turn import Outcome, Usage
from liza.util.refusal import Refusal

_AUTH_REQUIRED = -32000
_STOPS = {"end_turn": Outcome.FINISHED, "max_tokens": Outcome.CONTEXT_FULL}


class Acp(Program):
    reports_end = Provider.reports_end
    shell_timeout = Provider.shell_timeout
    idle_after_settling = Provider.idle_after_settling

    def require_installed(self) -> None:
        super().require_installed()
        if not find_spec("acp"):
            raise Refusal(
                f"'{self.name}' needs the protocol's SDK, which is not installed.",
                remedy="install Liza with its `acp` extra; from its folder: pip install '.[acp]'",
                code="provider",
            )

    def invocation(self, launch: Launch) -> Invocation:
        bridge = [sys.executable, "-P", str(Path(__file__).with_name("acp_bridge.py"))]
        return Invocation([*bridge, launch.model or "", launch.session or "", *self.argv], launch.briefing)

    def parse(self, line: str) -> Iterator[Event]:
        match base.json_line(line):
            case {"session": str(session)}:
                yield SessionOpened(session)
            case {"said": str(text)}:
                yield AgentText(text)
            case {"did": str(action)}:
                yield ToolCall(action)
            case {"cost_usd": cost}:
                yield UsageReported(Usage(cost_usd=base.price(cost)), frozenset({"cost_usd"}))
            case {"stop": str(reason), "usage": usage}:
                keys = ("input_tokens", "output_tokens", "cached_read_tokens", "cached_write_tokens")
                if usage:
                    yield UsageReported(Usage(*(base.count(usage, key) for key in keys)))
                yield Ended(_STOPS.get(reason, Outcome.CRASHED), "" if reason == "end_turn" else reason)
            case {"error": str(message), "code": code}:
                yield Ended(Outcome.LOGIN_FAILED, message) if code == _AUTH_REQUIRED else failures.ended(message, code)
