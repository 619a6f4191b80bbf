"""What the text of the tests shows them to have lost."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping

from liza.gates.change import Change
from liza.gates.file_change import FileChange
from liza.languages.parsing.line_outline import statements
from liza.languages.parsing.outline import Check, Definition
from liza.languages.paths import is_manifest, is_source, is_test_code, is_test_file

_WAY_OUT = re.compile(r"exit\b(?![ (][1-9]\s*([;)}]|$))|\breturn\b")  # To exit with a failure is to assert.
_DATA = re.compile(r"(^|/)(testdata|_*(fixtures?|snapshots?)_*)/|\.(snap|golden)$")
_NOT_DATA = re.compile(r"(^|/)(\.[^/]*|README[^/]*)$")


def is_rewritten(change: Change, path: str) -> bool:
    """Whether a file of the base lost a line or gained a way out, as against only getting more to do."""
    if change.is_new(path) or change.is_cosmetic(path):
        return False
    before, after = (Counter(statements(text)) for text in change.versions(path))
    return bool(before - after) or any(_WAY_OUT.search(line) for line in after - before)


def weakened_tests(change: Change, reported: Collection[str]) -> tuple[set[str], set[str]]:
    """The tests that seem removed or skipped, and those that lost an assertion or a row.

    The first is a guess from the text, so it leaves out the files for which a runner `reported` each test.
    """
    sources = [path for path in change.tests if is_source(path) and not _DATA.search(path)]
    files = [change.file(path) for path in (*sources, *change.inline_tests)]
    removed, weakened = compare_tests(files, reported)
    return removed | _deleted_data(change), weakened


def compare_tests(files: Collection[FileChange], reported: Collection[str] = ()) -> tuple[set[str], set[str]]:
    """`weakened_tests`, for files that are already read."""
    comparison = _Comparison(files)
    removed, weakened = set(), set()
    for file in files:
        gone, lacking = comparison.losses(file)
        weakened |= {_named(file.path, name) for name in lacking}
        # A runner reports inline tests under the file that it built, which need not be the one that holds them.
        is_reported = file.path in reported or (file.may_have_inline_tests and bool(reported))
        if not is_reported:
            removed |= {_named(file.path, name) for name in gone}
    return removed, weakened


class _Comparison:
    def __init__(self, files: Collection[FileChange]) -> None:
        self._before = {file.path: _by_name(file.outlines[0]) for file in files}
        self._after = {file.path: _by_name(file.outlines[1]) for file in files}
        # What is new, and so may be something of the base that was moved or renamed.
        self._namesakes: dict[str, list[tuple[FileChange, Definition]]] = defaultdict(list)
        self._with_word: dict[str, list[tuple[FileChange, Definition]]] = defaultdict(list)
        self._gained: dict[str, list[tuple[Check, Definition]]] = defaultdict(list)
        for file in files:
            for name, definitions in self._after[file.path].items():
                self._note_gains(file, self._before[file.path].get(name, []), definitions)

    def _note_gains(self, file: FileChange, old: list[Definition], new: list[Definition]) -> None:
        unchanged = Counter(definition.words for definition in old)
        had = Counter(_checks(old))
        for definition in new:
            unchanged[definition.words] -= 1
            if len(new) > len(old) and unchanged[definition.words] < 0:
                self._namesakes[definition.name].append((file, definition))
                for word in definition.words:
                    self._with_word[word].append((file, definition))
            for check in definition.checks:
                had[check] -= 1
                if had[check] < 0:
                    self._gained[check.text].append((check, definition))

    def losses(self, file: FileChange) -> tuple[set[str], set[str]]:
        """The names of the tests that are gone or skipped, and of the definitions that lack a check."""
        gone, lacking = set(), set()
        for name, old in self._before[file.path].items():
            new = self._after[file.path].get(name, [])
            is_missing = _count_tests(new) < _count_tests(old)
            heirs = self._heirs(file, old, new) if is_missing or not new else []
            if (is_missing and not heirs) or _skips([*new, *heirs]) - _skips(old):
                gone.add(name)
            elif any(not self._has_moved(check, name, [*new, *heirs]) for check in _lost_under_any_names(old, new)):
                lacking.add(name)
        is_script = is_test_file(file.path) and not _count_tests(file.outlines[0])
        if is_script and file.after is None and not self._is_moved(file):
            gone.add("")
        return gone, lacking - gone

    def _heirs(self, file: FileChange, old: list[Definition], new: list[Definition]) -> list[Definition]:
        """What a definition has become: one of its name in another file, or one with its body under another name."""
        remaining = {definition.words for definition in new}
        missing = [definition for definition in old if definition.words not in remaining] or old
        heirs = []
        for definition in missing:
            namesakes = _fit_to_replace(file, definition, self._namesakes[definition.name])
            with_rarest_word = min((self._with_word[word] for word in definition.words), key=len, default=[])
            candidates = _fit_to_replace(file, definition, with_rarest_word)
            alike = [arrival for arrival in candidates if definition.words <= arrival.words]
            if namesakes or alike:
                heirs.append(min(namesakes or alike, key=lambda arrival: len(arrival.words ^ definition.words)))
        return heirs if len(heirs) >= len(old) - len(new) else []

    def _has_moved(self, check: Check, name: str, successors: list[Definition]) -> bool:
        """Whether the check is now in what its test has become, in a helper that this calls, or in a shared table."""
        for gained, holder in self._gained.get(check.text, []):
            if not gained.conditions <= check.conditions:
                continue
            is_called = any(holder.name in successor.words for successor in successors)
            is_shared_row = check.text.startswith("row ") and not (name and holder.name)
            is_inlined = not successors and holder.is_used
            if holder in successors or is_called or is_shared_row or is_inlined or not (name or holder.name):
                return True
        return False

    def _is_moved(self, file: FileChange) -> bool:
        name = posixpath.basename(file.path)
        new_files = [other for other, _ in self._namesakes[""] if other.before is None]
        return any(other.after == file.before or posixpath.basename(other.path) == name for other in new_files)


def _by_name(definitions: Iterable[Definition]) -> Mapping[str, list[Definition]]:
    """Tests of different classes or groups may share a name."""
    named = defaultdict(list)
    for definition in definitions:
        named[definition.name].append(definition)
    return named


def _checks(definitions: Iterable[Definition]) -> list[Check]:
    return [check for definition in definitions for check in definition.checks]


def _skips(definitions: Iterable[Definition]) -> set[str]:
    return {skip for definition in definitions for skip in definition.skips}


def _count_tests(definitions: Iterable[Definition]) -> int:
    return sum(definition.is_test for definition in definitions)


def _lost_under_any_names(old: list[Definition], new: list[Definition]) -> list[Check]:
    """A variable that was renamed throughout a test changes none of its assertions."""
    lost = _lost(old, new)
    if not lost or len(old) != 1 or len(new) != 1:
        return lost
    dropped = [name for name in dict.fromkeys(old[0].variables) if name not in new[0].words]
    introduced = [name for name in dict.fromkeys(new[0].variables) if name not in old[0].words]
    if len(dropped) != len(introduced):
        return lost
    new_names = dict(zip(dropped, introduced, strict=True))

    def renamed(text: str) -> str:
        return re.sub(r'"[^"]*"|\w+', lambda word: new_names.get(word[0], word[0]), text)

    checks = [Check(renamed(check.text), frozenset(map(renamed, check.conditions))) for check in old[0].checks]
    return min(lost, _lost([Definition("", checks=checks)], new), key=len)


def _lost(old: list[Definition], new: list[Definition]) -> list[Check]:
    """A check is kept by one of the same text that has no condition which it did not have."""
    before, after = Counter(_checks(old)), Counter(_checks(new))
    spare = defaultdict(list)
    for check in (after - before).elements():
        spare[check.text].append(check)
    lost = []
    for check in (before - after).elements():
        keepers = [other for other in spare[check.text] if other.conditions <= check.conditions]
        if keepers:
            spare[check.text].remove(keepers[0])
        else:
            lost.append(check)
    return lost


def _fit_to_replace(
    file: FileChange, definition: Definition, arrivals: list[tuple[FileChange, Definition]]
) -> list[Definition]:
    """A test must stay a test, in a file that runners collect."""
    return [
        arrival
        for destination, arrival in arrivals
        if not definition.is_test or (arrival.is_test and _is_collected_alike(file, destination))
    ]


def _is_collected_alike(origin: FileChange, destination: FileChange) -> bool:
    return is_test_file(destination.path) or not is_test_file(origin.path) or destination.may_have_inline_tests


def _deleted_data(change: Change) -> set[str]:
    """The data files of the tests that are gone, as against moved with their content or their name."""
    arrived = [path for path in change.paths if change.is_new(path) and _is_data(path)]
    contents = {change.blobs[path].after for path in arrived}
    names = {posixpath.basename(path) for path in arrived}
    deleted = [path for path in change.paths if change.is_gone(path) and _is_data(path)]
    return {
        path for path in deleted if change.blobs[path].before not in contents and posixpath.basename(path) not in names
    }


def _is_data(path: str) -> bool:
    if _NOT_DATA.search(path):
        return False
    if _DATA.search(path):
        return is_test_code(path) or not is_source(path)
    return is_test_code(path) and not is_source(path) and not is_manifest(path)


def _named(path: str, name: str) -> str:
    return f"{path}::{name}" if name else path
