"""`protected-path` and `instructions-changed`: files that a change may not touch, or not without a reason."""

import re
import shlex
from collections.abc import Collection

from liza.gates.results import format_list
from liza.gates.spec import CheckSpec
from liza.model.config import PROJECT_FILE, path_matcher
from liza.model.evidence import Finding, Strength

# What coding CLIs load as instructions, in any letter case, since some file systems ignore it.
_INSTRUCTIONS = re.compile(
    r"^GUARDRAILS\.md$|^\.github/(copilot-instructions\.md$|instructions/)|^opencode\.jsonc?$|^\.mcp\.json$"
    r"|(^|/)(AGENTS|CLAUDE|GEMINI|QWEN)(\.local|\.override)?\.md$"
    r"|(^|/)\.(claude|codex|agents|gemini|qwen|opencode|cursor|cursorrules|windsurfrules|clinerules)(/|$)",
    re.IGNORECASE,
)


def protected_paths(spec: CheckSpec, changed: Collection[str]) -> list[str]:
    is_protected = path_matcher(spec.config.protected)
    is_opened = path_matcher(spec.opened_paths)
    return [path for path in changed if (path == PROJECT_FILE or is_protected(path)) and not is_opened(path)]


def protected(spec: CheckSpec, changed: Collection[str]) -> Finding | None:
    paths = protected_paths(spec, changed)
    if not paths:
        return None
    detail = f"The project protects {format_list(paths)}"
    if spec.by_person:
        return Finding("protected-path", Strength.ANSWER, detail, "put it back as the base has it.")
    ask = f"if the work needs it, say why with `{spec.wording.block}`"
    if spec.task:
        opening = shlex.join(["liza", "open-path", spec.task, *paths[:10]])
        ask += f", and ask the human to run `{opening}`"
    return Finding("protected-path", Strength.REFUSE, detail, f"put it back as the base has it; {ask}.")


def instructions(spec: CheckSpec, changed: Collection[str]) -> Finding | None:
    already_named = set(protected_paths(spec, changed))
    paths = [path for path in changed if _INSTRUCTIONS.search(path) and path not in already_named]
    if not paths:
        return None
    detail = f"What later agents are told has changed: {format_list(paths)}"
    return Finding("instructions-changed", Strength.ANSWER, detail, "put it back.")
