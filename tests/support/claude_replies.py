"""More of what Anthropic's API can answer than `endpoint.py` scripts: any tool's call, and headers on a success."""

import json
from dataclasses import dataclass

from support import endpoint as scripted


@dataclass
class Tool:
    name: str
    arguments: dict


class _AnyTool(scripted.Messages):
    def stream(self, step, body, serial):
        if not isinstance(step, Tool):
            yield from super().stream(step, body, serial)
            return
        for event in super().stream(scripted.Shell(""), body, serial):
            if event["type"] == "content_block_start":
                event["content_block"]["name"] = step.name
            if event["type"] == "content_block_delta":
                event["delta"]["partial_json"] = json.dumps(step.arguments)
            yield event


def takes_steps(endpoint, monkeypatch, *steps):
    """A model that makes these calls, one after another, and then stops."""
    monkeypatch.setattr(scripted, "WIRES", [_AnyTool(), *scripted.WIRES])
    remaining = iter(steps)
    endpoint.model = lambda asked: next(remaining, scripted.Say("Done."))


def adds_headers(endpoint, headers):
    class WithHeaders(endpoint.RequestHandlerClass):
        def end_headers(self):
            for name, value in headers.items():
                self.send_header(name, str(value))
            super().end_headers()

    endpoint.RequestHandlerClass = WithHeaders


def records_header(endpoint, name):
    """Returns a list that gets the header's value from each request, whatever its route."""
    values = []

    class Recording(endpoint.RequestHandlerClass):
        def end_headers(self):
            values.append(self.headers.get(name, ""))
            super().end_headers()

    endpoint.RequestHandlerClass = Recording
    return values
