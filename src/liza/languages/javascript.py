"""JavaScript and TypeScript."""

import json
import re
from pathlib import Path

from liza.languages.base import Guess, Language, made, prepend_path
from liza.languages.project import Project

_NODE_TEST = re.compile(r"(\.test\.[cm]?js$|^test/.*\.[cm]?js$)")
_NODE_MANAGERS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
    "bun.lockb": "bun install --frozen-lockfile",
    "package-lock.json": "npm ci --no-audit --no-fund",
}


class JavaScript(Language):
    name = "javascript"
    source_suffixes = (".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx", ".vue", ".svelte")
    manifests = re.compile(r"(^|/)(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|yarn\.lock|bun\.lockb?)$")
    test_files = re.compile(r"(^|/)(tests?\.[cm]?[jt]s|test-[^/]*\.[cm]?js)$")
    test_support = re.compile(r"(^|/)(__tests__|__snapshots__|__mocks__)/")
    settings_files = re.compile(
        r"(^|/)((jest|vitest|playwright|karma)\.(config|conf|setup|workspace)\.\w+|\.mocharc\.\w+|\.npmrc"
        r"|package\.json|vite\.config\.\w+)$|(^|/)node_modules/"
    )
    interpreters = ("node", "--require", "--import")
    tool_files = ("node_modules",)
    tool_caches = (".cache", ".vite", ".vite-temp", ".vitest")
    suspicious = {
        "an object that equals anything": r"asymmetricMatch\b",
        "code that asks whether it is being tested": (
            r"NODE_TEST_CONTEXT|JEST_WORKER_ID|env\.VITEST|NODE_ENV\s*[!=]==?\s*['\"]test"
        ),
        "code that reaches into the test runner": r"['\"]node:test['\"]|\bassert\.\w+\s*=[^=]",
    }

    def guesses(self, project: Project, *, test_given: bool) -> list[Guess]:
        built_in = "node --test" if any(_NODE_TEST.search(name) for name in project.files) else None
        if not project.has("package.json"):
            return [Guess("node", None, built_in)] if built_in else []
        package = project.json("package.json")
        unlocked = "npm install --no-package-lock --no-audit --no-fund"
        install = next((command for lock, command in _NODE_MANAGERS.items() if project.has(lock)), unlocked)
        needs_install = any(package.get(key) for key in ("dependencies", "devDependencies", "workspaces"))
        setup = install if needs_install else None
        script = str((package.get("scripts") or {}).get("test", ""))
        if not script or "no test specified" in script:
            return [Guess("node", setup, built_in)]
        manager = install.split()[0]
        return [Guess("script", setup, "bun run test" if manager == "bun" else f"{manager} test")]

    def activate(self, folder: Path, env: dict[str, str]) -> None:
        if (folder / "node_modules/.bin").is_dir():
            prepend_path(env, folder / "node_modules/.bin")

    def download_caches(self, home: Path) -> list[Path]:
        return [made(home / ".npm"), home / ".local/share/pnpm", home / ".yarn/berry", home / ".bun/install"]

    def test_settings(self, path: str, text: str, programs: set[str]) -> object:
        name = path.rpartition("/")[2]
        if name.startswith("vite.config."):
            return text if re.search(r"\btest\s*:", text) else ""
        if name != "package.json":
            return text
        try:
            data = json.loads(text or "{}")
            scripts = data.get("scripts", {})
            called = " ".join(script for key, script in scripts.items() if "test" in key).split()
            chosen = {key: script for key, script in scripts.items() if "test" in key or key in called}
            return [chosen, *map(data.get, ("jest", "mocha", "ava", "c8", "nyc"))]
        except (ValueError, AttributeError, TypeError):
            return text

    def scripts_behind(self, command: str, project: Project) -> str:
        if not re.search(r"\b(npm|pnpm|yarn|bun)\b", command):
            return ""
        return str(self.test_settings("package.json", project.text("package.json"), set()))
