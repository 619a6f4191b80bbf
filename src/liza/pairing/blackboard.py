"""The Markdown file: a header that commands rewrite, above a record that they only add to."""

import os
import re
import shlex
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from liza.checkouts.manager import CheckoutManager
from liza.execution.masking import Mask
from liza.git.repo import Repo, find_root
from liza.model import config
from liza.pairing.increment import CODE, FORMAT_VERSION, Increment, Phase
from liza.util import documents, files, times, yaml_text
from liza.util.documents import InvalidValue
from liza.util.refusal import Refusal
from liza.util.text import printable

_FENCE = re.compile(r"^---[ \t]*(?:\r?\n|\Z)", re.MULTILINE)
_ENTRY = re.compile(r"^#+ .* <!-- (\d+) -->\s*$", re.MULTILINE)  # With the revision that added it.
_QUOTED = re.compile(r'"(?:\\.|[^"\\])*"')
_PROSE = ("goal", "blocked_reason", "objections", "findings")


def checkouts_of(root: Path) -> CheckoutManager:
    return CheckoutManager(Repo(root), "pairs")


class Page:
    """The file's content."""

    def __init__(self, increment: Increment, body: str, comments: tuple[str, ...] = ()) -> None:
        self.increment = increment
        self.body = body
        self.comments = comments

    def add(self, heading: str, *paragraphs: str, level: int = 3) -> None:
        title = f"{'#' * level} {heading} · {time.strftime('%Y-%m-%d %H:%M')} <!-- {self.increment.revision + 1} -->"
        self.append(printable("\n\n".join(filter(None, [title, *paragraphs]))) + "\n")

    def append(self, text: str) -> None:
        if not self.body.endswith("\n"):
            self.body += "\n"
        self.body += "\n" + text

    def since(self, revision: int) -> str:
        """The record from the first entry after that revision."""
        for entry in _ENTRY.finditer(self.body):
            if int(entry[1]) > revision:
                return self.body[entry.start() :]
        return ""

    def text(self, mask: Mask) -> str:
        header = msgspec.json.decode(msgspec.json.encode(self.increment))
        defaults = asdict(config.Config())
        changed = [key for key, value in asdict(self.increment.config).items() if value != defaults[key]]
        header["config"] = {key: header["config"][key] for key in changed}
        # Only in prose: a branch, a path or a command that was masked would no longer work.
        prose = msgspec.json.encode({key: header[key] for key in _PROSE}).decode()
        header |= msgspec.json.decode(mask(prose))
        return "\n".join(["---", *self.comments, f"{yaml_text.dump(header)}---", self.body])


class Blackboard:
    def __init__(self, path: Path, increment: Increment | None = None) -> None:
        """`increment` is for a file that is yet to be written."""
        self.path = path
        increment = increment or self._read_file().increment
        self.name = increment.name
        root = (path.parent / increment.repo_root).resolve()
        if not (root / ".git").exists():
            raise Refusal(
                f"{path} belongs to {root}, which is not a git repository.",
                remedy="move the file back, or correct `repo_root` in its header.",
            )
        self.checkouts = checkouts_of(root)
        self.repo = self.checkouts.repo
        self._copy = _copy_of(self.checkouts, self.name)

    def lock(self, purpose: str, *, wait: bool = True) -> AbstractContextManager[bool]:
        return files.locked(self.checkouts.worktree_path(f"{self.name}~{purpose}.lock"), wait=wait)

    def read(self) -> Page:
        with self.editing() as page:
            return page

    @contextmanager
    def editing(self) -> Iterator[Page]:
        """Whatever is changed on the page is written at the end, unless the block raises."""
        with self.lock("file"):
            page = self._read_file()
            stored_increment = page.increment
            stored_body = page.body
            self._catch_up(page)
            yield page
            if page.increment != stored_increment or page.body != stored_body:
                added = page.body[len(stored_body) :]
                # Editors take no lock, and the block may have run git for a while.
                page.body = self._read_file().body + Mask(self.repo.root)(added)
                self.write(page)

    def changes(self) -> Iterator[bool]:
        """For ever: whether the file was written since the last look."""
        last = None
        while True:
            seen = last
            with suppress(FileNotFoundError):  # Some editors save by removing it first.
                stat = self.path.stat()
                last = stat.st_ino, stat.st_mtime_ns, stat.st_size
            yield last != seen

    def write(self, page: Page) -> None:
        page.increment = replace(page.increment, revision=page.increment.revision + 1)
        text = page.text(Mask(self.repo.root))
        files.replace(self.path, text)
        files.replace(self._copy, text)
        files.replace(self._copy.with_suffix(".path"), os.path.relpath(self.path, self.repo.root))

    def _catch_up(self, page: Page) -> None:
        """An editor saved a buffer from before our last write: keep its notes, and put back what it dropped."""
        with suppress(FileNotFoundError, Refusal):
            ours = _parse(self._copy.read_bytes(), str(self._copy))
            theirs = page.increment
            if ours.increment.created == theirs.created and ours.increment.revision > theirs.revision:
                page.increment = ours.increment
                dropped = ours.since(theirs.revision)
                if dropped:
                    page.append(dropped)

    def _read_file(self) -> Page:
        path = shlex.quote(str(self.path))
        try:
            return _parse(self.path.read_bytes(), str(self.path))
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
            remedy = f'check the path, or start an increment: liza pair create {path} --goal "GOAL"'
            problem = Refusal(f"There is no file {self.path}.", remedy=remedy, code="not_found")
        except Refusal as refusal:
            problem = refusal
        with suppress(Refusal):
            copy = _copy_of(checkouts_of(find_root(self.path.parent)), self.path.stem)
            if copy.exists():
                remedy = (
                    f"{problem.remedy}\n    or: go back to what Liza last wrote: cp {shlex.quote(str(copy))} {path}"
                )
                problem = Refusal(problem.message, remedy=remedy, code=problem.code, details=problem.details)
        raise problem


def locate(name: str, cwd: Path) -> Path:
    """A relative path also works from the worktree and from subfolders, where it is taken from the project's root."""
    folders = [cwd]
    with suppress(Refusal):
        root = find_root(cwd)
        folders = [cwd, root] if cwd.is_relative_to(root) else [root, cwd]
    paths = [Path(os.path.realpath(folder / os.path.expanduser(name))) for folder in folders]
    return next((path for path in paths if path.exists()), paths[0])


def now() -> str:
    return times.stamp(time.time())


def read_copy(root: Path, copy: Path) -> tuple[Increment, Path | None]:
    """What Liza last wrote, and where, if that is known."""
    increment = _parse(copy.read_bytes(), str(copy)).increment
    where = copy.with_suffix(".path")
    file = (root / where.read_text(encoding="utf-8")).resolve() if where.exists() else None
    return increment, file


def _copy_of(checkouts: CheckoutManager, name: str) -> Path:
    return checkouts.worktree_path(f"{name}~copy.md")


def _parse(data: bytes, source: str) -> Page:
    header, body = _split(documents.text(data, source), source)
    tree = documents.load(header.encode(), source, max_yaml=documents.MAX_BYTES)
    _require_known_format(tree if isinstance(tree, dict) else {}, source)
    increment = documents.convert(tree, Increment, source)
    invalid = _contradiction(increment)
    if invalid:
        raise documents.error_with_line(tree, invalid, source)
    comments = [_comment(line) for line in header.split("\n")]
    return Page(increment, body, tuple(comment for comment in comments if comment))


def _split(text: str, source: str) -> tuple[str, str]:
    """The header, with its opening line so that lines keep their numbers, and the record."""
    fences = _FENCE.finditer(text)
    opening = next(fences, None)
    closing = next(fences, None)
    if opening is None or text[: opening.start()].strip():
        raise Refusal(
            f"{source}, line 1: a pairing file begins with `---` and its header.",
            remedy="restore that line and keep notes below the header, or start an increment with `liza pair create`.",
            details={"line": 1},
        )
    if closing is None:
        above_title, title_mark, _ = text.partition("\n# ")
        line = (above_title + title_mark).count("\n") + 1
        raise Refusal(
            f"{source}, line {line}: the header is not closed.",
            remedy="put a line `---` back after its last field.",
            details={"line": line},
        )
    return text[: closing.start()], text[closing.end() :]


def _require_known_format(header: dict[str, object], source: str) -> None:
    version = header.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise Refusal(f"{source} has format {version}, from a newer Liza.", remedy="upgrade Liza.", code="state_schema")
    required = [field.name for field in msgspec.structs.fields(Increment) if field.required]
    missing = ", ".join(key for key in required if key not in header)
    if missing:
        raise Refusal(f"{source}, line 2: the header lacks {missing}.", remedy="put that back.", details={"line": 2})


def _contradiction(increment: Increment) -> InvalidValue | None:
    """An edit of the header must not stand in for a review."""
    phase = increment.blocked_from if increment.phase is Phase.BLOCKED else increment.phase
    seen = replace(increment, phase=phase or Phase.DRAFT)
    if {"doer", "human"} & set(increment.required_reviewers):
        return InvalidValue(("required_reviewers",), "only reviewers belong here.")
    if [item.number for item in increment.objections] != list(range(1, len(increment.objections) + 1)):
        return InvalidValue(("objections",), "objections are numbered from 1, and none may be taken out.")
    landed = phase in (Phase.COMMITTED, Phase.MERGED)
    is_code_review = seen.stage is CODE and not seen.due
    if (landed or is_code_review) and not increment.submitted_sha:
        return InvalidValue(("phase",), f"{phase} needs submitted code, and there is none.")
    if landed and not (increment.unanimous and increment.commit_sha == increment.submitted_sha):
        return InvalidValue(("phase",), f"{phase} needs a commit that every reviewer approved.")
    return None


def _comment(line: str) -> str:
    without_strings = _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), line)
    found = re.search(r"(?:^|\s)#", without_strings)
    return line[found.start() :].strip() if found else ""
