"""Scripted agents that print Claude Code's events, added as a user adds a CLI: in ~/.liza/providers.yaml."""

import json
import shlex
import textwrap

_PRELUDE = """
import atexit

def emit(**event):
    print(json.dumps(event), flush=True)

RESULT = {"is_error": False, "usage": {"input_tokens": 100, "output_tokens": 10}}

def report():
    emit(type="result", **RESULT)

def fail(text, **more):
    RESULT.update(is_error=True, result=text, **more)
    sys.exit(0)

def hit_limit(seconds):
    emit(type="rate_limit_event", rate_limit_info={"status": "rejected", "resetsAt": int(time.time() + seconds)})
    fail("You've hit your limit", api_error="usage_limit_reached")

emit(type="system", subtype="init", session_id=f"{ROLE}-{TASK}", model="scripted")
atexit.register(report)
"""


def streaming(project, source="", **entry):
    """Returns the CLI's name. Its script may call `hit_limit` and `fail`, and change `RESULT`, printed at its exit."""
    program = project.script(_PRELUDE + textwrap.dedent(source), "streaming")
    return add_as_streaming(project, program, **entry)


def add_as_streaming(project, program, **entry):
    """Makes a CLI of an `exec:` program that prints those events itself."""
    command = shlex.split(program.removeprefix("exec:"))
    entries = {"streaming": {"command": command, "output": "claude", **entry}}
    project.write({".liza/providers.yaml": json.dumps(entries)}, project.home)
    return "streaming"
