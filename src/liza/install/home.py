"""`~/.liza`: the user's copies of the contract and the skills."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from itertools import count
from pathlib import Path

from liza import assets
from liza.hooks import documents
from liza.hooks.clis import CLIS
from liza.install import receipt
from liza.install.changes import File, Link
from liza.install.receipt import Receipt, Report

# Written for the user to change, so `--force` passes them over.
PERSONAL = (documents.TOOLS, documents.LETTER)


def receipt_path() -> Path:
    return documents.home() / "installed.json"


def opened(report: Report) -> AbstractContextManager[Receipt]:
    return receipt.opened(receipt_path(), report)


def shipped() -> list[File]:
    sources = {path.name: path for path in assets.path("contracts").glob("*.md")}
    for path in assets.path("skills").rglob("*"):
        if path.is_file() and "__pycache__" not in path.parts:
            sources[str(path.relative_to(assets.path()))] = path
    return [File(str(documents.home() / name), path.read_bytes().decode()) for name, path in sorted(sources.items())]


def skill_links(folder: Path) -> list[Link]:
    found = sorted(documents.skills().glob("*/SKILL.md"))
    return [Link(str(folder / "skills" / path.parent.name), str(path.parent)) for path in found]


def skills_group(provider: str) -> str:
    """The receipt's group for the links in a provider's own folder."""
    return f"skills of {provider}"


def set_up(record: Receipt, providers: Iterable[str], *, force: bool = False) -> None:
    """Install or upgrade. Providers that were chosen before get any new skills too."""
    if force:
        _move_edited_files_aside(record)
    record.sync("home", shipped())
    earlier = [name for name in CLIS if skills_group(name) in record.installed.groups]
    for name in dict.fromkeys([*earlier, *providers]):
        record.sync(skills_group(name), skill_links(CLIS[name].folder))


def _move_edited_files_aside(record: Receipt) -> None:
    for change in shipped():
        path = change.file
        if path.name not in PERSONAL and _is_edited(record, change):
            names = (Path(f"{path}.bak{number or ''}") for number in count())
            backup = next(name for name in names if not name.exists())
            path.rename(backup)
            record.report.notes.append(f"Your {path.name} is saved as {backup}.")


def _is_edited(record: Receipt, current: File) -> bool:
    """Whether the file is neither as this version ships it, nor as an earlier one installed it."""
    earlier = [change for change in record.installed.changes() if change.path == current.path]
    return current.file.is_file() and not any(change.is_applied() for change in (current, *earlier))
