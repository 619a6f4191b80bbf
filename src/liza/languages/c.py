"""C and C++."""

from liza.languages.base import Language


class C(Language):
    name = "c"
    source_suffixes = (".c", ".cc", ".cpp", ".h", ".hpp")
