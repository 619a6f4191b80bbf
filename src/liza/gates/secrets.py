"""Secrets in any commit of a change.

Only the detectors of detect-secrets are used. Its scanner would obey a pragma or a baseline that an agent wrote, and
can send what it finds to the issuer to be verified.
"""

import hashlib
import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatch

from liza.execution.masking import TOKEN, Mask
from liza.gates import secret_patterns
from liza.gates.change import Change, added_lines
from liza.gates.results import format_list
from liza.git import blobs, streams
from liza.git.repo import PATCH_SETTINGS
from liza.languages.paths import is_manifest, is_test_code
from liza.model.evidence import Finding, Strength
from liza.model.places import places_of_files
from liza.model.wording import Wording

_KEY_BODY = r"(?:: .*|-*)(?:[\s'\"+,]|\\+n)+(?:[\w-]+: .*\s+)*([A-Za-z0-9+/]{16,}[\sA-Za-z0-9+/=]*)"
_KEYWORD = re.compile(r"key|pass|pwd|secret|://", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"x{8}|X{8}|\$\{|\{\{|<\w+>")
_SHORTEST_RANDOM = 16
_LONG_LINE = 2000  # Some of the patterns take quadratic time.
_LOG = (
    "log -p -U0 -M --diff-merges=first-parent --no-color --no-ext-diff --no-textconv"
    " --no-show-signature --src-prefix=a/ --dst-prefix=b/"
)
_BINARY = re.compile(r'^Binary files .* and "?b/(.+?)"? differ$', re.MULTILINE)
_READABLE = re.compile(rb"[\t -~]{8,}|(?:[ -~]\0){8,}")  # The second is UTF-16.
_PART = 1 << 20  # How many bytes of a binary file are searched at once.
_OVERLAP = 16 << 10  # Longer than any secret, so that one on the border of two parts is found.
_MESSAGE = "its message"


def committed(change: Change, allowed: Collection[str], wording: Wording) -> Iterator[Finding]:
    """Findings name a secret by its fingerprint, never by its value."""
    places: dict[str, str] = {}
    commits = set()
    paths = set()
    known = Mask(change.repo.root).values
    patterns = secret_patterns.load()
    for commit, path, text in _additions(change):
        for kind, value in _secrets(path, text, known, patterns):
            mark = hashlib.sha256(value.encode()).hexdigest()[:12]
            permitted = mark in allowed or any(fnmatch(path, pattern) for pattern in allowed)
            if mark not in places and not permitted and not _is_in_base(change, value):
                where = "not yet committed" if commit == wording.uncommitted else f"commit {commit:.8}"
                places[mark] = f"{kind} in {path}, {where} (fingerprint {mark})"
                commits.add(commit)
                paths.add(path)
    if places:
        removal = f"take it out of every commit: `git reset --soft {change.base:.12}`, correct it and commit again"
        if commits == {wording.uncommitted}:
            removal = "take it out, or have git ignore the file"
        allowing = wording.setting("allowed_secrets", ",".join([*allowed, *places]))
        remedy = f"{removal}. If it is no secret, {wording.to_allow}: {allowing}"
        yield Finding("secret", Strength.REFUSE, format_list(places.values()), remedy, places=places_of_files(paths))


def _additions(change: Change) -> Iterator[tuple[str, str, str]]:
    """The text that each commit adds to each file, and its message."""
    commits = f"{change.base}..{change.commit}"
    log = change.repo.git(*PATCH_SETTINGS, *_LOG.split(), "--format=commit %H%n%w(0,1,1)%B", commits, "--")
    for entry in re.split(r"^commit (?=[0-9a-f]{40})", log, flags=re.MULTILINE)[1:]:
        commit, _, message = entry.partition("\ndiff --git ")[0].partition("\n")
        lines = {_MESSAGE: [message]}
        for path, line in added_lines(entry):
            lines.setdefault(path, []).append(line)
        yield from ((commit, path, "\n".join(text)) for path, text in lines.items())
        binaries = {f"{commit}:{path}": path for path in _BINARY.findall(entry)}
        for name in blobs.sizes(change.repo.git, binaries):
            yield from ((commit, binaries[name], text) for text in _readable_parts(change, name))


def _readable_parts(change: Change, name: str) -> Iterator[str]:
    overlap = b""
    for part in streams.blob_parts(change.repo.git, name, _PART):
        runs = _READABLE.findall(overlap + part)
        yield b"\n".join(runs).replace(b"\0", b"").decode()
        overlap = part[-_OVERLAP:]


def _secrets(
    path: str, text: str, known: Collection[str], patterns: secret_patterns.Patterns
) -> Iterator[tuple[str, str]]:
    if len(text) > _LONG_LINE:
        text = re.sub(rf"(.{{{_LONG_LINE}}}[^\s,;]{{0,500}})", "\\1\n", text)
    for kind, pattern in [*patterns.shapes, ("API token", TOKEN)]:
        for match in pattern.finditer(text):
            if not _PLACEHOLDER.search(match[0]) and not _is_inside_base64(match):
                yield kind, match[0]
    for header in patterns.key_headers:
        yield from (("Private key", body.strip()) for body in re.findall(header + _KEY_BODY, text))
    yield from (("A value from the environment", value) for value in known if value in text and _is_random(value))
    if not is_manifest(path) and not is_test_code(path):
        yield from (("Password or key", value) for value in _named_values(text) if _is_random(value))


def _is_inside_base64(match: re.Match[str]) -> bool:
    """Within a run of base64, as in a lock file's hashes, any short shape turns up sooner or later."""
    before = match.string[max(0, match.start() - 4) : match.start()]
    follows_base64 = bool(re.fullmatch(r"[A-Za-z0-9+/]{4}", before))
    return follows_base64 and match[0][0].isalnum() and ":" not in match[0]


def _named_values(text: str) -> Iterator[str]:
    lines = [line for line in text.split("\n") if _KEYWORD.search(line) and _has_room_for_random_value(line)]
    if not lines:  # Most changes have none, and the library is slow to load.
        return
    from detect_secrets.plugins.basic_auth import BasicAuthDetector
    from detect_secrets.plugins.keyword import KeywordDetector

    for line in lines:
        quoted = re.sub(r"^(\w+)=([^\s'\"]+)$", r'\1="\2"', line)  # As a .env file has it.
        yield from KeywordDetector().analyze_string(quoted)
        yield from BasicAuthDetector().analyze_string(line)


def _has_room_for_random_value(line: str) -> bool:
    return any(len(word) >= _SHORTEST_RANDOM and re.search(r"\d", word) for word in line.split())


def _is_random(value: str) -> bool:
    """Words, names and paths change between letters, capitals and digits only now and then."""
    runs = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", value)
    plain = re.search(r"\s", value) or _PLACEHOLDER.search(value) or not re.search(r"\d", value)
    return len(value) >= _SHORTEST_RANDOM and not plain and len(runs) >= len(value) / 3


def _is_in_base(change: Change, value: str) -> bool:
    longest = max(value.splitlines(), key=len)
    return not change.repo.git.run("grep", "-q", "-F", "-f", "-", change.base, stdin=longest, ok=(0, 1)).returncode
