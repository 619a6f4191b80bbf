"""Go."""

import os
import re
import shutil
from functools import cache
from pathlib import Path

from liza.languages.base import Guess, Language, made
from liza.languages.project import Project


class Go(Language):
    name = "go"
    source_suffixes = (".go",)
    manifests = re.compile(r"(^|/)go\.(mod|sum)$")
    test_support = re.compile(r"(^|/)testdata/")
    suspicious = {"code that asks whether it is being tested": r"testing\.Testing\("}

    def guesses(self, project: Project, *, test_given: bool) -> list[Guess]:
        if not project.has("go.mod"):
            return []
        return [Guess("test", "go mod download", "go test ./...")]

    def download_caches(self, home: Path) -> list[Path]:
        if not _is_installed():
            return []
        workspace = os.environ.get("GOPATH", "").split(":")[0] or home / "go"
        return [made(Path(workspace, "pkg"))]


@cache
def _is_installed() -> bool:
    return bool(shutil.which("go"))
