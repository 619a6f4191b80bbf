"""The two versions of one file, and what a parser makes of their difference."""

import re
from dataclasses import dataclass
from functools import cached_property

from liza.languages.parsing import inline_tests
from liza.languages.parsing.line_outline import line_outline
from liza.languages.parsing.outline import Definition, outlines
from liza.languages.parsing.syntax import Tree, parse
from liza.languages.registry import syntax_of


@dataclass(eq=False)
class FileChange:
    path: str
    before: str | None  # None where the file does not exist.
    after: str | None
    is_test_code: bool = True
    may_be_parsed: bool = True

    @cached_property
    def _trees(self) -> tuple[Tree, Tree] | None:
        """Both or neither, since only two readings of the same kind can be compared."""
        syntax = syntax_of(self.path)
        if syntax is None or not self.may_be_parsed:
            return None
        before = parse(syntax, self.path, self.before or "")
        after = parse(syntax, self.path, self.after or "")
        return (before, after) if before and after else None

    @property
    def may_have_inline_tests(self) -> bool:
        syntax = syntax_of(self.path)
        texts = (self.before or "", self.after or "")
        return syntax is not None and any(re.search(syntax.inline_test_hint, text) for text in texts)

    @property
    def _is_comparable(self) -> bool:
        """Reading hides a change of line endings, and one between bytes that are not UTF-8."""
        if self.before is None or self.after is None:
            return False
        return self.before != self.after and "\ufffd" not in self.before + self.after

    @cached_property
    def is_cosmetic(self) -> bool:
        """Whether only comments, layout, quotes or trailing commas changed."""
        if not self._is_comparable or not self._trees:
            return False
        before, after = self._trees
        return before.means_the_same_as(after)

    @cached_property
    def changes_product(self) -> bool:
        if not self.may_have_inline_tests:
            return not self.is_cosmetic
        if not self._is_comparable or not self._trees:
            return True
        before, after = map(inline_tests.only_product, self._trees)
        return not before.means_the_same_as(after)

    @cached_property
    def changes_inline_tests(self) -> bool:
        if not self.may_have_inline_tests:
            return False
        if not self._trees:
            return True
        before, after = map(inline_tests.only_tests, self._trees)
        return before.root.structure() != after.root.structure()

    def with_base_tests(self) -> str | None:
        """The new product code with the base's inline tests. None if the two cannot be put together."""
        if self.after is None or not self._trees:
            return None
        before, after = self._trees
        return inline_tests.graft(product=after, tests=before)

    def with_base_code(self) -> str | None:
        """The other way round."""
        if self.before is None or not self._trees:
            return None
        before, after = self._trees
        return inline_tests.graft(product=before, tests=after)

    @cached_property
    def outlines(self) -> tuple[list[Definition], list[Definition]]:
        if self._trees:
            before, after = self._trees if self.is_test_code else map(inline_tests.only_tests, self._trees)
            old, new = outlines(before, after)
        else:
            old, new = line_outline(self._test_text(self.before)), line_outline(self._test_text(self.after))
        if self.before is None:
            return [], new
        if self.after is None:
            return old, []
        return old, new

    def _test_text(self, text: str | None) -> str:
        """Without a tree, inline tests are taken to run from the first sign of one to the end of the file."""
        syntax = syntax_of(self.path)
        if self.is_test_code or syntax is None or text is None:
            return text or ""
        first = re.search(syntax.inline_test_hint, text)
        return text[first.start() :] if first else ""
