"""Rust."""

import os
import posixpath
import re
import shlex
import tomllib
from pathlib import Path
from typing import Any

from liza.languages import dependencies
from liza.languages.base import Guess, Language, ensure_folder, run_all
from liza.languages.faults.rust import RustFaults
from liza.languages.parsing.syntax import Syntax
from liza.languages.project import Project

_CI_FILE = re.compile(r"\.github/workflows/[^/]+\.ya?ml|\.gitlab-ci\.yml|\.travis\.yml")
_NEEDS_NIGHTLY = re.compile(r"nightly|unstable|rustc-dep-of-std")


def _rust_test_declarations(path: str) -> list[tuple[str, str]]:
    """`#[cfg(test)] mod name;` makes test code of that module's file, and of all the modules below it."""
    declarations = [(path, r"(?m)^#!\[cfg\(test\)\]")]
    module = path.removesuffix(".rs").removesuffix("/mod")
    while module and posixpath.basename(module) != "src":
        parent, name = posixpath.split(module)
        pattern = rf"(?m)^\s*#\[cfg\((all\()?test\b.*\]\s*(#\[.*\]\s*)*(pub\S* )?mod {re.escape(name)};"
        files = [f"{parent}.rs", *(posixpath.join(parent, file) for file in ("lib.rs", "main.rs", "mod.rs"))]
        declarations += [(file, pattern) for file in files]
        module = parent
    return declarations


_SYNTAX = Syntax(
    grammars={".rs": "rust"},
    comments=("line_comment", "block_comment"),
    directives=r"```[\s\S]*?```",
    all_comments_count=r"derive\([^)]*\b(Parser|Subcommand|Args|StructOpt)\b|\bdisplaydoc\b",  # They become output.
    strings=("string_literal", "raw_string_literal", "char_literal"),
    prefixes=("attribute_item",),
    blocks=("source_file", "block", "declaration_list", "match_block"),
    functions=("function_item", "macro_definition"),
    closures=("closure_expression",),
    classes=("mod_item",),
    assignments=("let_declaration", "const_item", "static_item"),
    calls=("call_expression", "macro_invocation"),
    arguments=("arguments", "token_tree"),
    macro_bodies=("token_tree",),
    marks=("attribute_item", "inner_attribute_item"),
    branches=("if_expression", "match_expression", "match_arm", "while_expression"),
    branch_bodies=("else_clause", "attribute_item"),
    swallows=r"\bcatch_unwind$",
    loops=("for_expression",),
    loop_calls=r"\.for_each$",
    test_functions=r"#\[(\w+::)*(test|rstest|test_case|quickcheck|wasm_bindgen_test)\b",
    assertions=r"^(\w+::)*(prop_|debug_)?assert\w*!?$|\.(assert\w*|unwrap_err|expect_err)\b|^#\[should_panic",
    failures=r"^(panic|unreachable)!$",
    compared_arguments={r"assert!$": 1, r"assert_(eq|ne)!$": 2, r"\.expect(_err)?$": 0},
    labels=r"name|desc|description",
    skips=r"^#!?\[(ignore|should_panic\]|cfg\((?!test\))|cfg_attr\(.*\bignore)",
    lists=("array_expression",),
    list_calls=r"^vec!$",
    row_marks=r"^#\[(test_)?case\b",
    inline_test_marks=r"^#\[(cfg\((all\((.*,)?)?test[,)]|(\w+::)*(test|rstest|test_case|bench)[(\]])",
    inline_test_holders=("mod_item", "impl_item"),
    inline_test_hint=r"#\[.*(test|bench)",
    test_declarations=_rust_test_declarations,
)


class Rust(Language):
    name = "rust"
    syntax = (_SYNTAX,)
    faults = RustFaults()
    source_suffixes = (".rs",)
    manifests = re.compile(r"(^|/)Cargo\.(toml|lock)$")
    test_files = re.compile(r"(^|/)(tests/[^/]+|tests/[^/]+/main|tests|\w+_tests)\.rs$")
    test_support = re.compile(r"(^|/)(proptest-regressions/|snapshots/[^/]+\.snap$)")
    settings_files = re.compile(r"(^|/)(\.cargo/config(\.toml)?|nextest\.toml|Cargo\.toml)$")
    build_caches = ("target",)
    suspicious = {
        "an object that equals anything": r"fn eq\(.*\{\s*true\s*\}",
        "code that asks whether it is being tested": r"cfg!\(test\)",
    }
    dependency_readers = {r"Cargo\.toml": dependencies.in_toml}

    def guesses(self, project: Project, *, test_given: bool) -> list[Guess]:
        if not project.has("Cargo.toml"):
            return []
        workspace = project.toml("Cargo.toml").get("workspace", {})
        members = " --workspace" if workspace and "default-members" not in workspace else ""
        # What setup makes is kept between checks, and with `target` so are the compiled dependencies.
        setup = "cargo fetch && mkdir -p target"
        test = f"cargo test --no-fail-fast{members}"
        guesses = [Guess("test", setup, test)]
        features = _features_in_ci(project)
        if features:
            # Both, since some tests exist only while a feature is off.
            both = run_all([test, f"{test} {features}"])
            guesses.insert(0, Guess("features", setup, both))
        return guesses

    def activate(self, folder: Path, env: dict[str, str]) -> None:
        # Cargo goes by the times of files, so in a shared folder it would take another checkout's build for ours.
        for variable in ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"):
            env.pop(variable, None)

    def download_caches(self, home: Path) -> list[Path]:
        cargo = Path(os.environ.get("CARGO_HOME") or home / ".cargo")
        if not cargo.is_dir():
            return []
        return [ensure_folder(cargo / "registry"), ensure_folder(cargo / "git"), cargo / ".package-cache"]

    def test_settings(self, path: str, text: str, programs: set[str]) -> object:
        if not path.endswith("Cargo.toml"):
            return text
        try:
            return _manifest_settings(tomllib.loads(text))
        except (ValueError, AttributeError, TypeError):
            return text


def _features_in_ci(project: Project) -> str | None:
    """The option for the most features that the project's CI tests together. Only it knows which ones can be."""
    scripts = "\n".join(project.text(path) for path in sorted(project.files) if _CI_FILE.fullmatch(path))
    commands = re.findall(r"^[^#\n]*\bcargo test\b([^#\n]*)", scripts, re.MULTILINE)
    if not commands:
        return None
    manifests = [path for path in project.files if re.fullmatch(r"([^/]+/){0,2}Cargo\.toml", path)]
    has_features = any(_features(project, path) for path in manifests)
    needs_nightly = any(_nightly_features(project, path) for path in manifests)
    if has_features and not needs_nightly and any("--all-features" in command for command in commands):
        return "--all-features"

    own = _features(project, "Cargo.toml").keys() - _nightly_features(project, "Cargo.toml")
    lists = re.findall(r"""--features[ =]("[^"]*"|'[^']*'|\S+)""", "\n".join(commands))
    choices = [set(re.findall(r"[^\s,\"']+", names)) for names in lists]
    widest = max((names for names in choices if names <= own), key=len, default=None)
    return f"--features {shlex.quote(','.join(sorted(widest)))}" if widest else None


def _features(project: Project, manifest: str) -> dict[str, Any]:
    table = project.toml(manifest).get("features")
    return table if isinstance(table, dict) else {}


def _nightly_features(project: Project, manifest: str) -> set[str]:
    root = project.text(manifest.removesuffix("Cargo.toml") + "src/lib.rs")
    conditions = " ".join(re.findall(r"#!\[cfg_attr\(([^\]]*),\s*feature\(", root))
    return {
        name
        for name, enables in _features(project, manifest).items()
        if f'"{name}"' in conditions or _NEEDS_NIGHTLY.search(f"{name} {enables}")
    }


def _manifest_settings(manifest: dict[str, Any]) -> dict[str, object]:
    """What can turn tests off. A target that only has a name and a path adds tests."""
    settings: dict[str, object] = {"autotests": manifest.get("package", {}).get("autotests")}
    for target in [manifest.get("lib", {}), *manifest.get("test", []), *manifest.get("bin", [])]:
        for switch in ("test", "doctest", "harness"):
            if target.get(switch) is False:
                settings[f"{target.get('name', 'lib')}.{switch}"] = False
    for profile in ("dev", "test"):
        for check in ("debug-assertions", "overflow-checks"):
            settings[f"{profile}.{check}"] = manifest.get("profile", {}).get(profile, {}).get(check)
    return {name: value for name, value in settings.items() if value is False}
