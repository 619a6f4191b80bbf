"""A borrowed checkout in which the changed files are instrumented, for as long as faults are tried."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from liza.languages.faults.base import Effect
from liza.languages.faults.changed import ChangedFile, ChangedFunction
from liza.languages.faults.edits import Edit, Insertions
from liza.languages.faults.mutants import Mutant
from liza.languages.faults.source import Source
from liza.util import files


class Fault(NamedTuple):
    """Marks to switch on, or a mutant to write. With neither, the code does what it should."""

    marks: tuple[int, ...] = ()
    mutant: Mutant | None = None
    # Whose failures count: any test's, only those of the tests that the change adds or edits, or no smoke test's.
    counts: Literal["all", "own", "no-smoke-tests"] = "all"

    @property
    def reached_through(self) -> tuple[int, ...]:
        """The marks that a test passes on its way to it. Empty for code that runs when its file is loaded."""
        if self.mutant and self.mutant.mark:
            return (self.mutant.mark,)
        return self.marks


class InstrumentedCode:
    def __init__(self, root: Path, changed: Collection[ChangedFile]) -> None:
        self._root = root.resolve()
        # Inside the checkout, every process of the tests can reach it, whatever its variables.
        self.folder = self._root / ".liza-proof"
        self.seen = self.folder / "seen"
        self._changed = changed
        self._originals: dict[Source, bytes] = {}
        self._insertions: dict[Source, Insertions] = {}
        self._mutated: Source | None = None

    def write(self, *, without: Collection[ChangedFunction] = ()) -> None:
        """Instrument the changed functions, with no fault switched on."""
        files.remove(self.folder)
        self.folder.mkdir()
        for file in self._changed:
            source = file.source
            functions = [item.function for item in file.functions if item not in without]
            self._insertions[source] = Insertions()
            if functions:
                self._insertions[source] = source.faults.instrument(source.root, functions, self.folder)
            if source not in self._originals and self._is_plain_file(source):
                self._originals[source] = self.path_of(source).read_bytes()
            self._write(source)
        self.switch_to(Fault())

    def switch_to(self, fault: Fault) -> None:
        if self._mutated:
            self._write(self._mutated)
            self._mutated = None
        if fault.mutant:
            self._mutated = fault.mutant.source
            self._write(self._mutated, fault.mutant.edit)
        self._replace(self.folder / "faults", " ".join(map(str, fault.marks)).encode())
        self._replace(self.seen, b"")

    def put_back(self, originals: Mapping[str, str | None]) -> None:
        """Undo what the tests wrote to these files. None is for one that did not exist."""
        for name, text in originals.items():
            path = self._root / name
            if text is not None:
                self._replace(path, text.encode())
            elif path.parent.resolve() == path.parent:
                files.remove(path)

    def events(self) -> set[str]:
        """What the code has reported since the last switch."""
        return set(files.text_or_nothing(self.seen).splitlines())

    def restore(self) -> None:
        for source, original in self._originals.items():
            self._replace(self.path_of(source), original)
        files.remove(self.folder)

    def path_of(self, source: Source) -> Path:
        return self._root / source.path

    def _is_plain_file(self, source: Source) -> bool:
        return self.path_of(source).is_file() and not self.path_of(source).is_symlink()

    def _write(self, source: Source, edit: Edit | None = None) -> None:
        if source not in self._originals:
            return
        content = self._insertions[source].applied(source.text, edit).encode()
        if self._replace(self.path_of(source), content):
            source.faults.after_write(self.path_of(source))

    def _replace(self, path: Path, content: bytes) -> bool:
        """Returns whether it wrote. It follows no link: the tests may have left one, and we are not confined."""
        if path.parent.resolve() != path.parent or not path.parent.is_dir():
            return False
        mode = path.stat().st_mode if path.is_file() else 0o644
        files.remove(path)
        with path.open("xb") as file:
            file.write(content)
        path.chmod(mode & 0o777)
        return True


def marks_in(events: Iterable[str]) -> set[int]:
    return {int(event) for event in events if event.isdecimal()}


def effects_in(events: Iterable[str]) -> set[Effect]:
    """From the events that are a mark and a word. The tests can write anything there."""
    words = {event.partition(" ")[2] for event in events}
    return {effect for effect in Effect if effect in words}
