"""Languages whose files Liza recognises, though it detects no command for them."""

import re
from pathlib import Path

from liza.languages.base import Language


class Other(Language):
    name = "other"
    source_suffixes = (".swift", ".cs", ".php", ".ex", ".exs")
    settings_files = re.compile(r"(^|/)phpunit\.xml(\.dist)?$")

    def download_caches(self, home: Path) -> list[Path]:
        return [home / ".nuget"]
