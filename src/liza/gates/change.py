"""What a commit changes, and which of that is test code, runner settings, prose or code."""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property, lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from liza.gates.file_change import FileChange
from liza.git import blobs, streams
from liza.git.repo import LARGEST_TEXT, ChangedPath, Repo
from liza.languages.parsing.syntax import LARGEST_FILE
from liza.languages.paths import is_manifest, is_prose, is_test_code
from liza.languages.registry import language_of, syntax_of

# In bytes, for the whole change. Beyond it, tests are read line by line and any edit to the product counts as code.
_MOST_TO_PARSE = 4_000_000
_MOST_TO_READ_AT_ONCE = 50_000_000
_BINARY_PROBE = 8000  # Git takes a file for binary if it finds a NUL in this many bytes.


class Blobs(NamedTuple):
    """The ids of a file's two contents, with None where it does not exist."""

    before: str | None
    after: str | None
    mode_changed: bool


class Change:
    def __init__(self, repo: Repo, base: str, commit: str) -> None:
        self.repo, self.base, self.commit = repo, base, commit
        self.blobs = {changed.path: _blobs(changed) for changed in repo.changed_paths(base, commit)}
        self.paths = tuple(self.blobs)
        self.versions = lru_cache(maxsize=256)(self._versions)

    @cached_property
    def tests(self) -> list[str]:
        """The files that only the tests use."""
        return [path for path in self.paths if self._is_test_code(path)]

    @cached_property
    def code(self) -> list[str]:
        """The files in which the product changed: not only its comments, its layout or its inline tests."""
        others = [path for path in self.paths if not self._is_test_code(path) and not is_prose(path)]
        return [path for path in others if self._changes_product(path)]

    @cached_property
    def inline_tests(self) -> list[str]:
        """The product's files in which tests changed."""
        sources = [file for file in self._parsable.values() if not file.is_test_code]
        return sorted(file.path for file in sources if file.changes_inline_tests)

    def is_new(self, path: str) -> bool:
        return self.blobs[path].before is None

    def is_gone(self, path: str) -> bool:
        return self.blobs[path].after is None

    def is_cosmetic(self, path: str) -> bool:
        """Whether only comments, layout, quotes or trailing commas changed."""
        return path in self._parsable and not self.blobs[path].mode_changed and self._parsable[path].is_cosmetic

    def _changes_product(self, path: str) -> bool:
        return path not in self._parsable or self.blobs[path].mode_changed or self._parsable[path].changes_product

    def file(self, path: str) -> FileChange:
        if path in self._parsable:
            return self._parsable[path]
        before = None if self.is_new(path) else self.versions(path)[0]
        after = None if self.is_gone(path) else self.versions(path)[1]
        return FileChange(path, before, after, self._is_test_code(path), may_be_parsed=False)

    def _versions(self, path: str) -> tuple[str, str]:
        if path in self._parsable:
            file = self._parsable[path]
            return file.before or "", file.after or ""
        return self._text(self.base, path), self._text(self.commit, path)

    def _text(self, commit: str, path: str) -> str:
        """A large binary file stands as one line, which differs when the file does."""
        git, name = self.repo.git, f"{commit}:{path}"
        size = blobs.sizes(git, [name]).get(name, 0)
        if size > LARGEST_TEXT or (size > LARGEST_FILE and b"\0" in streams.blob_start(git, name, _BINARY_PROBE)):
            return f"binary {git('rev-parse', name)}\n"
        return self.repo.read(commit, path) or ""

    @cached_property
    def _parsable(self) -> dict[str, FileChange]:
        """The files that a grammar covers, read all at once. The tests have first call on what may be parsed."""
        covered = [path for path in self.paths if syntax_of(path)]
        ids = {path: [blob for blob in self.blobs[path][:2] if blob] for path in covered}
        sizes = blobs.sizes(self.repo.git, {blob for pair in ids.values() for blob in pair})
        chosen, total = [], 0
        for path in sorted(covered, key=lambda path: (not self._is_test_code(path), _name(path))):
            pair = [sizes.get(blob, LARGEST_FILE + 1) for blob in ids[path]]  # A submodule has no size.
            if max(pair) <= LARGEST_FILE:
                chosen.append((path, total + sum(pair) <= _MOST_TO_PARSE))
                total += sum(pair)
            if total > _MOST_TO_READ_AT_ONCE:
                break
        texts = blobs.texts(self.repo.git, {blob for path, _ in chosen for blob in ids[path]})
        files = {}
        for path, may_be_parsed in chosen:
            before, after, _ = self.blobs[path]
            versions = texts.get(before or ""), texts.get(after or "")
            files[path] = FileChange(path, *versions, self._is_test_code(path), may_be_parsed)
        return files

    def _is_test_code(self, path: str) -> bool:
        return is_test_code(path) or path in self._declared_test_code

    @cached_property
    def _declared_test_code(self) -> set[str]:
        """The files that the source itself keeps for tests, in each version that has them."""
        declarations = {}
        for path in self.paths:
            syntax = syntax_of(path)
            if syntax and syntax.test_declarations and not is_test_code(path):
                declarations[path] = syntax.test_declarations(path)
        files = {file for places in declarations.values() for file, _ in places}
        sizes = blobs.sizes(self.repo.git, [f"{end}:{file}" for end in (self.base, self.commit) for file in files])
        texts = blobs.texts(self.repo.git, [name for name, size in sizes.items() if size <= LARGEST_FILE])

        def is_declared(path: str, commit: str) -> bool:
            return any(re.search(pattern, texts.get(f"{commit}:{file}", "")) for file, pattern in declarations[path])

        return {
            path
            for path in declarations
            if (self.is_new(path) or is_declared(path, self.base))
            and (self.is_gone(path) or is_declared(path, self.commit))
        }

    @cached_property
    def added(self) -> dict[str, str]:
        """The new lines of each file."""
        lines: dict[str, list[str]] = {}
        for path, line in added_lines(self.repo.diff(self.base, self.commit, "-U0") if self.paths else ""):
            lines.setdefault(path, []).append(line)
        return {path: "\n".join(text) for path, text in lines.items()}

    @cached_property
    def registered_tests(self) -> set[str]:
        """The new test files that a new manifest names. A build would fail without them."""
        manifests = "\n".join(self.added.get(path, "") for path in self.code if is_manifest(path))
        return {path for path in self.tests if self.is_new(path) and _names_file(manifests, path)}

    def with_base_tests(self) -> str:
        """A commit with the new code and the base's tests, the inline ones too."""
        code = set(self.code)
        only_tests = [path for path in self.inline_tests if path not in code]
        grafts = {path: self.file(path).with_base_tests() for path in self.inline_tests if path in code}
        return self._mixed([*(set(self.tests) - self.registered_tests), *only_tests], grafts)

    def with_base_code(self) -> str:
        """A commit with the base's code and the new tests. It keeps the new manifests, which those may need."""
        reverted = {path for path in self.code if not is_manifest(path)} or set(self.code)
        grafts = {path: self.file(path).with_base_code() for path in self.inline_tests if path in reverted}
        return self._mixed(reverted, grafts)

    def _mixed(self, reverted: Collection[str], grafts: Mapping[str, str | None]) -> str:
        """A commit on no branch, in which some paths are as the base has them, and then some have a given text."""
        texts = {path: text for path, text in grafts.items() if text is not None}
        if not reverted and not texts:
            return self.commit
        tree = self.repo.tree_with(self.commit, set(reverted), source=self.base)
        if texts:
            tree = self.repo.tree_with_texts(tree, texts)
        return self.repo.commit(tree, [self.commit], "Part of a change, to be checked")


def _name(path: str) -> str:
    """Sorting by it keeps the two places of a moved file together, so that both are read in the same way."""
    return path.rpartition("/")[2]


def _names_file(manifests: str, path: str) -> bool:
    """Only for a compiled language: elsewhere a new file that stays could patch what the base's tests see."""
    language = language_of(path)
    return bool(language and language.build_caches) and PurePosixPath(path).stem in re.findall(r"[\w-]+", manifests)


def _blobs(changed: ChangedPath) -> Blobs:
    before = None if changed.status == "A" else changed.old_id
    after = None if changed.status == "D" else changed.new_id
    return Blobs(before, after, changed.old_mode != changed.new_mode)


def added_lines(patch: str) -> Iterator[tuple[str, str]]:
    """Each line that a patch adds, with its file."""
    path, in_header = "", False
    for line in patch.split("\n"):
        if line.startswith(("diff --git ", "@@ ")):
            in_header = line.startswith("diff")
        elif in_header and line.startswith("+++ "):
            path = line[4:].strip('\t"').removeprefix("b/")
        elif not in_header and line.startswith("+"):
            yield path, line[1:]
