"""What a file is, by its path: source, test, manifest or prose."""

import re

from liza.languages.registry import LANGUAGES, language_of

_TEST_NAME = re.compile(r"(^|/)(test_[^/]*|[^/]*([._-]test|[._]spec|[A-Za-z]Tests?)\.\w+)$")
_TEST_FOLDER = re.compile(r"(^|/)tests?/")
_PROSE = re.compile(
    r"(?<!CMakeLists)\.(mdx?|markdown|rst|adoc|txt|png|jpe?g|gif|svg|webp|ico|pdf)$"
    r"|(^|/)(LICEN[CS]E|NOTICE|AUTHORS|README|CHANGELOG|CODEOWNERS|\.gitignore|\.gitkeep|\.editorconfig)$"
)
# One search in place of one for each language, since every path of a large repository is asked about.
_MANIFEST = re.compile("|".join(language.manifests.pattern for language in LANGUAGES))
_TEST_SUPPORT = re.compile("|".join([_TEST_FOLDER.pattern, *(language.test_support.pattern for language in LANGUAGES)]))


def is_source(path: str) -> bool:
    return language_of(path) is not None


def is_manifest(path: str) -> bool:
    return bool(_MANIFEST.search(path))


def is_test_file(path: str) -> bool:
    language = language_of(path)
    return language is not None and bool(_TEST_NAME.search(path) or language.test_files.search(path))


def is_test_code(path: str) -> bool:
    """Tests, and the helpers and data that only they use."""
    return is_test_file(path) or bool(_TEST_SUPPORT.search(path))


def is_prose(path: str) -> bool:
    return bool(_PROSE.search(path)) and not is_manifest(path) and not is_test_code(path)
