"""What a commit changes, and which of that is test code, runner settings, prose or code."""

from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

from liza.git.repo import Repo
from liza.languages.paths import is_manifest, is_prose, is_test_code


class Change:
    def __init__(self, repo: Repo, base: str, commit: str) -> None:
        self.repo, self.base, self.commit = repo, base, commit
        fields = [] if base == commit else repo.git.names("diff-tree", "-r", "-z", "--name-status", base, commit)
        self._status = dict(zip(fields[1::2], fields[::2], strict=True))
        self.paths = tuple(self._status)
        self.versions = lru_cache(maxsize=256)(self._versions)
        self.tests = [path for path in self.paths if is_test_code(path)]
        self.code = [path for path in self.paths if not is_test_code(path) and not is_prose(path)]
        self.inline_tests: list[str] = []  # Source files in which tests changed, such as Rust's `#[cfg(test)]`.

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

    def with_base_tests(self) -> str:
        """A commit with the new code and the base's tests."""
        return self._without(self.tests)

    def with_base_code(self) -> str:
        """A commit with the base's code and the new tests. It keeps the new manifests, which those may need."""
        return self._without([path for path in self.code if not is_manifest(path)] or self.code)

    def _without(self, paths: Iterable[str]) -> str:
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
