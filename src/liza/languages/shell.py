"""Shell scripts, and the task runners that serve any language: make, just and task."""

import re

from liza.languages.base import Guess, Language
from liza.languages.project import Project

_READ_BY = {"Makefile": "make", "justfile": "just", "Justfile": "just", "Taskfile.yml": "task"}


class Shell(Language):
    name = "shell"
    source_suffixes = (".sh", ".bats")
    test_files = re.compile(r"(^|/)tests?\.sh$")
    settings_files = re.compile(r"(^|/)(Makefile|[Jj]ustfile|Taskfile\.yml)$")
    interpreters = ("sh", "bash")
    is_fallback = True

    def guesses(self, project: Project, *, test_given: bool) -> list[Guess]:
        makefile = project.text("Makefile")
        targets = [name for name in ("test", "tests", "check") if re.search(rf"^{name}\s*:(?!=)", makefile, re.M)]
        return [Guess(f"make-{name}", None, f"make {name}") for name in targets]

    def test_settings(self, path: str, text: str, programs: set[str]) -> object:
        name = path.rpartition("/")[2]
        if _READ_BY[name] not in programs:
            return ""
        return _test_rules(text) if name == "Makefile" else text

    def scripts_behind(self, command: str, project: Project) -> str:
        if not re.search(r"\bmake\b", command):
            return ""
        return _test_rules(project.text("Makefile"))


def _test_rules(makefile: str) -> str:
    """The rules that test or check, and the variables that they use."""
    rules = re.findall(r"^[\w .-]*(?:test|check)[\w .-]*:.*(?:\n\t.*)*", makefile, re.MULTILINE)
    variables = {"SHELL", *re.findall(r"\$[({](\w+)", "".join(rules))}
    assignments = [line for line in makefile.splitlines() if re.split(r"\s*[:?+]?=", line)[0] in variables]
    recipes = [rule for rule in rules if not rule.startswith(".PHONY")]
    return "\n".join([*recipes, *assignments])
