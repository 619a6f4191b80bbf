"""The functions and statements that a change adds or alters. Code that was only moved or renamed is neither."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING

from liza.languages.faults.base import Function, Statement
from liza.languages.faults.nodes import start_of
from liza.languages.faults.source import Source
from liza.languages.faults.tokens import Tokens, tokens_of

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_GENERATED = re.compile(
    r"@generated\b|DO NOT EDIT|(?m:^\W*Generated (by|from) )"
    r"|(?i:\b(auto-?generated|(code|automatically|file (is|was)) generated) (by|from|file|code)\b)"
)
_HEADER = 1000  # Characters in which a file says that it was generated.
_NOT_THE_PRODUCT = re.compile(
    r"(^|/)(vendor|_vendor|third_party|generated|__generated__)/|[._](generated|gen)\.\w+$"
    r"|^(docs?|examples?|samples?|demos?|test[-_]apps?|bench|benches|benchmarks?|dist)/"
)


@dataclass(eq=False)
class ChangedFunction:
    source: Source
    function: Function
    is_new: bool
    statements: list[Statement]  # The new and altered ones.
    has_new_parameters: bool = False  # Of a function that existed before.


@dataclass(eq=False)
class ChangedFile:
    source: Source
    functions: list[ChangedFunction] = field(default_factory=list)
    top_level: list["SgNode"] = field(default_factory=list)  # New and altered statements outside functions.


@dataclass(eq=False)
class _Version:
    """A function as it is before the change, or after it."""

    source: Source
    node: "SgNode"

    @cached_property
    def name(self) -> str:
        return self.source.name_of(self.node)

    @cached_property
    def tokens(self) -> Tokens:
        return tokens_of(self.source, self.node)

    @cached_property
    def parameters(self) -> Tokens:
        declared = self.node.field("parameters") or self.node.field("parameter")
        return tokens_of(self.source, declared) if declared else ()

    @cached_property
    def local_names(self) -> set[str]:
        return self.source.names_bound_in(self.node)


def needs_no_tests(path: str, text: str) -> bool:
    return bool(_NOT_THE_PRODUCT.search(path) or _GENERATED.search(text[:_HEADER]))


def changed_code(before: Sequence[Source], after: Sequence[Source]) -> list[ChangedFile]:
    """Each side has all the changed files that exist there."""
    return _Comparison(before, after).files()


class _Comparison:
    def __init__(self, before: Sequence[Source], after: Sequence[Source]) -> None:
        self._before = before
        self._after = after
        self._marks = count(1)

    def files(self) -> list[ChangedFile]:
        old, new = _without_identical(_versions(self._before), _versions(self._after))
        files = {source.path: ChangedFile(source, top_level=self._top_level(source)) for source in self._after}
        altered = []
        for version in new:
            same = next((other for other in old if self._is_same_code(other, version)), None)
            if same:
                old.remove(same)
            elif not version.source.is_exempt(version.node):
                altered.append(version)
        for version in altered:
            files[version.source.path].functions.append(self._compared(_earlier_version(version, old), version))
        return [file for file in files.values() if file.functions or file.top_level]

    def _compared(self, old: _Version | None, new: _Version) -> ChangedFunction:
        function = new.source.read_function(new.node, self._marks)
        if old is None:
            return ChangedFunction(new.source, function, is_new=True, statements=function.statements)
        before = [tokens_of(old.source, node, into_statements=False) for node in old.source.statements(old.node)]
        after = [tokens_of(new.source, statement.node, into_statements=False) for statement in function.statements]
        blocks = SequenceMatcher(None, before, after, autojunk=False).get_matching_blocks()
        kept = {block.b + offset for block in blocks for offset in range(block.size)}
        statements = [statement for index, statement in enumerate(function.statements) if index not in kept]
        has_new_parameters = old.parameters != new.parameters
        return ChangedFunction(
            new.source, function, is_new=False, statements=statements, has_new_parameters=has_new_parameters
        )

    def _top_level(self, source: Source) -> list["SgNode"]:
        rewritten = [node for node in source.top_level if node.text() not in self._old_top_level]
        if not rewritten:
            return []
        _, introduced = self._renamed
        with_values = [node for node in rewritten if not source.is_noise(node)]
        return [node for node in with_values if _without(introduced, tokens_of(source, node)) not in self._old_values]

    @cached_property
    def _old_top_level(self) -> set[str]:
        return {node.text() for source in self._before for node in source.top_level}

    @cached_property
    def _old_values(self) -> set[Tokens]:
        gone, _ = self._renamed
        return {_without(gone, tokens_of(source, node)) for source in self._before for node in source.top_level}

    @cached_property
    def _renamed(self) -> tuple[set[str], set[str]]:
        """The names that the changed files no longer define, and those that they define for the first time."""
        old = {name for source in self._before for name in source.names_bound_in(source.root)}
        new = {name for source in self._after for name in source.names_bound_in(source.root)}
        return old - new, new - old

    def _is_same_code(self, old: _Version, new: _Version) -> bool:
        """Whether they are alike once some names have been replaced, each always by the same one."""
        if len(old.tokens) != len(new.tokens):
            return False
        pairs = set(zip(old.tokens, new.tokens, strict=True))
        renamed = {(was, now) for was, now in pairs if was != now}
        if not all(was.isidentifier() and now.isidentifier() for was, now in renamed):
            return False
        is_one_to_one = len(pairs) == len(set(old.tokens)) == len(set(new.tokens))
        return is_one_to_one and all(self._is_renaming(old, new, was, now) for was, now in renamed)

    def _is_renaming(self, old: _Version, new: _Version, was: str, now: str) -> bool:
        if was in old.local_names and now in new.local_names:
            return now not in old.tokens  # Parameters that changed places were not renamed.
        gone, introduced = self._renamed
        return was in gone and now in introduced


def _without(names: Collection[str], tokens: Tokens) -> Tokens:
    return tuple(token for token in tokens if token not in names)


def _versions(sources: Sequence[Source]) -> Iterator[_Version]:
    for source in sources:
        for node in sorted(source.functions, key=start_of):
            yield _Version(source, node)


def _without_identical(old: Iterator[_Version], new: Iterator[_Version]) -> tuple[list[_Version], list[_Version]]:
    """Most functions have not changed by a character, and need not be read further."""
    by_text: dict[str, list[_Version]] = {}
    for version in old:
        by_text.setdefault(version.node.text(), []).append(version)
    versions = list(new)
    matched = set()
    for needs_same_name in (True, False):  # Or a copy of a function could be taken for its original.
        for version in versions:
            if version in matched:
                continue
            alike = by_text.get(version.node.text(), [])
            same = next((other for other in alike if not needs_same_name or other.name == version.name), None)
            if same:
                alike.remove(same)
                matched.add(version)
    left = [version for alike in by_text.values() for version in alike]
    return left, [version for version in versions if version not in matched]


def _earlier_version(new: _Version, old: Sequence[_Version]) -> _Version | None:
    """Of the old functions with its name, in whatever class or file, the one that is most like it."""
    namesakes = [other for other in old if other.name.rpartition(".")[2] == new.name.rpartition(".")[2]]

    def likeness(other: _Version) -> tuple[bool, bool, int]:
        shared_tokens = set(other.tokens) & set(new.tokens)
        return other.name == new.name, other.source.path == new.source.path, len(shared_tokens)

    return max(namesakes, key=likeness, default=None)
