"""`protected-path` and `instructions-changed`: files that a change may not touch, or not without a reason."""

import re
import shlex
from collections.abc import Collection

from liza import assets
from liza.gates.change import Change
from liza.gates.results import format_list
from liza.gates.spec import CheckSpec
from liza.hooks.documents import GUARDRAILS
from liza.model.config import PROJECT_FILE, path_matcher
from liza.model.evidence import Finding, Strength
from liza.model.places import places_of_files

# What coding CLIs load as instructions, in any letter case, since some file systems ignore it.
_INSTRUCTIONS = re.compile(
    r"^GUARDRAILS\.md$|^\.github/(copilot-instructions\.md$|instructions/)|^opencode\.jsonc?$|^\.mcp\.json$"
    r"|(^|/)(AGENTS|CLAUDE|GEMINI|QWEN)(\.local|\.override)?\.md$"
    r"|(^|/)\.(claude|codex|agents|gemini|qwen|opencode|kimi-code|pi|vibe|cursor|cursorrules|windsurfrules|clinerules)(/|$)",
    re.IGNORECASE,
)


def protected_paths(spec: CheckSpec, changed: Collection[str]) -> list[str]:
    is_protected = path_matcher(spec.config.protected)
    is_opened = path_matcher(map(_from_the_top, spec.opened_paths))
    guarded = [path for path in changed if path == PROJECT_FILE or is_protected(path)]
    # A file's own name opens it, even one such as [id].tsx that reads as a pattern.
    return [path for path in guarded if path not in spec.opened_paths and not is_opened(path)]


def _from_the_top(pattern: str) -> str:
    """Opening LICENSE does not open vendor/LICENSE."""
    return "/" + pattern.removeprefix("./").removeprefix("/")


def protected(spec: CheckSpec, changed: Collection[str]) -> Finding | None:
    paths = protected_paths(spec, changed)
    if not paths:
        return None
    detail = f"The project protects {format_list(paths)}"
    places = places_of_files(paths)
    if spec.by_person:
        return Finding("protected-path", Strength.ANSWER, detail, "put it back as the base has it.", places=places)
    ask = f"if the work needs it, say why with `{spec.wording.block}`"
    if spec.task:
        opening = f"{spec.wording.liza} open-path {shlex.join([spec.task, *paths[:10]])}"
        ask = f"if the work needs it, ask with `{spec.wording.block} --for-human` that the human run `{opening}`"
    return Finding("protected-path", Strength.REFUSE, detail, f"put it back as the base has it; {ask}.", places=places)


def instructions(spec: CheckSpec, change: Change) -> Finding | None:
    already_named = set(protected_paths(spec, change.paths))
    paths = [path for path in change.paths if _INSTRUCTIONS.search(path) and path not in already_named]
    if GUARDRAILS in paths and _adds_the_starter(change):
        paths.remove(GUARDRAILS)
    if not paths:
        return None
    detail = f"What later agents are told has changed: {format_list(paths)}"
    return Finding("instructions-changed", Strength.ANSWER, detail, "put it back.", places=places_of_files(paths))


def _adds_the_starter(change: Change) -> bool:
    """`liza init` leaves it, and it has no rules."""
    starter = assets.path("templates", GUARDRAILS).read_text(encoding="utf-8")
    return change.is_new(GUARDRAILS) and change.versions(GUARDRAILS)[1] == starter
