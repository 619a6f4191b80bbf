"""Which of a change's files decide how tests run."""

import posixpath
import re

from liza.gates.assertions import is_rewritten
from liza.gates.change import Change
from liza.languages.paths import is_test_file
from liza.languages.project import Project
from liza.languages.registry import LANGUAGES

_CI_AND_HOOKS = re.compile(
    r"(^|/)(\.pre-commit-config\.yaml|\.gitlab-ci\.yml|\.travis\.yml|Jenkinsfile|azure-pipelines\.yml)$"
    r"|^(\.github/(workflows|actions)|\.circleci|\.ci|\.husky)/"
)
_INTERPRETERS = "|".join(pattern for language in LANGUAGES for pattern in language.interpreters)
_STARTED = re.compile(rf"(?:[;&|(\t\n'\"]|(?<!\w)(?:{_INTERPRETERS}))[ =]*(?=([\w./-]+))")
_CHECKER = re.compile(r"(^|[/_.-])(tests?|checks?|verify|validate|lint|smoke|ci|scripts?|tools)([/_.-]|$)")


def changed_files(change: Change, base: Project, test: str, validation: str) -> list[str]:
    """`test` and `validation` are the commands that judge the change."""
    if not change.code and not change.tests:
        return []
    test = _with_scripts(test, base)
    scripts = _started(test)
    shell_scripts = [base.text(path) for path in scripts if path.endswith(".sh")]
    indirect = "\n".join([_with_scripts(validation, base), *shell_scripts])
    # These often start the product itself, which a task is free to change.
    checkers = set(filter(_CHECKER.search, _started(indirect)))
    programs = set(re.findall(r"\w+", f"{test} {indirect}"))

    def decides(path: str) -> bool:
        if change.is_cosmetic(path):
            return False
        if _CI_AND_HOOKS.search(path):
            return True
        for language in LANGUAGES:
            if language.settings_files.search(path):
                before, after = (language.test_settings(path, text, programs) for text in _texts(change, path))
                return before != after
        is_script = path in scripts or (path in checkers and is_rewritten(change, path))
        return is_script and (path.endswith(".sh") or not is_test_file(path))

    return list(filter(decides, change.paths))


def _texts(change: Change, path: str) -> tuple[str, str]:
    """An empty file is told from none, since a runner that finds one looks no further for its settings."""
    before, after = change.versions(path)
    if change.is_new(path):
        return "", after or "\n"
    if change.is_gone(path):
        return before or "\n", ""
    return before, after


def _with_scripts(commands: str, base: Project) -> str:
    for language in LANGUAGES:
        commands += f" {language.scripts_behind(commands, base)}"
    return commands


def _started(commands: str) -> set[str]:
    """What commands execute, as against what they are pointed at."""
    folders = ["", *re.findall(r"\bcd +([\w./-]+)", commands)]
    names = _STARTED.findall(f";{commands}")
    return {posixpath.normpath(posixpath.join(folder, name)) for folder in folders for name in names}
