"""JavaScript and TypeScript."""

import json
import re
import shutil
from pathlib import Path

from liza.languages import dependencies
from liza.languages.base import Guess, Language, ensure_folder, prepend_path
from liza.languages.faults.javascript import JavaScriptFaults
from liza.languages.javascript import guesses
from liza.languages.javascript.managers import manager_of
from liza.languages.javascript.scripts import RUNNER, reached_from, scripts_of
from liza.languages.javascript.syntax import SYNTAX
from liza.languages.project import Project

_SETTINGS_KEYS = ("jest", "mocha", "ava", "tap", "c8", "nyc", "tsd", "workspaces")
_PACKAGE = r"(?P<package>(?:@[\w.-]+/)?[a-z\d][\w.-]*)"
_MISSING_PACKAGE = (
    re.compile(rf"Cannot find (?:module|package) ['\"]{_PACKAGE}[\w./-]*['\"]"),
    re.compile(rf"(?:^|[\s'\"`]){_PACKAGE}['\"`]? (?:package |module )?(?:is )?not installed"),
)
_CACHES = (".local/share/pnpm", ".yarn/berry", ".bun/install")


class JavaScript(Language):
    name = "javascript"
    syntax = (SYNTAX,)
    faults = JavaScriptFaults()
    source_suffixes = (".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx", ".vue", ".svelte")
    manifests = re.compile(
        r"(^|/)(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|yarn\.lock|\.yarnrc(\.yml)?"
        r"|bun\.lockb?|bunfig\.toml|patches/[^/]*[+@]\d[^/]*\.patch|[^/]*\.prisma)$"
    )
    test_files = re.compile(
        r"(^|/)((tests?|spec)\.[cm]?[jt]sx?|test-[^/]*\.[cm]?[jt]s|[^/]*[.-](test|spec)-d\.[cm]?tsx?"
        r"|[^/]*(-spec|[a-z]Spec|\.tst)\.[cm]?[jt]sx?|test-d/.*\.tsx?)$"
    )
    test_support = re.compile(
        r"(^|/)(__tests__|__snapshots__|__mocks__|__fixtures__|tap-snapshots|test-d)/"
        r"|(^|/)spec/.*\.[cm]?[jt]sx?$|\.[cm]?[jt]sx?\.snap$"
    )
    settings_files = re.compile(
        r"(^|/)((jest|vitest|playwright|karma|ava|nyc|c8)([.-][\w-]+)?\.(config|conf|setup|workspace|projects)\.[\w.]+"
        r"|\.(mocha|tap|nyc|c8)rc(\.\w+)?|\.borp\.ya?ml|mocha\.opts|jasmine\.json|bunfig\.toml|\.npmrc|\.yarnrc(\.yml)?"
        r"|pnpm-workspace\.yaml|package\.json|vite\.config\.\w+)$|(^|/)node_modules/"
    )
    interpreters = ("node", "tsx", "--require", "--import")
    tool_files = ("node_modules", ".nyc_output/", ".tap/")
    tool_caches = (".cache", ".vite", ".vite-temp", ".vitest", ".tmp")
    suspicious = {
        "an object that equals anything": r"asymmetricMatch\b",
        "code that asks whether it is being tested": (
            r"NODE_TEST_CONTEXT|JEST_WORKER_ID|env\.(VITEST|TAP)|NODE_ENV\s*[!=]==?\s*['\"]test"
        ),
        "code that reaches into the test runner": r"['\"]node:test['\"]|\bassert\.\w+\s*=[^=]",
    }
    dependency_readers = {r"package\.json": dependencies.in_json}

    def guesses(self, project: Project, *, test_given: bool) -> list[Guess]:
        return guesses.guesses(project)

    def activate(self, folder: Path, env: dict[str, str]) -> None:
        if (folder / "node_modules/.bin").is_dir():
            prepend_path(env, folder / "node_modules/.bin")
        if (folder / "node_modules/nyc").is_dir():
            # Before version 15 it writes to the home folder, which is read-only in the sandbox.
            env.setdefault("SPAWN_WRAP_SHIM_ROOT", env.get("TMPDIR", "/tmp"))

    def download_caches(self, home: Path) -> list[Path]:
        if not shutil.which("npm") and not shutil.which("bun"):
            return []
        # Any of the managers may be fetched by a setup command.
        return [ensure_folder(home / folder) for folder in (".npm", *_CACHES)]

    def test_settings(self, path: str, text: str, programs: set[str]) -> object:
        name = path.rpartition("/")[2]
        if name.startswith("vite.config."):
            return text if re.search(r"\btest\s*:", text) else ""
        if name == "pnpm-workspace.yaml":
            # The rest is versions of dependencies.
            return re.findall(r"^(?:packages|nodeOptions|scriptShell):.*(?:\n[ -].*)*", text, re.MULTILINE)
        if name != "package.json":
            return text
        try:
            data = json.loads(text or "{}")
            scripts = data.get("scripts", {})
            names = [name for name in scripts if "test" in name or RUNNER.search(scripts[name])]
            return [reached_from(names, scripts), *map(data.get, _SETTINGS_KEYS)]
        except (ValueError, AttributeError, TypeError):
            return text

    def scripts_behind(self, command: str, project: Project) -> str:
        if not re.search(r"\b(npm|pnpm|yarn|bun)\b", command):
            return ""
        scripts = scripts_of(project)
        names = [name for name in scripts if "test" in name or name in command.split()]
        return "\n" + "\n".join(reached_from(names, scripts).values())

    def install_hint(self, skip_reason: str, project: Project) -> str | None:
        if not project.has("package.json"):
            return None
        if re.search(r"playwright install", skip_reason):
            return "npx playwright install"
        for pattern in _MISSING_PACKAGE:
            missing = pattern.search(skip_reason)
            # A name in free text may be a program's, or a stranger's package: offer only what the project names.
            if missing and f'"{missing["package"]}"' in project.text("package.json"):
                return manager_of(project).add(missing["package"])
        return None
