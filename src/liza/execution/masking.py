"""Keeping secrets out of what we store and show."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_SECRET_NAME = re.compile(r"(^|_)((API)?KEY|(AUTH)?TOKEN|SECRET|SECRET_KEY_BASE|\w*PASSWORD|PASSWD|PASS|PAT)$", re.I)
_SHORTEST_SECRET = 8
# Masking a stock password or a path would garble every text that has the word.
_NO_SECRET = re.compile(r"password|postgres|changeme|development|required|disabled|[~.]?(/[a-z_.-]+){2,}|\$.*", re.I)
_IN_URL = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
_ENV_FILE = re.compile(r"\.env(\..*|rc)?|.*\.env")
_ASSIGNMENT = re.compile(r"""^[ \t]*(?:export +)?(\w+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|(\S+))""", re.MULTILINE)
_PRIVATE_KEY = re.compile(r"(-----BEGIN [A-Z ]*PRIVATE KEY-----)(?:(?:\s|\\+n)+[A-Za-z0-9+/=]{16,})+")
TOKEN = re.compile(
    r"(?:AKIA|ASIA)[0-9A-Z]{16}\b|gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{60,}|glpat-[\w-]{20,}"
    r"|sk-(?:ant|proj)-[\w-]{32,}|[rs]k_live_[A-Za-z0-9]{24,}|xox[abposr]-\d+-[A-Za-z0-9-]{10,}|AIzaSy[\w-]{33}"
)


def env_files(root: Path) -> list[Path]:
    names = (name for name in os.listdir(root) if _ENV_FILE.fullmatch(name))
    return [root / name for name in sorted(names) if (root / name).is_file()]


class Mask:
    """Replaces tokens of known shapes, and the values of secret variables, here or in a project's .env files."""

    def __init__(self, root: Path | None = None) -> None:
        variables = [*os.environ.items(), *(_assignments(root) if root else ())]
        values = {value for name, value in variables if _SECRET_NAME.search(name)}
        values |= {password for _, value in variables if "://" in value for password in _IN_URL.findall(value)}
        self.values = sorted(
            (value for value in values if len(value) >= _SHORTEST_SECRET and not _NO_SECRET.fullmatch(value)),
            key=len,
            reverse=True,
        )

    def __call__(self, text: str) -> str:
        for secret in self.values:
            text = text.replace(secret, "***").replace(json.dumps(secret)[1:-1], "***")  # Transcripts are JSON.
        return _PRIVATE_KEY.sub(r"\1***", TOKEN.sub("***", text))


def _assignments(root: Path) -> Iterator[tuple[str, str]]:
    for path in env_files(root):
        if not re.search("example|sample|template|dist", path.name):
            with suppress(OSError):
                for name, *forms in _ASSIGNMENT.findall(path.read_text("utf-8-sig", errors="replace")):
                    yield name, "".join(forms)
