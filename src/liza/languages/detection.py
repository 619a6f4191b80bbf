"""Guessing a repository's setup and test commands, from what each language makes of its files."""

import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from liza.languages.base import Language, run_all
from liza.languages.paths import is_test_code, is_test_file
from liza.languages.project import Project
from liza.languages.registry import LANGUAGES, language_of
from liza.languages.runners.registry import is_sure_to_report
from liza.util.record import Record

_TEST_FOLDERS = {"test", "tests", "spec"}
# These folders serve the project above them, or hold somebody else's.
_NO_PROJECTS = {
    *_TEST_FOLDERS,
    *("testdata", "fixtures", "fuzz", "bench", "benches", "benchmark", "benchmarks"),
    *("doc", "docs", "website", "example", "examples", "sample", "samples", "demo", "scripts", "tools"),
    *("vendor", "third_party", "external", "deps"),
}


class Part(Record, frozen=True):
    """The guess in use for one language in one folder. Its commands run from the top of the repository."""

    id: str  # As in `python:tox`, or `backend/python:tox`.
    language: str
    folder: str
    setup: str | None
    test: str | None

    @property
    def name(self) -> str:
        """As in `python`, or `backend/python`."""
        return self.id.rpartition(":")[0]

    def covers(self, path: str) -> bool:
        """Whether this is a source file of its language, in its folder."""
        language = language_of(path)
        is_inside = not self.folder or path.startswith(f"{self.folder}/")
        return is_inside and language is not None and language.name == self.language


class Commands(Record, frozen=True):
    setup: str | None = None
    test: str | None = None
    parts: tuple[Part, ...] = ()  # What was detected, if anything was.
    untested: tuple[Part, ...] = ()  # The languages whose tests do not run. One with a `test` had every guess rejected.

    @property
    def folders(self) -> set[str]:
        """Those in which tests run."""
        return {part.folder for part in self.parts if part.test}


def detect(project: Project, *, test_given: bool = False, rejected: Collection[str] = ()) -> Commands:
    """The best guess for each language and folder, other than those whose ids are `rejected`."""
    parts = []
    untested = []
    for guesses in _options(project, test_given):
        remaining = [part for part in guesses if part.id not in rejected]
        if remaining:
            parts.append(remaining[0])
        elif any(part.test for part in guesses):
            untested.append(guesses[-1])
    fallbacks = [part for part in _fallbacks(project, test_given) if part.id not in rejected]
    if any(part.test for part in parts):
        return _for_every_language(project, parts, untested, fallbacks)
    if not fallbacks:
        return _combined(parts, untested)
    # A task runner may start any language's tests, so each language is set up, even one whose own command failed.
    setups = [Part(part.id, part.language, part.folder, part.setup, None) for part in (*parts, *untested)]
    return _combined([*setups, fallbacks[0]], [])


def _for_every_language(project: Project, parts: list[Part], untested: list[Part], fallbacks: list[Part]) -> Commands:
    """That one language has a test command must not hide that another has none."""
    waiting = _waiting_for_tests(project, parts)
    parts = [replace(part, test=None) if part in waiting else part for part in parts]
    untested = [*untested, *(replace(part, test=None) for part in waiting)]

    known = {part.language for part in parts if part.test} | {part.language for part in untested}
    own_files = [path for path in project.files if _is_own(path)]
    sizes = Counter(_language_name(path) for path in own_files if not is_test_code(path))
    del sizes[None]
    main = max(sorted(sizes, key=str), key=sizes.__getitem__, default=None)
    others_with_test_code = set(map(_language_name, filter(is_test_code, own_files))) - known - {None}
    if fallbacks and main and main not in known and others_with_test_code:
        # As where a Makefile tests the product, and only a helper script has tests that were detected.
        return _combined([*parts, replace(fallbacks[0], language=main)], untested)

    with_tests = set(map(_language_name, filter(is_test_file, own_files)))
    for language in LANGUAGES:
        has_own_tests = language.name in with_tests and language.name in sizes
        if has_own_tests and language.name not in known and not language.is_fallback:
            untested.append(Part(f"{language.name}:none", language.name, "", None, None))
    return _combined(parts, untested)


def _language_name(path: str) -> str | None:
    language = language_of(path)
    return language.name if language else None


def _is_own(path: str) -> bool:
    """Whether a file is of the product or its tests, as against an example, a fixture or somebody else's."""
    return (_NO_PROJECTS - _TEST_FOLDERS).isdisjoint(path.split("/")[:-1])


def _waiting_for_tests(project: Project, parts: Sequence[Part]) -> list[Part]:
    """Those that only start a runner, and have no tests yet. Its exit code for that would fail the others' run."""
    tested = [part for part in parts if part.test]
    if len(tested) < 2:
        return []
    test_code = list(filter(is_test_code, project.files))
    waiting = [part for part in tested if not any(map(part.covers, test_code)) and _only_starts_runner(project, part)]
    return waiting if len(waiting) < len(tested) else waiting[1:]


def _only_starts_runner(project: Project, part: Part) -> bool:
    """A compiled language's command also builds, which is worth running without tests."""
    language = next(language for language in LANGUAGES if language.name == part.language)
    inside = project.inside(part.folder) if part.folder else project
    scripts = language.scripts_behind(part.test or "", inside)
    return bool(language.interpreters) and is_sure_to_report(f"{part.test} {scripts}")


def _options(project: Project, test_given: bool) -> Iterator[list[Part]]:
    """For each language of each project in the repository, its guesses in order."""
    for language in LANGUAGES:
        if language.is_fallback:
            continue
        in_folders = {}
        for folder in _project_folders(project, language, test_given):
            guesses = _parts(language, project.inside(folder), folder, test_given)
            if any(part.test for part in guesses):
                in_folders[folder] = guesses
        at_top = _parts(language, project.without(in_folders), "", test_given)
        if at_top:
            yield at_top
        yield from in_folders.values()


def _project_folders(project: Project, language: Language, test_given: bool) -> list[str]:
    """First-level folders with a manifest of their own, as `backend` has.

    A manifest at the top speaks for them all, unless it has no way to test: then it may only list tools.
    """
    manifests = [path for path in project.near_top if language.manifests.search(path)]
    folders = {path.partition("/")[0] for path in manifests if "/" in path}
    if folders and any("/" not in path for path in manifests):
        at_top = language.guesses(project, test_given=test_given)
        if any(guess.test for guess in at_top):
            return []
    return sorted(folder for folder in folders - _NO_PROJECTS if not folder.startswith("."))


def _fallbacks(project: Project, test_given: bool) -> Iterator[Part]:
    for language in LANGUAGES:
        if language.is_fallback:
            yield from _parts(language, project, "", test_given)


def _parts(language: Language, project: Project, folder: str, test_given: bool) -> list[Part]:
    prefix = f"{folder}/" if folder else ""
    return [
        Part(
            id=f"{prefix}{language.name}:{guess.name}",
            language=language.name,
            folder=folder,
            setup=_run_in(folder, guess.setup),
            test=_run_in(folder, guess.test),
        )
        for guess in language.guesses(project, test_given=test_given)
    ]


def _run_in(folder: str, command: str | None) -> str | None:
    if not (folder and command):
        return command
    return f"(cd {shlex.quote(folder)} && {command})"


def _combined(parts: Sequence[Part], untested: Sequence[Part]) -> Commands:
    setup = " && ".join(part.setup for part in parts if part.setup)
    tests = [part.test for part in parts if part.test]
    test = run_all(tests) if len(tests) > 1 else "".join(tests)
    return Commands(setup or None, test or None, tuple(parts), tuple(untested))
