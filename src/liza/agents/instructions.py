"""Fitting a turn's standing instructions to its CLI, so that each text reaches the model once."""

from pathlib import Path

from liza.agents.spec import TurnSpec
from liza.hooks import documents
from liza.hooks.clis import CLIS

_INLINE = 60_000  # Bytes. Codex takes them, quoted, as one argument, and Linux caps that at 128 KiB.


def for_cli(spec: TurnSpec, worktree: Path, attachments: Path) -> str:
    cli, text = CLIS.get(spec.cli), spec.contract
    loaded = {path: documents.read(path) for path in cli.reads(worktree)} if cli else {}
    for path in filter(documents.is_our_link, loaded):
        text = text.replace(loaded[path], "", 1).lstrip()
    preferred = (*(cli.project_files if cli else ()), *documents.PROJECT_NOTES)
    name = next((name for name in preferred if name in spec.project_notes), None)
    if name and worktree / name not in loaded and spec.project_notes[name] not in loaded.values():
        text += f"\n[The project's {name}]\n{spec.project_notes[name]}\n"
    if len(data := text.encode()) <= _INLINE:
        return text
    (attachments / "instructions.md").write_bytes(data[_INLINE:])
    return f"{data[:_INLINE].decode(errors='ignore')}\n[Before you start, read the rest: $LIZA_FILES/instructions.md]\n"
