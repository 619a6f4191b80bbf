"""Every ecosystem that Liza knows."""

from pathlib import Path

from liza.languages.base import Language
from liza.languages.c import C
from liza.languages.go import Go
from liza.languages.javascript import JavaScript
from liza.languages.jvm import Jvm
from liza.languages.other import Other
from liza.languages.parsing.syntax import Syntax
from liza.languages.python import Python
from liza.languages.ruby import Ruby
from liza.languages.rust import Rust
from liza.languages.shell import Shell

LANGUAGES: tuple[Language, ...] = (Python(), JavaScript(), Go(), Rust(), C(), Ruby(), Jvm(), Shell(), Other())

TOOL_FILES = tuple(pattern for language in LANGUAGES for pattern in language.tool_files)
TOOL_CACHES = frozenset(name for language in LANGUAGES for name in language.tool_caches)
BUILD_CACHES = frozenset(name for language in LANGUAGES for name in language.build_caches)

_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.source_suffixes}
_SYNTAX_BY_SUFFIX = {
    suffix: syntax for language in LANGUAGES for syntax in language.syntax for suffix in syntax.grammars
}


def language_of(path: str) -> Language | None:
    """None for a file that is not source code."""
    return _BY_SUFFIX.get(path[path.rfind(".") :])


def syntax_of(path: str) -> Syntax | None:
    """None for a file that no grammar covers."""
    return _SYNTAX_BY_SUFFIX.get(path[path.rfind(".") :])


def activate(checkout: Path, env: dict[str, str]) -> None:
    """Put what setup made first on PATH: that of the checkout's top, then that of projects in its folders."""
    folders = [path for path in sorted(checkout.glob("[!.]*"), reverse=True) if path.is_dir() and not path.is_symlink()]
    for folder in (*folders, checkout):
        for language in reversed(LANGUAGES):
            language.activate(folder, env)


def download_caches(home: Path) -> list[Path]:
    return [folder for language in LANGUAGES for folder in language.download_caches(home)]
