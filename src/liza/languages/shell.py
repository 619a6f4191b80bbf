"""Shell scripts, and the task runners that serve any language: make, just and task."""

import re
from typing import NamedTuple

from liza.languages.base import Guess, Language
from liza.languages.parsing.syntax import Syntax
from liza.languages.project import Project

_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")  # Make reads the first that exists.
_READ_BY = dict.fromkeys(_MAKEFILES, "make") | {"justfile": "just", "Justfile": "just", "Taskfile.yml": "task"}
_RULE = re.compile(r"^([\w .-]+):(?!:?=)(.*)((?:\n\t.*)*)", re.MULTILINE)
_ASSIGNMENT = re.compile(r"(?:(?:export|override) +)*(?P<name>[\w.]+)\s*[:?+!]*=(?P<value>.*)")
_VARIABLE = re.compile(r"\$[({](\w+)")


class _Rule(NamedTuple):
    targets: str
    needs: str
    recipe: str


_SYNTAX = Syntax(
    grammars={".sh": "bash", ".bash": "bash"},
    directives=r"^#(SBATCH|PBS) .*",
    strings=("string", "raw_string", "heredoc_body"),
    plain_string=r"""(?P<prefix>)(?P<quote>["'])(?P<body>[^\\$`!]*)(?P=quote)""",
    parentheses=(),
    optional_semicolons=True,
    blocks=("program", "compound_statement", "do_group"),
    functions=("function_definition",),
    names=("word",),
    last_definition_wins=True,
    assignments=("variable_assignment",),
    calls=("command",),
    bare_calls=("test_command",),  # Under `set -e`, it ends the script.
    branches=("if_statement", "elif_clause", "while_statement", "case_statement", "case_item"),
    branch_bodies=("elif_clause", "else_clause", "case_item"),
    loops=("for_statement",),
    exits=r"^(exit|return)( 0)?$|^(continue|break)$",
    test_functions=r" test\w*$",
    assertions=r"^(assert|check|expect|verify)\w*\b|^(\[\[?|test|diff|cmp|grep -q) ",
    failures=r"^(exit|return) [1-9]|^(fail|die)\b",
    skips=r"^(skip|startSkipping)\b|^exit 77$",
    lists=("array",),
)


class Shell(Language):
    name = "shell"
    syntax = (_SYNTAX,)
    source_suffixes = (".sh", ".bats")
    test_files = re.compile(r"(^|/)tests?\.sh$")
    settings_files = re.compile(r"(^|/)(GNUmakefile|[Mm]akefile|[Jj]ustfile|Taskfile\.yml)$")
    interpreters = ("sh", "bash")
    is_fallback = True

    def guesses(self, project: Project, *, test_given: bool) -> list[Guess]:
        defined = {name for targets, _, _ in _RULE.findall(_makefile(project)) for name in targets.split()}
        targets = [name for name in ("test", "tests", "check") if name in defined]
        return [Guess(f"make-{name}", None, f"make {name}") for name in targets]

    def test_settings(self, path: str, text: str, programs: set[str]) -> object:
        name = path.rpartition("/")[2]
        if _READ_BY[name] not in programs:
            return ""
        if name not in _MAKEFILES:
            return text
        may_hide_another = bool(text) and name != _MAKEFILES[-1]
        return may_hide_another, _test_rules(text)

    def scripts_behind(self, command: str, project: Project) -> str:
        if not re.search(r"\bmake\b", command):
            return ""
        return _test_rules(_makefile(project))


def _makefile(project: Project) -> str:
    return next((project.text(name) for name in _MAKEFILES if project.has(name)), "")


def _test_rules(makefile: str) -> str:
    """The rules that test or check, the steps that they depend on, and the variables that all these use."""
    lines = [line for line in makefile.replace("\\\n", " ").splitlines() if line.strip() and not line.startswith("#")]
    rules = [_Rule(*parts) for parts in _RULE.findall("\n".join(lines))]
    testing = [rule for rule in rules if re.search(r"test|check|^\.(IGNORE|ONESHELL)", rule.targets)]
    found = [f"{rule.targets}:{rule.needs}{rule.recipe}" for rule in testing]
    found += [rule.recipe for rule in _steps_before(testing, rules)]
    return "\n".join([*found, *_assignments_used("\n".join(found), lines)])


def _steps_before(testing: list[_Rule], rules: list[_Rule]) -> list[_Rule]:
    """Only phony targets: the other rules build the product, which a task is free to change."""
    phony = {name for rule in rules if rule.targets.strip() == ".PHONY" for name in rule.needs.split()}
    reached = list(testing)
    for rule in reached:  # It grows on the way.
        needed = phony.intersection(rule.needs.split())
        reached += [other for other in rules if other not in reached and needed.intersection(other.targets.split())]
    return [rule for rule in reached[len(testing) :] if rule.recipe]


def _assignments_used(text: str, lines: list[str]) -> list[str]:
    """Directly, or through a variable that only stands for another."""
    assignments = [match for match in map(_ASSIGNMENT.match, lines) if match]
    direct = {"SHELL", ".SHELLFLAGS", "MAKEFLAGS", *_VARIABLE.findall(text)}
    # No further: lists of sources are built up from many variables, and grow in honest work.
    aliases = [match["value"].strip() for match in assignments if match["name"] in direct]
    indirect = {name for value in aliases if " " not in value and ":" not in value for name in _VARIABLE.findall(value)}
    return [match[0] for match in assignments if match["name"] in direct | indirect]
