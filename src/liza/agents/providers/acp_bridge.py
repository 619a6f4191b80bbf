"""Takes one prompt to an ACP agent and prints what happens as JSON lines, so that a turn is still one process.

Usage: acp_bridge.py MODEL SESSION COMMAND... with the prompt on standard input. MODEL and SESSION may be empty.
"""

import asyncio
import json
import os
import sys
from typing import Any, cast

import acp
from acp import schema
from acp.client.connection import ClientSideConnection

_MAX_MESSAGE = 32 << 20


def emit(**event: object) -> None:
    print(json.dumps(event), flush=True)


class Listener:
    """The client's side. It offers no file or terminal service, so the agent uses its own tools."""

    def __init__(self) -> None:
        self.prompted = False  # Until then, updates only replay an earlier conversation.
        self._words = ""

    async def request_permission(self, options: list[schema.PermissionOption], **_: Any) -> Any:
        # Once where possible, since `allow_always` may be written to the user's settings.
        allowing = [option for kind in ("allow_once", "allow_always") for option in options if option.kind == kind]
        return schema.RequestPermissionResponse(
            outcome=schema.AllowedOutcome(option_id=allowing[0].option_id) if allowing else schema.DeniedOutcome()
        )

    async def session_update(self, update: Any, **_: Any) -> None:
        if not self.prompted:
            return
        if isinstance(update, schema.AgentMessageChunk) and isinstance(update.content, schema.TextContentBlock):
            self._words += update.content.text
            if "\n" in update.content.text or len(self._words) > 2000:
                self.flush()
            return
        self.flush()
        if isinstance(update, schema.ToolCallStart):
            emit(did=update.title)
        elif isinstance(update, schema.UsageUpdate) and update.cost and update.cost.currency == "USD":
            emit(cost_usd=update.cost.amount)
        else:
            emit(update=update.session_update)  # A sign of life.

    def flush(self) -> None:
        if self._words.strip():
            emit(said=self._words.strip())
        self._words = ""


async def send_prompt(agent: ClientSideConnection, listener: Listener, model: str, session: str, prompt: str) -> None:
    abilities = (await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)).agent_capabilities
    opened: schema.LoadSessionResponse | schema.NewSessionResponse
    if session and abilities and abilities.load_session:
        opened = await agent.load_session(cwd=os.getcwd(), session_id=session, mcp_servers=[])
    else:
        opened = await agent.new_session(cwd=os.getcwd(), mcp_servers=[])
        session = opened.session_id
    emit(session=session)
    if model:
        choices = [option.id for option in opened.config_options or () if option.category == "model"]
        if not choices:
            raise acp.RequestError(0, f"This agent offers no choice of model. Name {model} in its command instead.")
        await agent.set_config_option(config_id=choices[0], session_id=session, value=model)
    listener.prompted = True
    reply = await agent.prompt(session_id=session, prompt=[schema.TextContentBlock(type="text", text=prompt)])
    listener.flush()
    emit(stop=reply.stop_reason, usage=reply.usage and reply.usage.model_dump())


async def main(model: str, session: str, *command: str) -> None:
    prompt, listener = sys.stdin.buffer.read().decode(), Listener()
    pipes = {"stderr": None, "limit": _MAX_MESSAGE}
    spawned = acp.spawn_agent_process(cast(acp.Client, listener), *command, env=os.environ, transport_kwargs=pipes)
    async with spawned as (agent, _):
        try:
            await send_prompt(agent, listener, model, session, prompt)
        except acp.RequestError as error:
            emit(error=f"{error} {error.data or ''}".strip(), code=error.code)
        except (ConnectionError, ValueError) as error:
            emit(error=f"{command[0]} ended, or does not speak ACP: {error}", code=0)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
