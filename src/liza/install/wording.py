"""Telling a person what was installed or removed."""

import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from liza.commands import formats
from liza.commands.call import Reply
from liza.hooks import documents
from liza.hooks.clis import CLIS
from liza.install.receipt import Report


def reply(report: Report, root: Path | None, closing: str, idle: str = "Nothing was changed.") -> Reply:
    """`idle` is said if nothing was written or removed."""
    written = {path: f"{path} -> {target}" if target else path for path, target in report.written.items()}
    removed = {path: f"Liza's part of {path}" if os.path.lexists(path) else path for path in report.removed}
    rows = [("wrote", line) for line in _with_skills_counted(written)]
    rows += [("removed", line) for line in _with_skills_counted(removed)]
    rows += [("kept", f"{path}, which {reason}") for path, reason in report.kept.items()]
    lines = [formats.table([], [(verb, short(line, root)) for verb, line in rows])] if rows else []
    lines += [short(note, root) for note in report.notes]
    lines += [f"warning: {short(warning, root)}" for warning in report.warnings]
    if not report.written and not report.removed:
        lines.append(idle)
    return Reply(vars(report), "\n".join([*lines, closing]))


def short(text: str, root: Path | None) -> str:
    """With paths written from the project's folder or from `~`."""
    if root:
        text = text.replace(f"{root}/", "")
    return text.replace(f"{Path.home()}/", "~/")


def _with_skills_counted(lines_by_path: Mapping[str, str]) -> list[str]:
    """The lines, with one for each folder of skills in place of those of its files."""
    counts = Counter(_skills_folder(Path(path)) or line for path, line in lines_by_path.items())
    return [f"{item}/ ({count})" if isinstance(item, Path) else item for item, count in counts.items()]


def _skills_folder(path: Path) -> Path | None:
    """The folder of skills that we put this path in, if any."""
    copies = documents.home() / "skills"
    if path.is_relative_to(copies):
        return copies
    owner = path.parent.parent
    is_of_a_provider = any(owner == cli.folder or owner.name == f".{name}" for name, cli in CLIS.items())
    return path.parent if path.parent.name == "skills" and is_of_a_provider else None
