"""Where each coding CLI looks for instructions and skills."""

import os
from pathlib import Path
from typing import NamedTuple


class Cli(NamedTuple):
    title: str
    executable: str
    project_files: tuple[str, ...]  # It reads the first that exists.
    home: str  # Its folder, under the user's.
    global_name: str = ""  # In that folder.
    variable: str = ""  # Moves that folder.
    override: str = ""  # Read instead of the usual file, in either place.

    @property
    def folder(self) -> Path:
        if self.variable and (moved := os.environ.get(self.variable)):
            return Path(moved)
        if self.home.startswith(".config/") and (config := os.environ.get("XDG_CONFIG_HOME")):
            return Path(config, self.home.removeprefix(".config/"))
        return Path.home() / self.home

    @property
    def global_file(self) -> Path | None:
        return self.folder / self.global_name if self.global_name else None

    def reads(self, project: Path) -> list[Path]:
        """The instruction files that it loads by itself when started in `project`."""
        shared = [self.global_file, CLIS["claude"].global_file if self.executable == "opencode" else None]
        local = [project / self.override, *(project / name for name in self.project_files)]
        loaded = []
        for choices in (local, [self.folder / self.override, *filter(None, shared)]):
            existing = [path for path in choices if path.is_file()]
            loaded += existing[:1]
        return loaded


CLIS = {
    "claude": Cli("Claude Code", "claude", ("CLAUDE.md", "AGENTS.md"), ".claude", "CLAUDE.md", "CLAUDE_CONFIG_DIR"),
    "codex": Cli("Codex", "codex", ("AGENTS.md",), ".codex", "AGENTS.md", "CODEX_HOME", "AGENTS.override.md"),
    "opencode": Cli("OpenCode", "opencode", ("AGENTS.md", "CLAUDE.md"), ".config/opencode", "AGENTS.md"),
    "gemini": Cli("Gemini CLI", "gemini", ("GEMINI.md",), ".gemini", "GEMINI.md"),
    "qwen": Cli("Qwen Code", "qwen", ("QWEN.md",), ".qwen", "QWEN.md", "QWEN_HOME"),
    "cursor": Cli("Cursor", "cursor-agent", ("AGENTS.md",), ".cursor"),
    "kimi": Cli("Kimi Code", "kimi", ("AGENTS.md",), ".kimi-code", "AGENTS.md", "KIMI_CODE_HOME"),
    "devin": Cli("Devin", "devin", (".windsurf/rules/liza.md",), ".config/devin"),
    "mistral": Cli("Mistral Vibe", "vibe", (), ".vibe", "prompts/liza.md", "VIBE_HOME"),
    "copilot": Cli("Copilot", "copilot", ("AGENTS.md",), ".copilot", "copilot-instructions.md", "COPILOT_HOME"),
    "pi": Cli(
        "pi", "pi", ("AGENTS.md", "CLAUDE.md"), ".pi/agent", "AGENTS.md", "PI_CODING_AGENT_DIR", "AGENTS.override.md"
    ),
}
