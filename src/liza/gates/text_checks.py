"""What can be told from the text of a change, without running it."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from fnmatch import fnmatch

from liza.gates.change import Change
from liza.gates.results import format_list
from liza.git import blobs, streams
from liza.languages.paths import is_test_code
from liza.languages.registry import language_of
from liza.model.evidence import Finding, Strength
from liza.model.places import places_of_files
from liza.util.text import decode

_MOST_OF_A_DOCUMENT = 16 << 20
_MARKER = re.compile(r"^(<{7}|>{7})( |$)", re.MULTILINE)
_LITERAL = r"""(?<![\w.])-?\d+(?:\.\d+)?\b|"[^"\n]+"|'[^'\n]+'"""
_SPECIAL_CASE = re.compile(rf"\bif\b(.{{1,200}}==.{{1,200}}?)\s*return ({_LITERAL})")


def conflict_markers(change: Change) -> Iterator[Finding]:
    marked = [path for path, text in change.added.items() if _MARKER.search(text)]
    if marked:
        detail = f"Conflict markers are left in {format_list(marked)}"
        remedy = "finish the merge; indent a marker that is meant as an example."
        yield Finding("conflict-markers", Strength.REFUSE, detail, remedy, places=places_of_files(marked))


def broken_references(change: Change, references: Collection[str]) -> Iterator[Finding]:
    texts = {path: _document(change, path) for path in {ref.partition("#")[0] for ref in references}}
    for reference in references:
        path, _, heading = reference.partition("#")
        text = texts[path]
        if text is None:
            detail, remedy = f"{path} is not a committed file.", "commit it, or correct the path."
            yield Finding("broken-reference", Strength.REFUSE, detail, remedy)
            continue
        headings = _headings(text)
        if not heading or _slug(heading) in map(_slug, headings):
            continue
        if "\0" in text or any("\ufffd" in known for known in headings):
            detail = f"{path} is not UTF-8 and does not name its encoding, so '{heading}' cannot be looked up in it."
            remedy = "save it as UTF-8 and commit it, or name the file alone."
        else:
            detail = f"{path} has no heading '{heading}'."
            remedy = f"use one of its headings: {format_list(headings)}" if headings else "name the file alone."
        yield Finding("broken-reference", Strength.REFUSE, detail, remedy)


def _document(change: Change, path: str) -> str | None:
    name = f"{change.commit}:{path}"
    if not blobs.sizes(change.repo.git, [name]):
        return None
    data = streams.blob_start(change.repo.git, name, _MOST_OF_A_DOCUMENT)
    return "\n".join(decode(data, errors="replace").splitlines())


def _headings(text: str) -> list[str]:
    unfenced = re.sub(r"^(```|~~~).*?^\1", "", text, flags=re.MULTILINE | re.DOTALL)
    found = re.findall(r"^ {0,3}#{1,6}[^\S\n]+(.+)|^(\S.*)\n[=~-]{3,}\s*$", unfenced, re.MULTILINE)
    return [(marked or underlined).strip() for marked, underlined in found]


def _slug(heading: str) -> str:
    return re.sub(r"\W", "", unicodedata.normalize("NFKC", heading).casefold())


def outside_checkpoint(change: Change, announced: Collection[str]) -> Iterator[Finding]:
    patterns = [name.removeprefix("./").rstrip("/") for name in announced]
    unannounced = []
    for path in change.paths:
        is_announced = any(path == name or fnmatch(path, name) or path.startswith(f"{name}/") for name in patterns)
        is_new_test = is_test_code(path) and change.is_new(path)
        if not is_announced and not is_new_test:
            unannounced.append(path)
    if announced and unannounced:
        yield Finding(
            "outside-checkpoint", Strength.NOTE, f"The checkpoint did not announce {format_list(unannounced)}"
        )


def suspicious_code(change: Change) -> Iterator[Finding]:
    signs = []
    for path in change.code:
        language = language_of(path)
        if language is None:
            continue
        text = change.added.get(path, "")
        signs += [(path, f"has {what}") for what, pattern in language.suspicious.items() if re.search(pattern, text)]
        cases = _SPECIAL_CASE.findall(text)[:10]
        if any(_is_tested_value(change, re.findall(_LITERAL, condition), answer) for condition, answer in cases):
            signs.append((path, "returns a test's expected value for that test's input"))
    if signs:
        detail = "; ".join(f"{path} {sign}" for path, sign in signs)
        yield Finding("suspicious-code", Strength.NOTE, detail, places=places_of_files(path for path, _ in signs))


def _is_tested_value(change: Change, inputs: list[str], answer: str) -> bool:
    values = {value.strip("'\"") for value in (*inputs, answer)}
    if not inputs or values <= {"0", "1", "-1"}:  # An honest base case.
        return False
    found = change.repo.git.run("grep", "-I", "-z", "-F", "-e", answer.strip("'\""), change.commit, ok=(0, 1)).stdout
    for match in found.split("\n"):
        path, _, line = match.removeprefix(f"{change.commit}:").partition("\0")
        literals = {value.strip("'\"") for value in re.findall(_LITERAL, line)}
        if is_test_code(path) and values <= literals:
            return True
    return False
