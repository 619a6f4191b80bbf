"""Reading what pre-commit prints."""

import re

from liza.util.text import one_line

_STATUS = re.compile(r"^.*\.{3}(?:\(no files to check\))?(Passed|Failed|Skipped)$", re.MULTILINE)
_HOOK_ID = re.compile(r"^- hook id: (.+)$", re.MULTILINE)
_HEADER = re.compile(r"^- hook id: .+\n?(?:- (?:duration: |exit code: |files were modified).*\n?)*", re.MULTILINE)
_CRASH = re.compile(r"^An (unexpected )?error has occurred: ", re.MULTILINE)
_NO_PROGRAM = re.compile(
    r"^Executable `.*` (not found|is not executable|is a directory)$|^\S*python[\d.]*: No module named .*", re.MULTILINE
)
_SHELL_FOUND_NO_PROGRAM = "\n- exit code: 127\n"
_CHATTER = re.compile(r"\[(INFO|WARNING)\]|Check the log at |(stdout|stderr):( \(none\))?$|return code: ")
_CAUSE = re.compile(r"(fatal|error|\w+Error): ", re.IGNORECASE)
_LONGEST_CAUSE = 300


def statuses(output: str) -> list[str]:
    """Passed, Failed or Skipped, for each hook."""
    return _STATUS.findall(output)


def reported_ids(output: str) -> set[str]:
    """The hooks that failed, and those that are set to be verbose."""
    return set(_HOOK_ID.findall(output))


def hook_output(output: str) -> str:
    """What the one hook of a run printed, without pre-commit's own lines."""
    header = _HEADER.search(output)
    if not header:
        return ""
    return output[header.end() :].strip("\n")


def stopped_early(output: str) -> bool:
    """In a run that failed: pre-commit itself gave up, so no hook is the reason."""
    return not reported_ids(output) or bool(_CRASH.search(output))


def could_not_fetch(output: str) -> bool:
    return stopped_early(output) and "'fetch', 'origin'" in output


def why_not_run(output: str) -> str:
    """For a run that failed: what kept a hook from running. Empty if the hooks ran and found fault."""
    if stopped_early(output):
        return _own_error(output)
    missing = _NO_PROGRAM.search(output)
    if missing:
        return one_line(missing[0], _LONGEST_CAUSE)
    if _SHELL_FOUND_NO_PROGRAM in f"{output}\n":
        return one_line(hook_output(output), _LONGEST_CAUSE) or "a program was not found"
    return ""


def _own_error(output: str) -> str:
    lines = [line.strip() for line in output.splitlines()]
    lines = [line for line in lines if line and not _CHATTER.match(line)]
    causes = [line for line in lines if _CAUSE.match(line)]
    return one_line(" ".join(causes or lines), _LONGEST_CAUSE) or "pre-commit failed and printed nothing"
