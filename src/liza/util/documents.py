"""Reading what people and agents write: YAML or JSON in, typed data or a located error out."""

import re
from collections.abc import Sequence
from typing import Any, TypeVar

import msgspec

from liza.util.conversion import SECONDS, InvalidValue, Place, same_word, to_type
from liza.util.refusal import Refusal
from liza.util.text import decode, one_line

__all__ = ["MAX_BYTES", "SECONDS", "InvalidValue", "Place", "convert", "error_with_line", "load", "read"]

T = TypeVar("T")

MAX_BYTES = 4 << 20
MAX_YAML_BYTES = 256 << 10  # The YAML parser is a thousand times slower than the JSON one.
MAX_DEPTH = 32
_COMMENT = re.compile(r"(?P<gap>[ \t]+)(?P<text>#[^\r\n]*)")


def read(data: bytes, shape: type[T], source: str) -> T:
    """Parse a YAML or JSON document. `source` names it in errors."""
    source = "standard input" if source == "-" else source
    tree = load(data, source)
    try:
        return to_type(tree, shape)
    except InvalidValue as invalid:
        if type(tree) in (dict, list) and len(data) <= MAX_YAML_BYTES:  # JSON is YAML, and that parser counts lines.
            try:
                tree = _load_yaml(_unwrapped(text(data, source)), source)
            except Refusal:
                tree = None
        raise error_with_line(tree, invalid, source) from None


def text(data: bytes, source: str) -> str:
    if len(data) > MAX_BYTES:
        raise Refusal(f"{source} is larger than {MAX_BYTES >> 20} MiB.", remedy="move long text to files it refers to.")
    try:
        return decode(data)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Refusal(f"{source}, line {line}: this is not UTF-8.", remedy="save the file as UTF-8.") from None


def _unwrapped(content: str) -> str:
    """A Markdown fence around it all, and `//` comments in JSON, are blanked so that the lines keep their numbers."""
    if content.lstrip().startswith("```"):
        content = re.sub(r"(?m)^```\w*\r?$", "", content)
    uncommented = re.sub(r"(?m)^[ \t]*//.*$", "", content) if "//" in content else content
    return uncommented if uncommented.lstrip().startswith(("[", "{")) else content


def load(data: bytes, source: str, *, max_yaml: int = MAX_YAML_BYTES) -> Any:
    content = _unwrapped(text(data, source))
    try:
        return msgspec.json.decode(content)
    except (msgspec.DecodeError, RecursionError) as error:
        if len(content) > max_yaml:
            raise Refusal(
                f"{source} is not JSON ({error}), and is larger than the {max_yaml >> 10} KiB allowed for YAML.",
                remedy="correct it, split it, or write it as JSON.",
            ) from None
        return _load_yaml(content, source)


def _load_yaml(content: str, source: str) -> Any:
    from ruamel.yaml import YAML
    from ruamel.yaml.composer import MaxDepthExceededError
    from ruamel.yaml.error import YAMLError

    parser = YAML()
    parser.max_depth = MAX_DEPTH
    try:
        return parser.load(content)
    except (YAMLError, RecursionError, ValueError, TypeError, KeyError) as error:
        mark, position = getattr(error, "problem_mark", None), getattr(error, "position", 0)
        line = mark.line + 1 if mark else content.count("\n", 0, position) + 1
        problem = getattr(error, "problem", None) or getattr(error, "reason", "it cannot be parsed")
        if isinstance(error, MaxDepthExceededError):
            problem = f"it is nested more than {MAX_DEPTH} levels deep"
        elif (begun := getattr(error, "context_mark", None)) and begun.line + 1 != line:
            problem += f" (in what begins at line {begun.line + 1})"
        raise Refusal(
            f"{source}, line {line}: {problem:.300}.", remedy="correct that and try again.", details={"line": line}
        ) from None


def cut_texts(data: bytes, source: str) -> list[str]:
    """Warnings about a document that `read` accepts: each unquoted text that YAML ends at a `#` within its line."""
    content = _unwrapped(text(data, source))
    if "#" not in content or _is_json(content):
        return []
    from ruamel.yaml import YAML
    from ruamel.yaml.tokens import ScalarToken

    source = "standard input" if source == "-" else source
    warnings = []
    for token in YAML(typ="safe", pure=True).scan(content):
        if not (isinstance(token, ScalarToken) and token.plain):
            continue
        comment = _COMMENT.match(content, token.end_mark.index)
        if comment and not _is_meant_as_comment(token.value, comment):
            warnings.append(
                f"{source}, line {token.end_mark.line + 1}: YAML takes `{one_line(comment['text'], 60)}` for a comment,"
                f" so the text is only `{one_line(token.value, 60)}`. To keep it all, put the text in quotes."
            )
    return warnings


def _is_json(content: str) -> bool:
    try:
        msgspec.json.decode(content)
    except msgspec.DecodeError:
        return False
    return True


def _is_meant_as_comment(value: str, comment: re.Match[str]) -> bool:
    is_set_apart = comment["gap"] != " "
    is_one_word = " " not in value
    return comment["text"].startswith("# ") and (is_set_apart or is_one_word)


def convert(tree: Any, shape: type[T], source: str) -> T:
    try:
        return to_type(tree, shape)
    except InvalidValue as invalid:
        raise error_with_line(tree, invalid, source) from None


def error_with_line(tree: Any, invalid: InvalidValue, source: str) -> Refusal:
    field = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in invalid.place).lstrip(".")[:200]
    line = _line(tree, invalid.place)
    where = ", ".join(filter(None, [source, f"line {line}" if line else "", field and f"`{field}`"]))
    return Refusal(
        f"{where}: {invalid.problem}",
        remedy="correct that and try again; nothing was changed.",
        details={"field": field, "line": line},
    )


def _line(tree: Any, place: Sequence[str | int]) -> int | None:
    line = None
    for step in place:
        try:
            if isinstance(tree, dict) and step not in tree:
                step = next(key for key in tree if same_word(key, step))
            line, tree = tree.lc.data[step][0] + 1, tree[step]
        except (AttributeError, LookupError, TypeError, StopIteration):
            break
    return line
