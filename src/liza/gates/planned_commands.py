"""`validation-cannot-run`: trying the commands that a plan gives its tasks, before anyone has to make them pass."""

import re
import shlex
import time
from collections.abc import Iterator, Sequence

from liza.checkouts.checkout import Checkout, CommandRun
from liza.gates import cannot_run
from liza.gates.context import Context
from liza.gates.results import format_list
from liza.model.evidence import Check, Finding, Strength
from liza.model.task import Subtask

_EACH, _ALL = 5, 60  # Seconds. A command that is still going by then has shown that it can run.
_PURPOSE = "A planned task's validation, only to see that it can run"
_PROGRAM_NAME = re.compile(r"\w[\w.+-]*")
_REMEDY = "correct the command. If a task adds what is missing, name that in the task's `desc` or `scope`."


def findings(context: Context) -> Iterator[Finding]:
    """They may well fail, since the work is yet to be done."""
    entries = context.spec.planned
    commands = dict.fromkeys(command for entry in entries for command in entry.validation)
    commands.pop(context.test_command or "", None)
    if not commands:
        return
    problems, doubts, untried = [], [], []
    with context.runs.checkout(context.spec.commit) as checkout:
        deadline = time.monotonic() + _ALL
        for command in commands:
            if time.monotonic() > deadline:
                untried.append(command)
                continue
            run = checkout.shell(command, timeout=_EACH)
            context.runs.checks.append(Check(command, run.code, run.duration, output=run.tail, purpose=_PURPOSE))
            certain, possible = _obstacles(checkout, run, entries)
            problems += [f"`{command}`: {problem}" for problem in certain]
            doubts += [f"`{command}`: {problem}" for problem in possible]
    if problems:
        yield Finding("validation-cannot-run", Strength.REFUSE, "\n".join([*problems, *doubts]), _REMEDY)
    elif doubts:
        yield Finding("validation-cannot-run", Strength.ANSWER, "\n".join(doubts), _REMEDY)
    if untried:
        yield Finding("validation-not-tried", Strength.NOTE, f"There was no time to try {format_list(untried)}")


def _obstacles(checkout: Checkout, run: CommandRun, entries: Sequence[Subtask]) -> tuple[list[str], list[str]]:
    """Those that are certain, and those that a task might remove without the plan saying so."""
    not_found = [*cannot_run.missing_programs(run), *cannot_run.missing_behind_wrappers(run)]
    programs = dict.fromkeys([*not_found, *_not_installed(checkout, run.command)])
    certain = list(filter(None, [cannot_run.syntax_error(run)]))
    possible = []
    for name in (*programs, *cannot_run.missing_targets(run)):
        if _is_planned(name, entries):
            continue
        is_in_project = ("/" in name or name.endswith(".sh")) and not name.startswith("/")
        if name in programs and not is_in_project:
            certain.append(f"there is no program {name}")
        else:
            possible.append(f"{name} was not found")
    return certain, possible


def _not_installed(checkout: Checkout, command: str) -> list[str]:
    """The programs that the run may not have reached, because an earlier one failed."""
    later = [words[0] for words in cannot_run.simple_commands(command)[1:]]
    names = [name for name in later if _PROGRAM_NAME.fullmatch(name)]
    changes_environment = re.search(r"PATH=|(^|[;&]\s*)(\.|source|eval)\s", command)
    if not names or changes_environment:
        return []
    look_up = f'for name in {shlex.join(names)}; do command -v "$name" >/dev/null || echo "$name"; done'
    return [name for name in checkout.shell(look_up, timeout=_EACH).output.split() if name in names]


def _is_planned(name: str, entries: Sequence[Subtask]) -> bool:
    """Whether the plan says that some task makes or installs it."""
    path = name.removeprefix("./")
    folder = path.rpartition("/")[0]
    mention = re.compile(rf"(?<![\w-]){re.escape(path)}(?![\w-])")
    for entry in entries:
        in_scope = [word.strip("`").rstrip("/*") for word in re.split(r"[\s,;]+", entry.scope)]
        if mention.search(f"{entry.desc}\n{entry.scope}") or (folder and folder in in_scope):
            return True
    return False
