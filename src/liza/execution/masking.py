"""Keeping secrets out of what we store and show."""

import json
import os
import re
from functools import lru_cache
from pathlib import Path

from liza.execution import env_files
from liza.git.command import Git, GitError

_SECRET_NAME = re.compile(
    r"(^|[_.:-])((API)?KEY|(AUTH)?TOKEN|SECRET|SECRET_KEY_BASE|\w*PASSWORD|PASSWD|PASS|PAT)$", re.IGNORECASE
)
_SHORTEST_SECRET = 8
# Masking a stock password or a path would garble every text that has the word.
_NO_SECRET = re.compile(r"password|postgres|changeme|development|required|disabled|[~.]?(/[a-z_.-]+){2,}|\$.*", re.I)
# A password such as `warehouse` or `shop_dev2` may as well be the name of a task, a file or a program.
_LIKE_A_NAME = re.compile(r"[A-Za-z][a-z]{1,14}([A-Z][a-z]{2,14}){0,2}([_.-][a-z]{1,15}){0,2}[_-]?\d{0,4}")
_LINES_OF_A_COMMON_WORD = 3
_IN_URL = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
_PRIVATE_KEY = re.compile(r"(-----BEGIN [A-Z ]*PRIVATE KEY-----)(?:(?:\s|\\+n)+[A-Za-z0-9+/=]{16,})+")
TOKEN = re.compile(
    r"(?:AKIA|ASIA)[0-9A-Z]{16}\b|gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{60,}|glpat-[\w-]{20,}"
    r"|sk-(?:ant|proj)-[\w-]{32,}|[rs]k_live_[A-Za-z0-9]{24,}|xox[abposr]-\d+-[A-Za-z0-9-]{10,}|AIzaSy[\w-]{33}"
)
MASKED = "***"


class Mask:
    """Replaces tokens of known shapes, and the values of secret variables, here or in a project's .env files."""

    def __init__(self, root: Path | None = None) -> None:
        self.values = _secret_values(root)
        names = [value for value in self.values if len(value) < 64 and _LIKE_A_NAME.fullmatch(value)]
        self._names = [_standing_alone(name) for name in names if not (root and _is_common_word(root, name))]
        self._spellings = [value for value in self.values if value not in names]
        self._spellings += ["\0".join(value) for value in self.values]  # A UTF-16 file, printed as it is.

    def __call__(self, text: str) -> str:
        """For prose and for what programs print."""
        text = self.keeping_names(text)
        for name in self._names:
            text = name.sub(MASKED, text)
        return text

    def keeping_names(self, text: str) -> str:
        """For text with ids, paths or commands that must still work: a value that looks like a name stays."""
        for secret in self._spellings:
            text = text.replace(secret, MASKED).replace(json.dumps(secret)[1:-1], MASKED)  # Transcripts are JSON.
        return _PRIVATE_KEY.sub(rf"\1{MASKED}", TOKEN.sub(MASKED, text))


def _secret_values(root: Path | None) -> list[str]:
    """The longest first, since one may contain another."""
    variables = list(os.environ.items())
    if root:
        variables += env_files.read(root).assignments
    values = {value for name, value in variables if _SECRET_NAME.search(name)}
    values |= {password for _, value in variables if "://" in value for password in _IN_URL.findall(value)}
    secrets = [value for value in values if len(value) >= _SHORTEST_SECRET and not _NO_SECRET.fullmatch(value)]
    return sorted(secrets, key=len, reverse=True)


def _standing_alone(name: str) -> re.Pattern[str]:
    """Matches the word, but not as a part of a path or of a longer name."""
    after_a_gap = r"(?<![\w/])(?<!\w[.-])"
    after_an_escape = r"(?<=\\[nrt])|(?<=\dm)"  # A line break in JSON, or a terminal's colour.
    after_a_short_option = r"(?<=\s-\w)"
    return re.compile(rf"(?:{after_a_gap}|{after_an_escape}|{after_a_short_option}){re.escape(name)}(?![\w/]|[.-]\w)")


@lru_cache(maxsize=256)
def _is_common_word(root: Path, word: str) -> bool:
    """Whether the tracked files are named after it or keep using it. Hiding it would then protect nothing."""
    git = Git(root)
    outside_env_files = ("--", ":!*.env", ":!*.env.*", ":!*.envrc")
    try:
        if any(word in path for path in git.names("ls-files", "-z")):
            return True
        found = git.run("grep", "--no-color", "-chIF", "-f", "-", *outside_env_files, stdin=word, ok=(0, 1))
    except GitError:
        return False
    return sum(map(int, found.stdout.split())) >= _LINES_OF_A_COMMON_WORD
