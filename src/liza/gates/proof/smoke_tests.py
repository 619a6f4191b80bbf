"""Tests that assert nothing of a value. When one of them crashes, it has noticed nothing."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from liza.gates.file_change import FileChange
from liza.gates.results import file_of
from liza.languages.parsing.outline import Definition
from liza.languages.registry import language_of


class SmokeTests:
    def __init__(self, read: Callable[[str], str]) -> None:
        self._read = read
        self._names_in = cache(self._find)

    def __contains__(self, test: str) -> bool:
        file, _, name = test.partition("::")
        own_name = name.rpartition("::")[2]
        without_parameters = re.split(r"[\[/]", name)[0].rpartition("::")[2]
        return not self._names_in(file).isdisjoint((own_name, without_parameters))

    def is_crash_of_one(self, test: str, reason: str) -> bool:
        language = language_of(file_of(test))
        if not language or not language.faults:
            return False
        is_crash = not re.search(language.faults.failed_assertion, reason)
        return is_crash and test in self

    def _find(self, path: str) -> set[str]:
        language = language_of(path)
        if not language or not language.faults:
            return set()
        _, definitions = FileChange(path, None, self._read(path)).outlines
        weak = re.compile(language.faults.weak_assertion)
        tests = [definition for definition in definitions if definition.is_test]
        strong = {test.name for test in tests if not all(map(weak.search, _assertions(test)))}
        return {test.name for test in tests} - strong


def _assertions(test: Definition) -> Iterator[str]:
    """Without their spaces. In `if total == 0 { t.Fail() }`, the condition is what is asserted."""
    for check in test.checks:
        is_in_condition = check.text == "fail" and check.conditions
        texts = check.conditions if is_in_condition else [check.text]
        for text in texts:
            yield text.replace(" ", "")
