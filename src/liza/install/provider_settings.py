"""The hooks and settings of the three CLIs that can be given more than a link."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from liza import assets
from liza.hooks import declaration, documents, session, session_state, stop_check
from liza.hooks.clis import CLIS
from liza.install import changes
from liza.install.changes import Change, File, LeftAlone, Lines, Setting
from liza.install.receipt import Installed

HOOK_FILES = {"claude": ".claude/settings.json", "codex": ".codex/hooks.json"}
PROVIDERS = (*HOOK_FILES, "opencode")

_PROJECT_FOLDER = {"claude": "$CLAUDE_PROJECT_DIR", "codex": "$(git rev-parse --show-toplevel)"}
_SESSION_STARTS = "startup|clear|compact"  # A resumed conversation has the text already.
_ALLOWED = ("Bash(liza:*)", "Skill", "Read(~/.liza/*.md)", "Read(~/.liza/skills/**)")
_ALLOWED_GIT = ("status", "diff", "log", "show")


def wanted(name: str, root: Path, chosen: Installed) -> Iterator[Change]:
    """The changes to a project that one provider needs, beside its link."""
    if name in HOOK_FILES:
        yield _launcher(name, root, chosen)
        for event, group in hooks(name, chosen.features).items():
            yield Setting(str(root / HOOK_FILES[name]), ("hooks", event), group)
    if name == "claude":
        yield from _for_claude(root, chosen.system_prompt)
    if name == "codex" and chosen.system_prompt:
        line = f"developer_instructions = {declaration.toml(_contract(name, root))}\n"
        yield Lines(str(root / ".codex/config.toml"), line, first=True)
    if name == "opencode":
        for path in session.missing(CLIS[name], root):
            yield Setting(str(root / ".opencode/opencode.json"), ("instructions",), _portable(path, root))


def hooks(name: str, features: Collection[str] = ()) -> dict[str, declaration.Group]:
    """The hooks by event. They name nothing of this machine and need the launcher, so they can be committed."""
    run = f'h="{_PROJECT_FOLDER[name]}/.{name}/hooks/liza"; [ ! -f "$h" ] || sh "$h"'
    if name == "codex":
        start = declaration.group(_SESSION_STARTS, f"{run} session 0", additionalContextLimit=0)
    else:
        start = declaration.group(_SESSION_STARTS, *(f"{run} session {part + 1}" for part in range(session.PARTS)))
    groups = {"SessionStart": start, "PreToolUse": declaration.guard(f"{run} guard")}
    if features:
        groups["UserPromptSubmit"] = declaration.group_without_matcher(f"{run} prompt")
    if session_state.STOP_CHECK in features:
        groups["Stop"] = declaration.group_without_matcher(f"{run} stop", timeout=stop_check.CHECK_SECONDS + 100)
    return groups


def codex_config() -> Path:
    return CLIS["codex"].folder / "config.toml"


def codex_trust(root: Path, features: Collection[str]) -> Iterator[Change]:
    """Codex runs a project's hook only if the user's own settings trust both. We vouch for no hook but ours."""
    config = codex_config()
    source = root / HOOK_FILES["codex"]
    yield Lines(str(config), f'\n[projects.{declaration.toml(str(root))}]\ntrust_level = "trusted"\n')
    for event, group in hooks("codex", features).items():
        with suppress(LeftAlone):  # It has been reported.
            if Setting(str(source), ("hooks", event), group).is_applied():
                index = changes.parse(source)["hooks"][event].index(group)
                key, digest = declaration.codex_trust(source, event, index, group)
                yield Lines(str(config), f'\n[hooks.state.{declaration.toml(key)}]\ntrusted_hash = "{digest}"\n')


def has_earlier_launcher(name: str, root: Path) -> bool:
    """The launcher of an earlier version still works, but names no CLI, so its guard denies where it could ask."""
    return f"= guard ] && exec {declaration.command('guard')}" in documents.read(root / f".{name}/hooks/liza")


def _launcher(name: str, root: Path, chosen: Installed) -> File:
    """The script that the hooks call. It names this machine's Python."""
    path = f".{name}/hooks/liza"
    cli_and_root = f'{name} "${{0%/{path}}}"'
    session_line = [declaration.command("session"), '"$2"', cli_and_root]
    if chosen.system_prompt:
        session_line.append("without-contract")
    pairing_line = [declaration.command("pairing"), '"$1"', cli_and_root, *chosen.features]
    text = (
        "# Written by `liza init` for this machine.\n"
        f'[ "$1" = session ] && exec {" ".join(session_line)}\n'
        f"exec {' '.join(pairing_line)}\n"
    )
    return File(str(root / path), text)


def _for_claude(root: Path, system_prompt: bool) -> Iterator[Change]:
    for rule in (*_ALLOWED, *(f"Bash(git {verb}:*)" for verb in _ALLOWED_GIT)):
        yield Setting(str(root / HOOK_FILES["claude"]), ("permissions", "allow"), rule)
    yield File(str(root / ".claudeignore"), assets.path("templates", "claudeignore").read_text(encoding="utf-8"))
    if system_prompt:  # An output style is the one setting that adds to its system prompt.
        header = "---\nname: liza\ndescription: The Liza contract\nkeep-coding-instructions: true\n---\n\n"
        yield File(str(root / ".claude/output-styles/liza.md"), header + _contract("claude", root))
        yield Setting(str(root / ".claude/settings.local.json"), ("outputStyle",), "liza", listed=False)


def _contract(name: str, root: Path) -> str:
    paths = [path for path in session.missing(CLIS[name], root) if path.name in (documents.CORE, documents.PAIRING)]
    return "\n\n".join(map(documents.read, paths)) + "\n"


def _portable(path: Path, root: Path) -> str:
    if path.parent == root:
        return path.name
    if path.parent == documents.home():
        return f"~/.liza/{path.name}"
    return str(path)
