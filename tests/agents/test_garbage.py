"""Whatever a CLI prints or an agent sends, the answer is a result or a clear refusal."""

import json
import re
import tracemalloc
from contextlib import suppress

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from liza import client
from liza.agents import turn_socket
from liza.agents.providers import catalog
from liza.agents.spec import Request
from liza.agents.transcript import Transcript
from liza.git.private import Work
from liza.model.config import Route
from liza.model.turn import TurnResult
from liza.operations.agent import seats, turns
from liza.operations.workspace import Workspace
from liza.supervisor.calls import AgentCalls
from liza.util import times


def examples(number):
    return settings(
        max_examples=number, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
    )


ODD = [10**30, -1, 1e308, "\0", "\ud800", "--flag", "usage limit, try again in " + "9" * 400 + "d", "9" * 5000]
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.sampled_from(ODD)
JUNK = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=3), inner), max_leaves=4)

_COUNTS = {"input_tokens": 1, "output_tokens": 1, "cached": 1, "cached_input_tokens": 1}
_CALL = {"type": "tool_use", "name": "Bash", "input": {"command": "ls"}}
_ERROR = {"message": "usage limit", "statusCode": 429, "responseHeaders": {"retry-after": "5"}}
EVENTS = {
    "claude": [
        {"type": "system", "subtype": "init", "session_id": "s", "model": "m"},
        {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 1}},
        {"type": "assistant", "message": {"id": "m", "usage": _COUNTS, "content": [_CALL]}},
        {"type": "result", "usage": _COUNTS, "total_cost_usd": 1, "result": "no", "api_error_status": 429},
    ],
    "codex": [
        {"type": "thread.started", "thread_id": "s"},
        {"type": "turn.completed", "usage": _COUNTS},
        {"type": "turn.failed", "error": _ERROR},
    ],
    "opencode": [
        {"type": "step_start", "sessionID": "s"},
        {"type": "tool_use", "part": {"tool": "bash", "state": _CALL}},
        {"type": "step_finish", "part": {"reason": "stop", "cost": 1, "tokens": {"input": 1, "cache": {"read": 1}}}},
        {"type": "error", "error": {"name": "APIError", "data": _ERROR}},
    ],
    "gemini": [
        {"type": "init", "session_id": "s", "model": "m"},
        {"type": "result", "status": "error", "error": _ERROR, "stats": _COUNTS},
    ],
    "copilot": [
        {"type": "session.error", "data": {"errorType": "quota"} | _ERROR},
        {"type": "result", "sessionId": "s", "exitCode": 0},
    ],
    "pi": [
        {"type": "message_end", "message": {"role": "assistant", "content": [], "usage": {"cost": {"total": 1}}}},
        {"type": "agent_end", "messages": [{"stopReason": "error", "errorMessage": "429: usage limit"}]},
    ],
    "cursor": [
        {"type": "tool_call", "subtype": "started", "tool_call": {"function": {"name": "f", "arguments": "{}"}}},
        {"type": "result", "usage": {"inputTokens": 1}},
    ],
    "acp:agent": [{"session": "s"}, {"cost_usd": 1}, {"stop": "end_turn", "usage": _COUNTS}, {"error": "", "code": 1}],
}


def damaged(value):
    """The value with junk at any depth. Pure noise would never get past a parser's first test."""
    if isinstance(value, dict):
        kept = st.fixed_dictionaries({key: item_of(key, item) for key, item in value.items()})
    else:
        kept = st.tuples(*map(damaged, value)) if isinstance(value, list) else st.just(value)
    return st.integers(0, 3).flatmap(lambda die: JUNK if die == 3 else kept)


def item_of(key, item):
    return st.just(item) if key == "type" else damaged(item)


@pytest.mark.slow
@pytest.mark.parametrize("cli", EVENTS)
def test_any_stream_gives_a_result_that_can_be_stored_and_shown(cli):
    @examples(60)
    @given(st.lists(st.one_of(*map(damaged, EVENTS[cli])).map(json.dumps) | st.text(), max_size=5), st.integers(0, 1))
    def check(lines, code):
        transcript = Transcript(catalog.provider(cli), None, None)
        for line in lines:
            transcript.on_stdout(line)

        result = transcript.result(code, None)

        assert msgspec.json.decode(stored := msgspec.json.encode(result), type=TurnResult) == result
        assert len(stored) < 10_000
        assert not result.session or re.fullmatch(r"\w\S*", result.session.id)
        assert not result.usage or 0 <= result.usage.tokens < 2**63
        assert times.local(result.resets_at or 0)

    check()


@pytest.mark.slow
@pytest.mark.parametrize("cli", EVENTS)
def test_a_stream_of_noise_is_a_crash_that_says_so_and_is_not_held_in_memory(cli):
    transcript = Transcript(catalog.provider(cli), None, None)
    tracemalloc.start()
    for number in range(100):
        transcript.on_stdout("[" * 100_000 + str(number))
        transcript.on_stderr("e" * 100_000 + str(number))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    result = transcript.result(0, None)

    assert peak < 2 << 20
    assert result.outcome == "crashed" and "no result in its output" in result.detail


class NoSecrets:
    __call__ = keeping_names = staticmethod(str)


@examples(200)
@given(st.binary() | st.lists(st.binary() | st.integers().map(b"%d".__mod__)).map(client.pack))
def test_any_bytes_on_the_socket_are_a_request_or_the_one_error_that_is_answered(data):
    with suppress(ValueError):
        request = turn_socket.decode(data, NoSecrets())
        assert sum(map(len, request.argv)) <= len(data)


COMMANDS = [
    "get tasks _ --format _",
    "get _ _",
    "write-checkpoint a --intent _ --validation-plan _ --files-to-modify _",
    "set-task-output a --output -",
    "submit-for-review a _ --explain _ --contest _",
    "submit-verdict b REJECTED --objection _ --rule _",
    "add-task --id _ --desc _ --done _ --spec _ --depends _ --priority _",
    "add-tasks --tasks-file -",
    "supersede-task _ _ --reason _",
    "_ _",
]
WORDS = st.sampled_from(["a", "1", "1=x", "x::y", "json", "", "\0", "../x", "9" * 5000, "²=x"]) | st.text(max_size=8)
DOCUMENTS = [
    [{"desc": "d", "done_when": "d", "scope": "s", "spec_ref": "specs/vision.md", "depends_on": []}],
    [{"id": "new", "desc": "d", "done": "d", "spec": "specs/vision.md", "priority": 1, "depends": ["a"]}],
]
FILES = st.binary() | st.one_of(*map(damaged, DOCUMENTS)).map(lambda tree: json.dumps(tree).encode())


def test_any_request_gets_a_reply_or_a_refusal_with_a_remedy(project):
    project.init(tasks=["a"])
    workspace = Workspace(project.root)
    calls, route, me = AgentCalls(workspace), Route(project.cli), seats.this_process()
    calls.closing = True  # Nothing here runs gates, so nothing may wait for them.
    coder = turns.begin(workspace, "coder-1", "a", route, me)
    orchestrator = turns.begin(workspace, "orchestrator-1", None, route, me)

    @examples(300)
    @given(st.sampled_from(COMMANDS), FILES, st.data())
    def check(command, file, data):
        argv = [data.draw(WORDS) if word == "_" else word for word in command.split()]
        turn = orchestrator if command.startswith(("add-", "supersede-")) else coder
        request = Request([*argv, "--json"], {"-": file}, Work(workspace.board.goal.tip))

        response = calls._answer(turn.id, request)

        reply = json.loads(response.stdout)
        assert reply["ok"] or (reply["error"]["remedy"] and reply["error"]["code"] != "internal"), reply

    check()
