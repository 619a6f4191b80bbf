"""Rust."""

import os
import re
import tomllib
from pathlib import Path

from liza.languages.base import Guess, Language, made
from liza.languages.project import Project


class Rust(Language):
    name = "rust"
    source_suffixes = (".rs",)
    manifests = re.compile(r"(^|/)Cargo\.(toml|lock)$")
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

    def download_caches(self, home: Path) -> list[Path]:
        cargo = Path(os.environ.get("CARGO_HOME") or home / ".cargo")
        if not cargo.is_dir():
            return []
        return [made(cargo / "registry"), made(cargo / "git"), cargo / ".package-cache"]

    def test_settings(self, path: str, text: str, programs: set[str]) -> object:
        if not path.endswith("Cargo.toml"):
            return text
        try:
            data = tomllib.loads(text)
            switches = map(data.get("lib", {}).get, ("test", "doctest", "harness"))
            return [data.get("test"), data.get("package", {}).get("autotests"), *switches]
        except (ValueError, AttributeError):
            return text
