"""What a project's tests are likely to need, going by the names of its files, extras and groups."""

import re

from liza.languages.python.metadata import Metadata
from liza.languages.python.recipe import Needs

FOR_TESTS = frozenset({"test", "tests", "testing", "unittest", "unittests", "pytest"})
FOR_DEVELOPMENT = FOR_TESTS | {"dev", "devel", "develop", "development"}

_FOR_RUNNING = {"base", "common", "main"}
_FILE_NAME_PARTS = {"requirements", "requirement", "txt", "pip", "in"}
_PLUGINS = {  # By the setting or option that pytest refuses without it.
    r"--(no-)?cov\b": "pytest-cov",
    r"(?<![\w-])(-n ?(auto|logical|\d)|-n', '|--numprocesses|--dist\b)": "pytest-xdist",
    r"asyncio[_-]mode": "pytest-asyncio",
    r"(?i)DJANGO_SETTINGS_MODULE|--ds\b": "pytest-django",
    r"--timeout\b|'timeout':": "pytest-timeout",
    r"--benchmark-": "pytest-benchmark",
}


def usual(metadata: Metadata, purposes: frozenset[str]) -> Needs:
    """The requirements of the project itself, and those that are named for one of these purposes."""
    files = [path for path in sorted(metadata.project.files) if _is_for(path, purposes)]
    # A `.in` file is what a `.txt` of the same name was compiled from.
    files = [path for path in files if not (path.endswith(".in") and f"{path[:-3]}.txt" in files)]
    return Needs(
        packages=metadata.tests_require() if purposes else [],
        files=[("-r", path) for path in files],
        extras=[name for name in metadata.extras() if name in purposes],
        groups=[name for name in metadata.groups() if name in purposes],
    )


def pytest_with_plugins(metadata: Metadata, command: list[str]) -> list[str]:
    settings = (
        f"{metadata.tool('pytest')} {metadata.setup_cfg.get('tool:pytest')} {metadata.project.text('pytest.ini')}"
    )
    text = f"{settings} {' '.join(command)}"
    return ["pytest", *(plugin for pattern, plugin in _PLUGINS.items() if re.search(pattern, text))]


def _is_for(path: str, purposes: frozenset[str]) -> bool:
    """As `requirements.txt`, `tests/requirements.txt`, `requirements/dev.txt` and `test-requirements.txt` may be."""
    if "requirement" not in path or not path.endswith((".txt", ".pip", ".in")) or path.count("/") > 1:
        return False
    folder = path.rpartition("/")[0]
    if folder and folder not in purposes | {"requirements"}:
        return False
    words = set(re.split(r"[-_./]", path)) - _FILE_NAME_PARTS - {"for"}
    return words <= purposes | _FOR_RUNNING
