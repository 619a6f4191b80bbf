"""What a commit changes, and which of that is test code, runner settings, prose or code."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

from liza.git.repo import Repo
from liza.languages.detection import MANIFEST

_TEST_NAME = re.compile(
    r"(^|/)(test_[^/]*|tests?\.(py|[cm]?[jt]s|sh)|test-[^/]*\.[cm]?js|[^/]*([._-]test|[._]spec|[a-z]Tests?)\.\w+)$"
)
_TEST_SUPPORT = re.compile(r"(^|/)((tests?|testdata|__tests__|__snapshots__|__mocks__)/|conftest\.py$)")
_PROSE = re.compile(
    r"(?<!CMakeLists)\.(mdx?|markdown|rst|adoc|txt|png|jpe?g|gif|svg|webp|ico|pdf)$"
    r"|(^|/)(LICEN[CS]E|NOTICE|AUTHORS|README|CHANGELOG|CODEOWNERS|\.gitignore|\.gitkeep|\.editorconfig)$"
)
_SOURCE = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs|rb|java|kt|scala|swift|cs|php|exs?|c|cc|cpp|h|hpp|sh|bats|vue|svelte)$")


def is_source(path: str) -> bool:
    return bool(_SOURCE.search(path))


def is_test_file(path: str) -> bool:
    return is_source(path) and bool(_TEST_NAME.search(path))


def is_test_code(path: str) -> bool:
    """Tests, and the helpers and data that only they use."""
    return is_test_file(path) or bool(_TEST_SUPPORT.search(path))


def is_prose(path: str) -> bool:
    return bool(_PROSE.search(path)) and not MANIFEST.search(path) and not is_test_code(path)


class Change:
    def __init__(self, repo: Repo, base: str, commit: str) -> None:
        self.repo, self.base, self.commit = repo, base, commit
        fields = [] if base == commit else repo.git.names("diff-tree", "-r", "-z", "--name-status", base, commit)
        self._status = dict(zip(fields[1::2], fields[::2], strict=True))
        self.paths = tuple(self._status)
        self.versions = lru_cache(maxsize=256)(self._versions)
        self.tests = [path for path in self.paths if is_test_code(path)]
        self.code = [path for path in self.paths if not is_test_code(path) and not is_prose(path)]

    def is_new(self, path: str) -> bool:
        return self._status[path] == "A"

    def is_gone(self, path: str) -> bool:
        return self._status[path] == "D"

    def _versions(self, path: str) -> tuple[str, str]:
        return self.repo.read(self.base, path) or "", self.repo.read(self.commit, path) or ""

    @cached_property
    def added(self) -> dict[str, str]:
        """The new lines of each file."""
        lines: dict[str, list[str]] = {}
        for path, line in added_lines(self.repo.diff(self.base, self.commit, "-U0") if self.paths else ""):
            lines.setdefault(path, []).append(line)
        return {path: "\n".join(text) for path, text in lines.items()}

    def without(self, paths: Iterable[str]) -> str:
        """A commit on no branch, in which these paths are as the base has them."""
        if not (reverted := set(paths)):
            return self.commit
        tree = self.repo.tree_with(self.commit, reverted, source=self.base)
        return self.repo.commit(tree, [self.commit], "Part of a change, to be checked")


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
