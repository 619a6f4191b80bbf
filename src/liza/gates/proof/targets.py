"""What there is to prove in a change. Nothing here runs the project's code."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import chain, zip_longest

from liza.gates.change import Change
from liza.languages.faults import changed, mutants
from liza.languages.faults.changed import ChangedFile, ChangedFunction
from liza.languages.faults.mutants import Mutant
from liza.languages.faults.source import Source
from liza.languages.paths import is_manifest
from liza.languages.registry import language_of, syntax_of


@dataclass
class Targets:
    files: list[ChangedFile] = field(default_factory=list)
    unsupported: list[str] = field(default_factory=list)  # Source files into which no fault can be put.

    @property
    def functions(self) -> list[ChangedFunction]:
        """The new ones first, in case the budget ends."""
        found = [function for file in self.files for function in file.functions]
        return sorted(found, key=lambda function: not function.is_new)

    def mutants(self) -> list[Mutant]:
        """Those of the changed lines, taking one from each function in turn."""
        by_function: dict[ChangedFunction | None, list[Mutant]] = {}
        for file in self.files:
            for mutant in mutants.of_file(file):
                by_function.setdefault(mutant.function, []).append(mutant)
        outside_functions = by_function.pop(None, [])
        interleaved = chain.from_iterable(zip_longest(*by_function.values()))
        return [*filter(None, interleaved), *outside_functions]


def of_change(change: Change, paths: Collection[str] | None = None) -> Targets:
    """What there is to prove in these files, by default in all of the product's."""
    before: list[Source] = []
    after: list[Source] = []
    unsupported = []
    for path in change.code:
        language, syntax = language_of(path), syntax_of(path)
        if language is None or is_manifest(path):
            continue
        file = change.file(path)
        is_wanted = file.after is not None and (paths is None or path in paths)
        if changed.needs_no_tests(path, file.after or file.before or ""):
            continue
        faults = language.faults
        is_readable = file.may_be_parsed and _is_text([file.before, file.after])
        if faults is None or syntax is None or not is_readable:
            if is_wanted:
                unsupported.append(path)
            continue
        if re.search(faults.exempt_paths, path):
            continue
        if file.before is not None:
            before.append(Source(path, file.before.removeprefix("\ufeff"), syntax, faults))
        if is_wanted and file.after:
            after.append(Source(path, file.after.removeprefix("\ufeff"), syntax, faults))
    return Targets(changed.changed_code(before, after), unsupported)


def _is_text(versions: Iterable[str | None]) -> bool:
    return not any("\ufffd" in text for text in versions if text)
