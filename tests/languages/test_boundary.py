"""Only `languages/` knows the ecosystems of users' projects."""

import ast
import re

from support import ROOT

ALLOWED = {
    "languages",
    "assets",
    "bundled_cases.py",  # The projects that Liza itself ships.
    "digests.py",  # A hook, which may import only the standard library.
}
NAMES = re.compile(
    r"pytest|unittest|conftest|pyproject|\.venv|node_modules|package\.json|\b(jest|vitest|mocha|rspec|ctest)\b"
    r"|Cargo\.toml|go\.mod|Gemfile|pom\.xml|CMakeLists"
)


def test_no_other_module_names_a_manifest_or_a_runner():
    sources = [path for path in (ROOT / "src/liza").rglob("*.py") if not ALLOWED & set(path.parts)]

    named = [
        f"{path.name}: {node.value:.60}"
        for path in sources
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and NAMES.search(node.value)
    ]

    assert len(sources) > 100 and named == []
