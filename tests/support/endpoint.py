"""A scripted model on loopback, which the real provider CLIs accept as theirs."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Say:
    text: str


@dataclass
class Shell:
    command: str


@dataclass
class Fail:
    status: int
    body: dict
    headers: dict = field(default_factory=dict)


class Messages:
    """Anthropic's wire format."""

    route = "/messages"

    def offers_tools(self, body):
        return bool(body.get("tools"))

    def follows_tool(self, body):
        last = [message for message in body["messages"] if message["role"] == "user"][-1]["content"]
        return isinstance(last, list) and any(block["type"] == "tool_result" for block in last)

    def stream(self, step, body, serial):
        if isinstance(step, Shell):
            opening = {"type": "tool_use", "id": f"toolu_{serial}", "name": "Bash", "input": {}}
            piece = {"type": "input_json_delta", "partial_json": json.dumps({"command": step.command})}
        else:
            opening, piece = {"type": "text", "text": ""}, {"type": "text_delta", "text": step.text}
        message = {"id": f"msg_{serial}", "type": "message", "role": "assistant", "model": body["model"], "content": []}
        why = "tool_use" if isinstance(step, Shell) else "end_turn"
        yield {"type": "message_start", "message": message | {"usage": {"input_tokens": 100, "output_tokens": 1}}}
        yield {"type": "content_block_start", "index": 0, "content_block": opening}
        yield {"type": "content_block_delta", "index": 0, "delta": piece}
        yield {"type": "content_block_stop", "index": 0}
        yield {"type": "message_delta", "delta": {"stop_reason": why}, "usage": {"output_tokens": 10}}
        yield {"type": "message_stop"}


class Responses:
    """OpenAI's wire format, as Codex speaks it to a model with plain function tools."""

    route = "/responses"

    def offers_tools(self, body):
        return bool(body.get("tools"))

    def follows_tool(self, body):
        return body["input"][-1].get("type") == "function_call_output"

    def stream(self, step, body, serial):
        if isinstance(step, Shell):
            arguments = json.dumps({"cmd": step.command, "yield_time_ms": 30_000})
            item = {
                "type": "function_call",
                "call_id": f"call_{serial}",
                "name": "exec_command",
                "arguments": arguments,
            }
        else:
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step.text}]}
        counts = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
        yield {"type": "response.output_item.done", "item": item}
        yield {"type": "response.completed", "response": {"id": f"resp_{serial}", "usage": counts}}


class Chat:
    """OpenAI's chat completions, as most of the other CLIs speak them."""

    route = "/chat/completions"

    def offers_tools(self, body):
        return self._shell(body) is not None

    def follows_tool(self, body):
        return body["messages"][-1]["role"] == "tool"

    def stream(self, step, body, serial):
        if isinstance(step, Shell):
            function = {"name": self._shell(body), "arguments": json.dumps({"command": step.command})}
            call = {"index": 0, "id": f"call_{serial}", "type": "function", "function": function}
            delta, why = {"tool_calls": [call]}, "tool_calls"
        else:
            delta, why = {"content": step.text}, "stop"
        chunk = {"id": f"chat_{serial}", "object": "chat.completion.chunk", "created": 0, "model": body["model"]}
        counts = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
        yield chunk | {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
        yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": why}], "usage": counts}
        yield "[DONE]"

    def _shell(self, body):
        offered = (tool["function"]["name"] for tool in body.get("tools") or ())
        return next((name for name in offered if name in ("bash", "Bash", "run_shell_command")), None)


class GenerateContent:
    """Google's wire format."""

    route = ":streamGenerateContent"

    def offers_tools(self, body):
        return any(group.get("functionDeclarations") for group in body.get("tools") or ())

    def follows_tool(self, body):
        return any("functionResponse" in part for part in body["contents"][-1]["parts"])

    def stream(self, step, body, serial):
        if isinstance(step, Shell):
            part = {"functionCall": {"name": "run_shell_command", "args": {"command": step.command}}}
        else:
            part = {"text": step.text}
        yield {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110},
        }


WIRES = [Messages(), Responses(), Chat(), GenerateContent()]


def strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


@dataclass
class Asked:
    """One request that offered tools."""

    route: str
    body: dict
    follows_tool: bool

    @property
    def text(self):
        """Everything that the model was shown."""
        return "\n".join(strings(self.body))


class Endpoint(ThreadingHTTPServer):
    """Set `model` to a function from `Asked` to `Say`, `Shell` or `Fail`. Each reply costs 100 tokens in, 10 out."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.asked = []
        self.model = lambda asked: Say("ok")
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def runs(self, command):
        """A model that answers each prompt with one shell command, and then stops."""
        self.model = lambda asked: Say("Done.") if asked.follows_tool else Shell(command)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        wire = next((wire for wire in WIRES if self.path.partition("?")[0].endswith(wire.route)), None)
        if wire is None:
            return self._reply(404, "application/json", "{}")
        step = Say("ok")
        if wire.offers_tools(body):
            self.server.asked.append(asked := Asked(wire.route, body, wire.follows_tool(body)))
            step = self.server.model(asked)
        if isinstance(step, Fail):
            return self._reply(step.status, "application/json", json.dumps(step.body), step.headers)
        events = wire.stream(step, body, len(self.server.asked))
        return self._reply(200, "text/event-stream", "".join(map(_server_sent, events)))

    def _reply(self, status, content_type, text, headers=None):
        self.send_response(status)
        for name, value in {
            "content-type": content_type,
            "content-length": len(text.encode()),
            **(headers or {}),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *args):
        pass


def _server_sent(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    return (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
