"""Go."""

import os
import posixpath
import re
import shlex
import shutil
from functools import cache
from pathlib import Path

from liza.languages import dependencies
from liza.languages.base import Guess, Language, ensure_folder
from liza.languages.faults.go import GoFaults
from liza.languages.parsing.syntax import Syntax
from liza.languages.project import Project

# Go itself ignores testdata, and folders that begin with a dot or an underscore.
_NOT_OUR_MODULE = re.compile(
    r"(^|/)([._][^/]+|testdata|fixtures|vendor|third_party|node_modules|examples?|samples?|docs?|bench\w*)(/|$)"
)


_SYNTAX = Syntax(
    grammars={".go": "go"},
    directives=r"^//(go:|export |line ).*|^// \+build.*|^// (?i:(unordered )?output):[\s\S]*",
    all_comments_count=r'import "C"',
    strings=("interpreted_string_literal", "raw_string_literal"),
    wrappers=("expression_list", "literal_element", "statement_list"),
    blocks=("source_file", "block"),
    functions=("function_declaration", "method_declaration"),
    names=("identifier", "field_identifier"),
    closures=("func_literal",),
    assignments=("short_var_declaration", "var_spec", "assignment_statement"),
    calls=("call_expression",),
    arguments=("argument_list",),
    branches=(
        *("if_statement", "expression_switch_statement", "type_switch_statement"),
        *("expression_case", "type_case", "communication_case"),
    ),
    branch_bodies=("expression_case", "type_case", "default_case", "expression_statement", "if_statement"),
    loops=("for_statement",),
    exits=r"^(return|continue|break)$",
    test_functions=r" (Test(?!Main$)|Example|Fuzz)([^a-z]\w*)?$",
    assertions=(
        r"^(assert|require|is|qt)\.(?!New$)[A-Z]|^(assert|check|expect|verify|test[A-Z])\w*$|^(\w+\.)?(Expect|Eventually)\(\)\."
        r"|^(c\.(Assert|Check)|(s|suite)\.((Require|Assert)\(\)\.\w+|(Not|No)?(Equal\w*|Nil|Error|True|False|Len)))$"
        r"|^//(?i:(unordered)?output):"
    ),
    failures=r"^(t+|tb|b|f|\w+\.T\(\)|\w+\.t)\.(Errorf?|Fatalf?|Fail|FailNow)$|^(assert|require)\.Fail(Now)?f?$",
    compared_arguments={
        r"^(assert|require)\.(True|False|(Not)?(Nil|Empty|Zero|Panics)|(No)?Error)f?$": 2,
        r"^(assert|require)\.((Not)?(Equal\w*|Contains|Same|Regexp)|Len|Error(Is|As|Contains)|Greater|Less)f?$": 3,
        r"\.Skipf?$": 0,
    },
    labels=r"(?i:name|desc|description|title|msg)",
    skips=r"\.Skip(f|Now)?$|^skip[A-Z]\w*$|^//(go:build|\+build)",
    lists=("literal_value",),
    table_lists=r"^(\[(\.\.\.)?\]|map\[\w+\])\*?(struct\{|\w*([cC]ase|[tT]est)\{)",
)


class Go(Language):
    name = "go"
    syntax = (_SYNTAX,)
    faults = GoFaults()
    source_suffixes = (".go",)
    manifests = re.compile(r"(^|/)go\.(mod|sum|work|work\.sum)$")
    test_support = re.compile(r"(^|/)testdata/")
    suspicious = {"code that asks whether it is being tested": r"testing\.(Testing|Verbose)\(|flag\.Lookup\(.test\."}
    dependency_readers = {r"go\.mod": dependencies.matching(r"^[ \t]*(?:require[ \t]+)?(\S+\.\S+)[ \t]+v\d\S*[ \t]*$")}

    def guesses(self, project: Project, *, test_given: bool) -> list[Guess]:
        guesses = []
        modules = _workspace_modules(project) or _tested_modules(project)
        if modules and modules != ["."]:
            guesses.append(Guess("modules", _download(project, modules), _test_each(modules)))
        if project.has("go.mod"):
            guesses.append(Guess("test", _download(project, ["."]), "go test ./..."))
        return guesses

    def download_caches(self, home: Path) -> list[Path]:
        if not _is_installed():
            return []
        workspace = os.environ.get("GOPATH", "").split(":")[0] or home / "go"
        return [ensure_folder(Path(workspace, "pkg"))]


def _workspace_modules(project: Project) -> list[str]:
    text = re.sub(r"//.*", "", project.text("go.work"))
    folders = set()
    for block, single in re.findall(r"^\s*use\s*(?:\(([^)]*)\)|(\S+))", text, re.MULTILINE):
        folders |= {posixpath.normpath(word.strip('"')) for word in (block or single).split()}
    return sorted(folders & _module_folders(project))


def _tested_modules(project: Project) -> list[str]:
    """`go test ./...` stops at a folder with a go.mod of its own."""
    modules = _module_folders(project)
    tested = modules & {"."}
    for path in project.ending_in("_test.go"):
        holders = [folder for folder in modules if path.startswith(f"{folder}/")]
        tested.update(sorted(holders, key=len)[-1:])
    return sorted(folder for folder in tested if not _NOT_OUR_MODULE.search(folder))


def _module_folders(project: Project) -> set[str]:
    return {posixpath.dirname(path) or "." for path in project.named("go.mod")}


def _download(project: Project, modules: list[str]) -> str | None:
    steps = []
    for folder in modules:
        is_vendored = project.has(posixpath.normpath(f"{folder}/vendor/modules.txt"))
        if is_vendored:
            continue
        steps.append("go mod download" if folder == "." else f"(cd {shlex.quote(folder)} && go mod download)")
    return " && ".join(steps) or None


def _test_each(modules: list[str]) -> str:
    """A failure in one module must not hide the others."""
    step = '(cd "$module" || exit; go test ./...) || failed=1'
    return f"(failed=0; for module in {shlex.join(modules)}; do {step}; done; exit $failed)"


@cache
def _is_installed() -> bool:
    return bool(shutil.which("go"))
