"""Records what programs outside the project can rely on: commands, options, settings and the shape of each reply.

After a release, `python -m support.surface FILE`, run in `tests/`, writes a new record for `tests/stored`.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import click

import liza
from liza.cli import main
from support import pairing
from support.project import LIZA, Project

AGENTS = """
def coder():
    if TASK == "b":
        return liza("mark-blocked", TASK, "--reason", "Unclear", "--questions", "Which?")
    if first_time():
        note("replies", ["submit-for-review (refused)", attempt("submit-for-review", TASK)])
        note("replies", ["log-discovery", attempt("log-discovery", "Slow", "--severity", "low")])
        note("replies", ["log-anomaly", attempt("log-anomaly", "spec_gap", "A gap")])
        note("replies", ["leave-note", attempt("leave-note", TASK, "--worked", "Reading")])
        note("replies", ["ship (by an agent)", attempt("ship")])
    note("replies", ["write-checkpoint", attempt("write-checkpoint", TASK, "--intent=Do", "--validation-plan=Run")])
    commit({"a.py": f"A = {time.time()}"})
    note("replies", ["submit-for-review", {"result": submit()}])

def code_reviewer():
    if first_time():
        verdict = attempt("submit-verdict", TASK, "REJECTED", "--objection", "Wrong::Make it right")
        return note("replies", ["submit-verdict", verdict])
    approve()
"""

# Typed in this order, after a run that merged `a` and left `b` blocked, with `c` waiting for it.
GOAL_COMMANDS = """
    status; get tasks; get tasks a; get goal; get config; get sprint; get metrics; get agents; get anomalies
    get discovered; get circuit_breaker; get tasks nothing; usage; logs a; analyze; validate; version; providers
    report --output report.html; config get max_turns; config set max_turns 900; config preset short-tasks
    config set max_turns many; add-human-note all Hello; get human_notes; set-discovery-disposition disc-1 deferred
    add-task --id d --desc Describe --done Done; retarget-dependency c b d --reason Why; unblock-task b --reason This
    claim-task d; set-task-output d --output missing.json; handoff d Half Rest; claim-task d; release-claim d
    recover-task d; recover-agent coder-1; supersede-task d b --reason Same; cancel-task c Unwanted
    cancel-task c Again; replan; proceed a nowhere; sprint-checkpoint; resume; pause; stop; start; sync HEAD; ship
    nonsense; cleanup --yes; status; setup --claude --yes; init --claude --yes; toolchain list; uninstall
"""
PAIR_COMMANDS = """
    pair create p.md --goal Double --sandbox off; pair join p.md --as reviewer-1; pair status p.md
    pair submit p.md plan --as doer --text Plan; pair wait p.md --as reviewer-1 --timeout 1
    pair verdict p.md CHANGES_REQUESTED --as reviewer-1 --text No; pair submit p.md code --as doer
    pair block p.md --as doer --text Why; pair leave p.md --as reviewer-1; pair stop p.md
"""


def record(project):
    """Everything as a set of lines, so that a test can name each one that a later version lacks."""
    return {
        "commands": sorted(_command_lines(main.liza, "liza")),
        "error codes": sorted(error_codes()),
        "replies": sorted(_reply_lines(project)),
    }


def _command_lines(command, name):
    yield name
    for position, argument in enumerate(item for item in command.params if isinstance(item, click.Argument)):
        yield f"{name} takes argument {position}"
        yield from (f"{name} argument {position} = {choice}" for choice in getattr(argument.type, "choices", ()))
    for option in (item for item in command.params if isinstance(item, click.Option)):
        for flag in (*option.opts, *option.secondary_opts):
            yield f"{name} {flag}" if option.is_flag else f"{name} {flag} VALUE"
            yield from (f"{name} {flag} {choice}" for choice in getattr(option.type, "choices", ()))
    if isinstance(command, click.Group):
        context = click.Context(command)
        for inner in command.list_commands(context):
            yield from _command_lines(command.get_command(context, inner), f"{name} {inner}")


def error_codes():
    sources = Path(liza.__file__).parent.rglob("*.py")
    return {code for path in sources for code in re.findall(r'\bcode(?:: str)? ?= ?"(\w+)"', path.read_text())}


def _reply_lines(project):
    project.script(AGENTS)
    lines = set(_run(project, ["init", "Build it", "--default-cli", project.cli, "--test-cmd", "true"], "init GOAL"))
    for key, value in project.json("get", "config").items():
        lines.add(f"setting {key}" if key == "default_cli" else f"setting {key} = {json.dumps(value)}")
    project.configure(sandbox_writable=project.signals)
    project.add("a", "b", {"id": "c", "depends": ["b"]})
    lines.update(_run(project, ["run"], "run"))
    for name, reply in project.notes("replies"):
        lines.update(_key_lines(reply, f"{name}: "))
    lines.update(_run_each(project, GOAL_COMMANDS))
    project.commit(pairing.PROJECT)
    lines.update(_run_each(project, PAIR_COMMANDS))
    return lines


def _run_each(project, commands):
    for number, command in enumerate(re.split(r"[;\n]", commands.strip())):
        yield from _run(project, command.split(), f"{number} {command.strip()}")


def _run(project, arguments, name):
    command = [LIZA, *arguments, "--json"]
    done = subprocess.run(command, cwd=project.root, env=project.env, input="", capture_output=True, text=True)
    reply = json.loads(done.stdout)
    yield f"{name}: exits with {done.returncode}"
    yield from _key_lines(reply, f"{name}: ")


def _key_lines(value, place):
    if isinstance(value, list):
        for item in value:
            yield from _key_lines(item, f"{place}[]")
    if isinstance(value, dict):
        for key, item in value.items():
            if "/" in key:  # A path or a command of this run, and no part of the format.
                continue
            yield f"{place}.{key} = {item}" if place.endswith(".error") and key == "code" else f"{place}.{key}"
            yield from _key_lines(item, f"{place}.{key}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        Path(sys.argv[1]).write_text(json.dumps(record(Project(Path(folder))), indent=0) + "\n")
