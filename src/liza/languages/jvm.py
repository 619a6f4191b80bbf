"""Java, Kotlin and Scala."""

from pathlib import Path

from liza.languages.base import Language


class Jvm(Language):
    name = "jvm"
    source_suffixes = (".java", ".kt", ".scala")
    suspicious = {"an object that equals anything": r"equals\(.*\{\s*return true;?\s*\}"}

    def download_caches(self, home: Path) -> list[Path]:
        return [home / ".m2/repository", home / ".gradle"]
