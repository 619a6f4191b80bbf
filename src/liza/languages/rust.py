"""Rust."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

from liza.languages.base import Guess, Language, made
from liza.languages.project import Project


class Rust(Language):
    name = "rust"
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

    def guesses(self, project: Project, *, test_given: bool) -> list[Guess]:
        if not project.has("Cargo.toml"):
            return []
        workspace = project.toml("Cargo.toml").get("workspace", {})
        members = " --workspace" if workspace and "default-members" not in workspace else ""
        # What setup makes is kept between checks, and with `target` so are the compiled dependencies.
        return [Guess("test", "cargo fetch && mkdir -p target", f"cargo test --no-fail-fast{members}")]

    def activate(self, folder: Path, env: dict[str, str]) -> None:
        # Cargo goes by the times of files, so in a shared folder it would take another checkout's build for ours.
        for variable in ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"):
            env.pop(variable, None)

    def download_caches(self, home: Path) -> list[Path]:
        cargo = Path(os.environ.get("CARGO_HOME") or home / ".cargo")
        if not cargo.is_dir():
            return []
        return [made(cargo / "registry"), made(cargo / "git"), cargo / ".package-cache"]

    def test_settings(self, path: str, text: str, programs: set[str]) -> object:
        if not path.endswith("Cargo.toml"):
            return text
        try:
            return _manifest_settings(tomllib.loads(text))
        except (ValueError, AttributeError, TypeError):
            return text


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
